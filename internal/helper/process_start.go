package helper

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/orchd/orchd/internal/hostapi/wire"
)

// A daemon has two shells, which both run its keeper script:
//
//	keeper log      copies the daemon's output to its log
//	keeper run      waits for the daemon, notes how it ended, and ends what it has left behind
//	└ the daemon
//
// The helper's program takes two steps that a shell cannot, and replaces itself each time. As reap, it has every orphan
// below "keeper run" become that shell's child. As become, it gives the daemon its session, limits and user.

const (
	launchWait = 30 * time.Second
	// readyFD is the pipe on which become says that it has noted its pid.
	readyFD = 3
	// programFD is the helper's program. Its file may have been deleted, and its process may be closed to others.
	programFD = 4
)

// launch is what become is told.
type launch struct {
	// PIDFile and Dir are relative to orchd's folder.
	PIDFile, Dir string
	OpenFiles    uint64              `json:",omitempty"`
	Credential   *syscall.Credential `json:",omitempty"`
}

func (p *processes) start(ctx context.Context, installs []*install) {
	var starts []func()
	for _, in := range installs {
		in.try("start the process", func() error {
			await, err := p.launch(ctx, in.name)
			starts = append(starts, func() { in.try("start the process", await) })
			return err
		})
	}
	for _, await := range starts {
		await()
	}
}

// launch returns the wait for the daemon's pid, so that the starts of a batch overlap.
func (p *processes) launch(ctx context.Context, name string) (await func() error, err error) {
	last := p.readRecord(name)
	if last.reaper.lives() && last.main.pid == 0 {
		// An earlier helper was killed in the middle of this very start.
		pause(ctx, afterDeathWait)
		last = p.readRecord(name)
	}
	m, err := p.readManifest(name)
	if last.main.lives() || !m.found {
		return func() error { return nil }, err
	}
	if err := endLeftovers(ctx, last); err != nil {
		return nil, err
	}
	p.accounts.forget(m.User)
	user, err := p.accounts.login(ctx, m.User)
	if err != nil {
		return nil, err
	}
	if err := p.noteStart(name, last, m); err != nil {
		return nil, err
	}
	return p.startShells(name, user, launch{
		PIDFile: path.Join("run", name+":"+runPID), Dir: path.Join("daemons", name),
		OpenFiles: uint64(max(m.OpenFiles, 0)), Credential: user.credential,
	})
}

// endLeftovers makes sure that nothing of an earlier start runs beside the next.
func endLeftovers(ctx context.Context, last record) error {
	ctx, cancel := context.WithTimeout(ctx, stopWait)
	defer cancel()
	for last.lingers() {
		last.signal(syscall.SIGKILL)
		if !pause(ctx, stopPoll) {
			return errors.New("processes of its last start do not end")
		}
	}
	return nil
}

func (p *processes) noteStart(name string, last record, m manifest) error {
	starts := last.starts + 1
	if last.stopped {
		starts = 1
	}
	for _, kind := range []string{runPID, runReaper, runExit, runStopping} {
		if err := unlessMissing(os.Remove(p.runFile(name, kind))); err != nil {
			return err
		}
	}
	if err := os.WriteFile(p.runFile(name, runStarted), fmt.Appendln(nil, bootID(), starts, m.StopSignal, m.StopSeconds), 0o600); err != nil {
		return err
	}
	// From here on, the output is the new process's, and it has the environment as the files have it.
	return errors.Join(p.noteLogStart(name), unlessMissing(os.Remove(p.inDaemon(name, wire.StartedEnvFile))))
}

// pipe is its two ends.
type pipe struct{ from, to *os.File }

func (p *pipe) open() (err error) {
	p.from, p.to, err = os.Pipe()
	return err
}

