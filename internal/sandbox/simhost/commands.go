package simhost

import (
	"errors"
	"fmt"
	"time"

	"github.com/orchd/orchd/internal/hostapi/wire"
)

// run waits for a shell, and kills it at the limit. Both of its streams are returned as Stderr.
func (h *helper) run(dir string, args []string, limit time.Duration) (*wire.Output, error) {
	printed := new(journal)
	p := h.spawn(sh, Call{Args: args, Dir: dir, Env: baseEnv, Stdout: printed, Stderr: printed}, nil)
	timedOut := false
	err := h.unlocked(func() {
		select {
		case <-p.ended:
		case <-time.After(limit):
			timedOut = true
			p.signal("KILL")
			<-p.ended
		}
	})
	return &wire.Output{Status: p.exit.shellStatus(), Stderr: printed.read(wire.LogQuery{Last: wire.LastLines}).Text, TimedOut: timedOut}, err
}

func (h *helper) runHook(fence wire.Fence, hook wire.Hook) (*wire.Output, error) {
	if err := h.checkFence(fence); err != nil {
		return nil, err
	}
	if h.readManifest(hook.Daemon).text == "" {
		return nil, fmt.Errorf("%s is not on this host", hook.Daemon)
	}
	return h.run(h.path("daemons", hook.Daemon), []string{"sh", "-c", string(hook.Text)}, hook.Limit)
}

// command is an operation's, which has been started. It outlasts its session, and its record outlasts a boot.
type command struct {
	process *Process
	printed *journal
	exited  bool
}

func (c *command) runs() bool { return !c.exited && c.process.alive.Err() == nil }

// command starts the request's command if it is asked to, and says how far that has come.
func (h *helper) command(fence wire.Fence, request wire.Command) (*wire.CommandState, error) {
	if len(request.Text) > 0 && h.commands[request.Token] == nil {
		if err := errors.Join(h.checkFence(fence), h.refuseWhileCommandRuns()); err != nil {
			return nil, fmt.Errorf("cannot start the command: %w", err)
		}
		h.startCommand(request)
	}
	c := h.commands[request.Token]
	if c == nil {
		return &wire.CommandState{Run: wire.NotStarted}, nil
	}
	state := &wire.CommandState{Run: wire.Vanished, Output: c.printed.read(wire.LogQuery{Last: request.Lines}).Text}
	if c.exited {
		state.Run, state.Status = wire.Exited, c.process.exit.shellStatus()
	} else if c.runs() {
		state.Run = wire.Started
	}
	return state, nil
}

func (h *helper) startCommand(request wire.Command) {
	h.cfg.OnEvent(Event{Kind: Commanded, Detail: request.Token})
	c := &command{printed: new(journal)}
	call := Call{Args: []string{"sh", "-c", string(request.Text)}, Dir: "/", Env: baseEnv, Stdout: c.printed, Stderr: c.printed}
	c.process = h.spawn(sh, call, func(*Process) { c.exited = h.boot.Err() == nil })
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
