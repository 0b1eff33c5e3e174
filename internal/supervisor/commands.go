package supervisor

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/orchd/orchd/internal/hostapi"
	"github.com/orchd/orchd/internal/hostapi/wire"
)

// These are an operator's own work on a host. None takes the host's lock.

// bootTimeout is above the helper's limits for asking dnf and systemd.
const bootTimeout = 150 * time.Second

// Exec runs a command and waits for its end. After an error, it may have run.
func (h *Host) Exec(ctx context.Context, exec hostapi.Exec) (hostapi.ExecResult, error) {
	request := &wire.Exec{Daemon: exec.Daemon, Text: []byte(execText(exec.Argv)), Limit: wholeSeconds(exec.Limit)}
	if exec.Daemon != "" {
		request.Text = []byte(". " + wire.EnvFile + "\n" + loadStartedEnv + execText(exec.Argv))
		request.Launch = wire.Launch{Argv: asBytes(exec.Argv), AsStarted: true}
	}
	output, err := outputOf(h.call(ctx, wire.Request{Fence: h.cfg.Fence.leader(), Exec: request}, exec.Limit+observeTimeout))
	if max(len(output.Stdout), len(output.Stderr)) > wire.MaxExecOutput {
		return hostapi.ExecResult{}, errors.New("the helper has sent more output than it may")
	}
	return hostapi.ExecResult{
		Stdout: h.maskText(exec.Daemon, output.Stdout), Stderr: h.maskText(exec.Daemon, output.Stderr),
		Status: output.Status, TimedOut: output.TimedOut, Cut: output.Cut,
	}, err
}

// maskText masks the daemon's own secrets, however short, and then any of the cluster's, since a command may read any file.
func (h *Host) maskText(daemon string, output []byte) string {
	return strings.ToValidUTF8(h.cfg.Masker.MaskOutput("", h.cfg.Masker.MaskOutput(daemon, string(output))), "?")
}

// Command says how far an operation's command has come. If it has a text, it is started first, unless it has been before.
func (h *Host) Command(ctx context.Context, command hostapi.Command) (hostapi.CommandState, error) {
	reply, err := h.call(ctx, wire.Request{Fence: h.cfg.Fence.leader(), Command: &command}, bootTimeout)
	if err != nil || reply.Command == nil {
		return hostapi.CommandState{}, cmp.Or(err, errIncomplete)
	}
	if !slices.Contains([]wire.Run{wire.NotStarted, wire.Started, wire.Exited, wire.Vanished}, reply.Command.Run) {
		return hostapi.CommandState{}, errIncomplete
	}
	state := hostapi.CommandState{Run: reply.Command.Run, Status: reply.Command.Status}
	for line := range strings.Lines(h.maskText("", reply.Command.Output)) {
		if len(state.Output) < command.Lines {
			// A progress bar draws its line again after each carriage return.
			line = strings.TrimRight(line, "\r\n")
			state.Output = append(state.Output, clip(line[strings.LastIndexByte(line, '\r')+1:]))
		}
	}
	return state, nil
}

// Boot names the host's current boot, and with need, says whether its system asks for another.
func (h *Host) Boot(ctx context.Context, need bool) (hostapi.Boot, error) {
	reply, err := h.call(ctx, wire.Request{Boot: &wire.BootQuery{Need: need}}, bootTimeout)
	if err != nil || reply.Boot == nil || reply.Boot.ID == "" {
		return hostapi.Boot{}, cmp.Or(err, errIncomplete)
	}
	return hostapi.Boot{ID: clipTo(reply.Boot.ID, maxFact), NeedsReboot: reply.Boot.NeedsReboot, CannotSay: clip(reply.Boot.CannotSay)}, nil
}

// Reboot has the host end that boot, unless it has done so. The host may be gone before it can answer.
func (h *Host) Reboot(ctx context.Context, boot string) error {
	if h.cfg.Host.SSH.NoSudo {
		return errors.New("a host with --no-sudo is never rebooted")
	}
	_, err := h.call(ctx, wire.Request{Fence: h.cfg.Fence.leader(), Reboot: boot}, bootTimeout)
	return err
}