// startShells lets the daemon start only once its shells are on record, so that no helper starts a second copy beside it.
func (p *processes) startShells(name string, user login, daemon launch) (await func() error, err error) {
	var log, permit, ready pipe
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	program, programErr := os.Open("/proc/self/exe")
	err = errors.Join(err, programErr, log.open(), permit.open(), ready.open())
	defer func() {
		for _, file := range []*os.File{null, program, log.from, log.to, permit.from, permit.to, ready.to} {
			file.Close()
		}
		if err != nil {
			ready.from.Close()
		}
	}()
	if err != nil {
		return nil, err
	}

	keeper, run := path.Join("daemons", name, wire.KeeperFile), path.Join("run", name)
	if err := p.spawn(name, runKeeper, user, []string{shell, keeper, "log", run}, log.from, null, null); err != nil {
		return nil, err
	}
	self := fmt.Sprint("/proc/self/fd/", programFD)
	told, _ := json.Marshal(daemon) // it has only numbers and names
	reaper := []string{self, reapFlag, shell, keeper, "run", run, self, becomeFlag, string(told)}
	if err := p.spawn(name, runReaper, user, reaper, permit.from, log.to, null, ready.to, program); err != nil {
		return nil, err
	}
	if _, err := permit.to.WriteString("\n"); err != nil {
		return nil, err
	}
	return func() error {
		defer ready.from.Close()
		_ = ready.from.SetReadDeadline(time.Now().Add(launchWait)) // a pipe takes one
		if n, _ := ready.from.Read(make([]byte, 1)); n == 0 {
			return errors.New("it did not come up")
		}
		return nil
	}, nil
}

// spawn starts a detached process with the user's environment and the helper's rights, and notes it in a run file.
func (p *processes) spawn(name, note string, user login, argv []string, files ...*os.File) error {
	process, err := os.StartProcess(argv[0], argv, &os.ProcAttr{Dir: p.dir, Env: user.environment(), Files: files, Sys: &syscall.SysProcAttr{Setsid: true}})
	if err != nil {
		return err
	}
	defer process.Release() //nolint:errcheck // that only closes a descriptor
	p.mu.Lock()
	defer p.mu.Unlock()
	p.children = append(p.children, process.Pid)
	return noteProcess(p.runFile(name, note), process.Pid)
}

// reap replaces this process with a command that inherits the orphans below it.
func reap(argv []string) error {
	if len(argv) == 0 {
		return errors.New("there is no command")
	}
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return err
	}
	return syscall.Exec(argv[0], argv, os.Environ()) //nolint:gosec // running the command is the job
}

// become replaces this process with the daemon. Once its pid is noted, a failure is the daemon's own, and goes to its log.
func become(args []string) error {
	var l launch
	if len(args) != 1 || json.Unmarshal([]byte(args[0]), &l) != nil {
		return errors.New("there is no daemon to become")
	}
	if _, err := syscall.Setsid(); err != nil {
		return err
	}
	if err := errors.Join(unix.Dup2(syscall.Stdout, syscall.Stderr), noteProcess(l.PIDFile, os.Getpid())); err != nil {
		return err
	}
	// The helper may be gone.
	_, _ = syscall.Write(readyFD, []byte("\n"))
	_ = syscall.Close(readyFD)
	_ = syscall.Close(programFD)

	if err := os.Chdir(l.Dir); err != nil {
		return err
	}
	if l.OpenFiles > 0 {
		if err := syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: l.OpenFiles, Max: l.OpenFiles}); err != nil {
			return fmt.Errorf("cannot allow %d open files: %w", l.OpenFiles, err)
		}
	}
	if l.Credential != nil {
		if err := switchUser(int(l.Credential.Uid), int(l.Credential.Gid), groupsOf(*l.Credential)); err != nil {
			return fmt.Errorf("cannot become user %d: %w", l.Credential.Uid, err)
		}
	}
	// A shell has what it starts with "&" ignore these. Once caught, they go back to their defaults at the exec.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGINT, syscall.SIGQUIT)
	return syscall.Exec(shell, []string{"sh", wire.RunFile}, os.Environ()) //nolint:gosec // the environment is the one that the helper gave it
}

func groupsOf(credential syscall.Credential) (groups []int) {
	for _, group := range credential.Groups {
		groups = append(groups, int(group))
	}
	return groups
}

func switchUser(uid, gid int, groups []int) error {
	if err := syscall.Setgroups(groups); err != nil {
		return err
	}
	if err := syscall.Setgid(gid); err != nil {
		return err
	}
	return syscall.Setuid(uid)
}
