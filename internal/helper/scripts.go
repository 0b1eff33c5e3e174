package helper

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"

	"github.com/orchd/orchd/internal/helper/hostrules"
	"github.com/orchd/orchd/internal/hostapi/wire"
)

// These run the programs of drivers, specs and the host's owner. None holds the host's lock, so none delays its other daemons.

// hookGrace is the time that a hook gets between TERM and KILL.
const hookGrace = 5 * time.Second

// asOneCommand makes shell text do nothing unless all of it arrives, and keeps it from reading its own rest.
// Its children do not get the lock on descriptor 3.
func asOneCommand(text []byte) []byte { return fmt.Appendf(nil, "{\n:\n%s\n} </dev/null 3>&-\n", text) }

// runScript runs a driver's script. One that changes something runs to its end even if the session does not.
// It shares the drivers' lock, which so outlasts a helper that is killed.
func (h *host) runScript(ctx context.Context, fence wire.Fence, script wire.Script) (*wire.Output, error) {
	cmd := command{argv: []string{shell, "-s"}, stdin: asOneCommand(script.Text), limit: script.Limit}
	if fence == (wire.Fence{}) {
		return capture(ctx, cmd)
	}
	if err := h.checkFence(fence); err != nil {
		return nil, err
	}
	held, err := h.raiseFence(ctx, driversLane, fence)
	if err != nil {
		return nil, err
	}
	defer held.release()
	cmd.holding = held.file
	return capture(context.WithoutCancel(ctx), cmd)
}

func runSiteCheck(ctx context.Context, check wire.SiteCheck) (*wire.Output, error) {
	if !exists(check.Program) {
		return &wire.Output{Absent: true}, nil
	}
	// A shell also starts a script that has no #! line. Its complaint may be on either stream.
	argv := append([]string{shell, "-c", `exec "$@" >&2`, "sh", check.Program}, check.Args...)
	return capture(ctx, command{argv: argv, limit: check.Limit, grace: killWait, detaches: true})
}

func capture(ctx context.Context, cmd command) (*wire.Output, error) {
	stdout, stderr := &headBuffer{limit: maxOutput}, &tailBuffer{limit: maxErrorOutput}
	cmd.stdout, cmd.stderr = stdout, stderr
	status, err := cmd.run(ctx)
	switch {
	case errors.Is(err, errTimedOut):
		return &wire.Output{TimedOut: true}, nil
	case err != nil:
		return nil, err
	case stdout.cut:
		return nil, fmt.Errorf("the host printed more than %d MiB", maxOutput>>20)
	}
	return &wire.Output{Stdout: stdout.kept, Stderr: stderr.wholeLines(), Status: status}, nil
}

// runHook returns the end of the hook's output as Stderr. A hook that an earlier leader started for the daemon ends first.
func (h *host) runHook(ctx context.Context, fence wire.Fence, hook wire.Hook) (*wire.Output, error) {
	if err := h.checkFence(fence); err != nil {
		return nil, err
	}
	m, err := h.readManifest(hook.Daemon)
	if !m.found {
		return nil, cmp.Or(err, fmt.Errorf("%s is not on this host", hook.Daemon))
	}
	lockFile := h.runFile(hook.Daemon, "hook-lock")
	held, err := takeLock(ctx, lockFile, hook.Limit, func() { killFrozenHolder(lockFile) })
	if errors.Is(err, errLockHeld) {
		return nil, errors.New("an earlier hook is still running")
	}
	if err != nil {
		return nil, err
	}
	defer held.release()
	// One that has outlived its helper has nothing left to end it.
	h.signalHook(ctx, hook.Daemon, m, syscall.SIGKILL)
	return h.startHook(context.WithoutCancel(ctx), hook, h.siteOf(hook.Daemon), m)
}

// hookSite is where a hook runs.
type hookSite struct {
	// name starts those of its unit and of its files in run/.
	name string
	// folder has its rights and sandbox, if it is confined. workDir is that folder as the hook sees it.
	folder, workDir string
}

func (l layout) siteOf(daemon string) hookSite {
	return hookSite{name: daemon, folder: l.inDaemon(daemon), workDir: l.inDaemon(daemon)}
}

func (h *host) startHook(ctx context.Context, hook wire.Hook, site hookSite, m manifest) (*wire.Output, error) {
	// A file, unlike a pipe, does not wait for what the hook leaves running.
	printed := h.runFile(site.name, "hook")
	file, err := os.OpenFile(printed, os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	defer os.Remove(printed)
	status, err := h.runAsDaemon(ctx, hook, site, m, streams{stdout: file, stderr: file})
	if errors.Is(err, errTimedOut) {
		return &wire.Output{TimedOut: true}, nil
	}
	if err != nil {
		return nil, err
	}
	text, err := readEnd(lastRunBytes, wholeOf(file))
	return &wire.Output{Stderr: hostrules.CutLines(hostrules.LastLines(text, wire.LastLines)), Status: status}, err
}

// streams are the files that take a program's output. They may be the same.
type streams struct{ stdout, stderr *os.File }

// unlink leaves nothing behind for a helper that is killed. The removal of the daemon deletes a file that stays.
func (s streams) unlink() { _ = removeAll(s.stdout.Name(), s.stderr.Name()) }

// runAsDaemon gives the program the daemon's user, and its sandbox if it has one.
func (h *host) runAsDaemon(ctx context.Context, hook wire.Hook, site hookSite, m manifest, printed streams) (status int, err error) {
	if m.Confined {
		return h.supervisor.runConfinedHook(ctx, hook, site, printed)
	}
	user, err := h.accounts.login(ctx, m.User)
	if err != nil {
		return 0, err
	}
	pidFile := h.runFile(site.name, "hook-pid")
	defer os.Remove(pidFile)
	printed.unlink()
	return command{
		argv: []string{shell, "-s"}, stdin: asOneCommand(hook.Text), dir: site.workDir, as: &user, stdout: printed.stdout, stderr: printed.stderr,
		limit: hook.Limit, grace: hookGrace, detaches: true,
		started: func(pid int) { _ = noteProcess(pidFile, pid) }, // without the note, it still ends at its limit
	}.run(ctx)
}

// signalHook ends the daemon's hook, if one runs. A confined one gets its unit's signals.
func (h *host) signalHook(ctx context.Context, daemon string, m manifest, signal syscall.Signal) {
	if hook := notedProcess(h.runFile(daemon, "hook-pid")); hook.lives() {
		signalGroup(hook.pid, signal)
	}
	if m.Confined {
		h.supervisor.endHooks(ctx, daemon)
	}
}
