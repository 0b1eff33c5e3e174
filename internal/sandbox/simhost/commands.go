package simhost

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/orchd/orchd/internal/hostapi/wire"
)

// hookGrace is the time that a hook gets between TERM and KILL.
const hookGrace = 5 * time.Second

// startShell has both streams go to one journal.
func (h *helper) startShell(dir string, args ...string) (*group, *journal) {
	printed := new(journal)
	return h.spawn(Call{Args: args, Dir: dir, Env: baseEnv, Stdout: printed, Stderr: printed}, groupConfig{}), printed
}

// awaitEnd reports whether the channel has closed within the limit, and before the context ended.
func awaitEnd(ctx context.Context, ended <-chan struct{}, limit time.Duration) bool {
	select {
	case <-ended:
		return true
	case <-time.After(limit):
	case <-ctx.Done():
	}
	return false
}

// runHook first waits for one that an earlier request has started for the daemon.
func (h *helper) runHook(fence wire.Fence, hook wire.Hook) (*wire.Output, error) {
	if err := h.checkFence(fence); err != nil {
		return nil, err
	}
	u := h.unit(hook.Daemon)
	if u.readManifest().Text == "" {
		return nil, fmt.Errorf("%s is not on this host", hook.Daemon)
	}
	if err := h.awaitEarlierHooks(u, hook.Limit); err != nil {
		return nil, err
	}
	g, printed := h.startShell(u.dir, "sh", "-c", string(hook.Text))
	u.hook = g
	output := &wire.Output{TimedOut: true}
	err := h.unlocked(func() {
		if awaitEnd(h.boot, g.main.ended, hook.Limit) {
			output = &wire.Output{Status: g.main.exit.shellStatus(), Stderr: printed.excerpt(wire.LastLines)}
			return
		}
		g.signal("TERM")
		awaitEnd(h.boot, g.main.ended, hookGrace)
		g.signal("KILL")
	})
	if u.hook == g {
		u.hook = nil
	}
	return output, err
}

func (h *helper) awaitEarlierHooks(u *unit, limit time.Duration) error {
	deadline := time.Now().Add(limit)
	for u.hook != nil && u.hook.main.alive.Err() == nil {
		earlier, ended := u.hook.main, false
		if err := h.unlocked(func() { ended = awaitEnd(h.boot, earlier.ended, time.Until(deadline)) }); err != nil {
			return err
		}
		if !ended {
			return errors.New("an earlier hook is still running")
		}
	}
	return nil
}

// command is an operation's, which has been started. It outlasts its session, and its record outlasts a boot.
type command struct {
	group   *group
	printed *journal
	exited  bool
}

func (c *command) runs() bool { return !c.exited && c.group.boot.Err() == nil }

// command starts the request's command if it is asked to, and says how far that has come.
func (h *helper) command(fence wire.Fence, request wire.Command) (*wire.CommandState, error) {
	if len(request.Text) > 0 && h.commands[request.Token] == nil {
		if err := cmp.Or(h.checkFence(fence), h.refuseWhileCommandRuns()); err != nil {
			return nil, fmt.Errorf("cannot start the command: %w", err)
		}
		h.startCommand(request)
	}
	c := h.commands[request.Token]
	if c == nil {
		return &wire.CommandState{Run: wire.NotStarted}, nil
	}
	state := &wire.CommandState{Run: wire.Vanished, Output: c.printed.excerpt(request.Lines)}
	if c.exited {
		state.Run, state.Status = wire.Exited, c.group.main.exit.shellStatus()
	} else if c.runs() {
		state.Run = wire.Started
	}
	return state, nil
}

func (h *helper) startCommand(request wire.Command) {
	h.cfg.OnEvent(Event{Kind: Commanded, Detail: request.Token})
	c := &command{printed: new(journal)}
	call := Call{Args: []string{"sh", "-c", string(request.Text)}, Dir: "/", Env: baseEnv, Stdout: c.printed, Stderr: c.printed}
	noteExit := func(*group) { c.exited = true }
	c.group = h.spawn(call, groupConfig{onOrphans: noteExit, onEnd: noteExit})
	h.commands[request.Token] = c
}

func (h *helper) refuseWhileCommandRuns() error {
	for _, c := range h.commands {
		if c.runs() {
			return errors.New("an earlier operation's command is still running")
		}
	}
	return nil
}

// reboot does nothing once the boot is over, so the request can be repeated. It leaves a host with --no-sudo to the leader's own refusal.
func (h *helper) reboot(fence wire.Fence, boot string) error {
	if err := h.checkFence(fence); err != nil || boot != h.bootID() {
		return err
	}
	if err := h.refuseWhileCommandRuns(); err != nil {
		return err
	}
	h.cfg.OnEvent(Event{Kind: RebootAsked})
	return nil
}
