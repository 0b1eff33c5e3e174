package supervisor

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/sshexec"
)

// The work in this file takes no lock, so it delays none of a host's other daemons.

const (
	// verifyTimeout allows for hashing a large artifact on a slow disk.
	verifyTimeout = 10 * time.Minute
	// timedOut is the exit status of timeout(1).
	timedOut     = 124
	cursorPrefix = "-- cursor: "
	// maxLogText is how much of a log the scripts send at a time.
	maxLogText = 4 << 20
)

// RunHook runs a hook in the folder of the named daemon, and returns why it failed.
func (h *Host) RunHook(ctx context.Context, in spec.Daemon, hook spec.Hook, limit time.Duration) error {
	select {
	case h.hooks <- struct{}{}:
		defer func() { <-h.hooks }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	text := envText(hook.Env)
	if hook.AsStarted {
		text += loadStartedEnv
	}
	reply, err := h.Read(ctx, sshexec.Script{
		Functions: h.functions("hook"), Timeout: 2*limit + observeTimeout,
		Body: h.cfg.Fence.check() + sshexec.Call("select_daemon", in.Name) +
			sshexec.Call("run_hook", seconds(limit), text+execText(hook.Command)),
	})
	if err == nil && reply.Status == timedOut {
		return fmt.Errorf("it did not end within %ss", seconds(limit))
	}
	return h.succeededFor(in.Name, reply, err)
}

// Send puts an artifact in the host's cache, once its hash has been checked there. One may be sent at a time.
func (h *Host) Send(ctx context.Context, hash string, content io.Reader) error {
	run := func(call string) error {
		return h.succeeded(h.Read(ctx, sshexec.Script{Functions: scripts("artifact"), Body: h.cfg.Fence.check() + call, Timeout: verifyTimeout}))
	}
	name := rand.Text()
	if err := run(sshexec.Call("open_incoming")); err != nil {
		return err
	}
	if err := h.cfg.Runner.Upload(ctx, path.Join(h.cfg.Host.Dir, "incoming", name), content); err != nil {
		return err
	}
	return run(sshexec.Call("accept_artifact", name, hash))
}

// Logs returns the last lines that a daemon wrote, or with the cursor of an earlier call, those since.
func (h *Host) Logs(ctx context.Context, d spec.Daemon, last int, cursor string) (lines []string, next string, err error) {
	reply, err := h.Read(ctx, sshexec.Script{
		Functions: h.functions(), Timeout: observeTimeout,
		Body: sshexec.Call("select_daemon", d.Name) + sshexec.Call("read_log", strconv.Itoa(last), cursor),
	})
	if err := h.succeeded(reply, err); err != nil {
		return nil, "", err
	}
	text, next := "\n"+reply.Stdout, cursor
	if at := strings.LastIndex(text, "\n"+cursorPrefix); at >= 0 {
		text, next = text[:at+1], strings.TrimSpace(text[at+1+len(cursorPrefix):])
	}
	text = text[1:]
	if len(reply.Stdout) >= maxLogText && cursor == "" {
		_, text, _ = strings.Cut(text, "\n") // the first line has lost its start
	}
	for line := range strings.Lines(h.cfg.Masker.MaskOutput(d.Name, text)) {
		lines = append(lines, strings.TrimSuffix(line, "\n"))
	}
	return lines, next, nil
}
