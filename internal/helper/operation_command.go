package helper

import (
	"context"
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"regexp"
	"strconv"
	"syscall"
	"time"

	"github.com/orchd/orchd/internal/helper/hostrules"
	"github.com/orchd/orchd/internal/hostapi/wire"
)

// An operation's command may restart sshd, or outlast its leader. So it runs apart from the session, and all
// that is known of it is in a folder of its own. The script that runs it makes sure that it starts only once.

const (
	commandsFolder = "commands"
	// commandsKeptFor is how long after its last change a command's folder is deleted, by the start of another.
	commandsKeptFor = 90 * 24 * time.Hour
	// claimWait is how long the script gets to say that it has started.
	claimWait = 10 * time.Second
)

//go:embed operation_command.sh
var commandRunner []byte

var tokenPattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9-]*$`)

// command starts the request's command if it is asked to, and says how far that has come.
func (h *host) command(ctx context.Context, fence wire.Fence, request wire.Command) (*wire.CommandState, error) {
	if !tokenPattern.MatchString(request.Token) {
		return nil, fmt.Errorf("%q is not the token of a command", request.Token)
	}
	folder := h.path(commandsFolder, request.Token)
	if len(request.Text) > 0 && !exists(path.Join(folder, "started")) {
		if err := h.startCommand(ctx, fence, folder, request.Text); err != nil {
			return nil, fmt.Errorf("cannot start the command: %w", err)
		}
	}
	state := commandStateIn(folder)
	printed, err := os.Open(path.Join(folder, "output"))
	if err != nil {
		return &state, unlessMissing(err)
	}
	defer printed.Close()
	text, err := readEnd(lastRunBytes, wholeOf(printed))
	state.Output = hostrules.CutLines(hostrules.LastLines(text, request.Lines))
	return &state, err
}

// commandStateIn looks at the process before the status, which is written before the process ends.
func commandStateIn(folder string) wire.CommandState {
	if !exists(path.Join(folder, "started")) {
		return wire.CommandState{Run: wire.NotStarted}
	}
	runner := notedProcess(path.Join(folder, "started"))
	lives := runner.lives() && readText(path.Join(folder, fmt.Sprint("boot.", runner.pid))) == bootID()
	if status, err := strconv.Atoi(readText(path.Join(folder, "status"))); err == nil {
		return wire.CommandState{Run: wire.Exited, Status: status}
	}
	if lives {
		return wire.CommandState{Run: wire.Started}
	}
	return wire.CommandState{Run: wire.Vanished}
}

func (h *host) startCommand(ctx context.Context, fence wire.Fence, folder string, text []byte) error {
	if err := h.checkFence(fence); err != nil {
		return err
	}
	if err := h.refuseWhileCommandRuns(folder); err != nil {
		return err
	}
	h.forgetOldCommands()
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	runner := path.Join(folder, "run.sh")
	if err := errors.Join(putProgram(path.Join(folder, "command"), text), putProgram(runner, commandRunner)); err != nil {
		return err
	}
	if err := h.detach(ctx, shell, runner, folder); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, claimWait)
	defer cancel()
	for !exists(path.Join(folder, "started")) {
		if !pause(ctx, lockRetry) {
			return fmt.Errorf("it has not started within %v", claimWait)
		}
	}
	return nil
}

// putProgram never changes a file in place, since a script that an earlier request has started may be reading it.
func putProgram(file string, text []byte) error {
	staged := file + "." + rand.Text()
	if err := os.WriteFile(staged, text, 0o700); err != nil { //nolint:gosec // it is a program
		return err
	}
	return os.Rename(staged, file)
}

// detach starts a program that outlasts the session. Under systemd, that takes a unit: logind or a restart of sshd may end all else.
func (h *host) detach(ctx context.Context, argv ...string) error {
	if exists(systemdRuns) && !h.hello.NoSudo {
		// What the command leaves running is its own business, as it would be at a terminal.
		asUnit := []string{"systemd-run", "--quiet", "--collect", "--description=The command of an orchd operation", "--property=KillMode=process", "--"}
		_, err := output(ctx, callWait, append(asUnit, argv...)...)
		return err
	}
	cmd := exec.Command(argv[0], argv[1:]...) //nolint:gosec // running the leader's commands is the job
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return err
	}
	go cmd.Wait() //nolint:errcheck // its folder has the outcome
	return nil
}

// refuseWhileCommandRuns is for one that has outlasted its operation. It passes over the command in the given folder.
func (l layout) refuseWhileCommandRuns(except string) error {
	tokens, err := listFolder(l.path(commandsFolder))
	for _, token := range tokens {
		if folder := l.path(commandsFolder, token); folder != except && commandStateIn(folder).Run == wire.Started {
			return fmt.Errorf("an earlier operation's command is still running, below pid %d", notedProcess(path.Join(folder, "started")).pid)
		}
	}
	return err
}

// forgetOldCommands leaves what it cannot delete to the next time.
func (l layout) forgetOldCommands() {
	entries, _ := os.ReadDir(l.path(commandsFolder))
	for _, entry := range entries {
		folder := l.path(commandsFolder, entry.Name())
		info, err := entry.Info()
		if err == nil && time.Since(info.ModTime()) > commandsKeptFor && commandStateIn(folder).Run != wire.Started {
			_ = os.RemoveAll(folder)
		}
	}
}
