package supervisor

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"path"
	"time"

	"github.com/orchd/orchd/internal/hostapi/wire"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/sshexec"
)

// The work in this file does not take the host's lock, so it delays none of its daemons.

const (
	// verifyTimeout allows for hashing a large artifact on a slow disk.
	verifyTimeout = 10 * time.Minute
	siteTimeout   = time.Minute
	siteCheck     = "maintenance-check"
	// killAllowance is the time that the helper needs to end a program which has passed its limit.
	killAllowance = 10 * time.Second
)

// outputOf takes the outcome of a request that runs a program.
func outputOf(reply wire.Reply, err error) (wire.Output, error) {
	if err != nil || reply.Output == nil {
		return wire.Output{}, cmp.Or(err, errIncomplete)
	}
	return *reply.Output, nil
}

// Read runs a driver's script that changes nothing.
func (h *Host) Read(ctx context.Context, script sshexec.Script) (sshexec.Reply, error) {
	return scriptReply(script)(h.call(ctx, scriptRequest(script), script.Timeout+killAllowance))
}

// Change runs a driver's script behind the fence. Such scripts run one at a time, but do not wait for Apply.
func (h *Host) Change(ctx context.Context, script sshexec.Script) (sshexec.Reply, error) {
	return scriptReply(script)(h.change(ctx, &h.driving, scriptRequest(script), script.Timeout+killAllowance))
}

func scriptRequest(script sshexec.Script) wire.Request {
	return wire.Request{Script: &wire.Script{Text: []byte(script.Functions + "\n" + script.Body), Limit: script.Timeout}}
}

func scriptReply(script sshexec.Script) func(wire.Reply, error) (sshexec.Reply, error) {
	return func(reply wire.Reply, err error) (sshexec.Reply, error) {
		output, err := outputOf(reply, err)
		if output.TimedOut {
			err = fmt.Errorf("timed out after %v", script.Timeout)
		}
		return sshexec.Reply{Stdout: string(output.Stdout), Stderr: string(output.Stderr), Status: output.Status}, err
	}
}

// RunMaintenanceCheck runs the host's own maintenance check with the names of all the hosts
// that are to go down. It returns the check's path, or "" if there is none.
func (h *Host) RunMaintenanceCheck(ctx context.Context, hosts []string) (asked string, err error) {
	program := path.Join("/etc/orchd", siteCheck)
	if !h.cfg.Host.SSH.Root() {
		program = path.Join(h.cfg.Host.Dir, siteCheck)
	}
	request := wire.Request{SiteCheck: &wire.SiteCheck{Program: program, Args: hosts, Limit: siteTimeout}}
	output, err := outputOf(h.call(ctx, request, siteTimeout+killAllowance))
	if errors.Is(err, sshexec.ErrUnreachable) || output.Absent {
		program = ""
	}
	return program, cmp.Or(err, h.failureOf("", output, siteTimeout))
}

// RunHook runs a hook in the folder of the named daemon, and returns why it failed.
func (h *Host) RunHook(ctx context.Context, in spec.Daemon, hook spec.Hook, limit time.Duration) error {
	text := envText(hook.Env)
	if hook.AsStarted {
		text += loadStartedEnv
	}
	request := wire.Request{
		Fence: h.cfg.Fence.leader(),
		Hook:  &wire.Hook{Daemon: in.Name, Text: []byte(text + execText(hook.Command)), Limit: wholeSeconds(limit)},
	}
	request.Hook.Launch = wire.Launch{Argv: asBytes(hook.Command), Env: envBytes(hook.Env), AsStarted: hook.AsStarted}
	// It may first have to wait as long for an earlier one.
	output, err := outputOf(h.call(ctx, request, 2*limit+observeTimeout))
	return cmp.Or(err, h.failureOf(in.Name, output, limit))
}

// Send puts an artifact in the host's cache, once its hash has been checked there. One may be sent at a time.
// It goes over a session of its own, so that no request waits behind it.
func (h *Host) Send(ctx context.Context, hash string, content io.Reader) error {
	fence, name := h.cfg.Fence.leader(), rand.Text()
	if _, err := h.call(ctx, wire.Request{Fence: fence, OpenIncoming: true}, verifyTimeout); err != nil {
		return err
	}
	if err := h.cfg.Runner.Upload(ctx, path.Join(h.cfg.Host.Dir, "incoming", name), content); err != nil {
		// SFTP has no word for a full disk, and what has arrived would keep it full.
		if reply, _ := h.deliver(ctx, wire.Request{Fence: fence, DropIncoming: true}, observeTimeout); reply.Error != "" {
			return errors.New(clip(reply.Error))
		}
		return err
	}
	_, err := h.call(ctx, wire.Request{Fence: fence, Accept: &wire.Incoming{Name: name, Hash: hash}}, verifyTimeout)
	return err
}
