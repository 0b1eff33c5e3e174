package helper

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/orchd/orchd/internal/hostapi/wire"
)

// An image may have no shell, and its user may be unknown to systemd. So its unit starts a copy of the helper,
// which is root. That reads the command, takes on the daemon's rights, and replaces itself.

// launchDaemon takes the daemon's folder, and starts the command of its run file.
func launchDaemon(args []string) error {
	if len(args) != 1 {
		return errors.New("there is no daemon to launch")
	}
	if err := os.Chdir(args[0]); err != nil {
		return err
	}
	prepared, err := prepareLaunch(wire.RunFile)
	if err != nil {
		return err
	}
	if err := prepared.rights.assume(); err != nil {
		return err
	}
	if err := pipeOutput(); err != nil {
		return fmt.Errorf("cannot pass its output on: %w", err)
	}
	return prepared.exec()
}

// launchHook starts the command that is on standard input.
func launchHook() error {
	prepared, err := readLaunch(os.Stdin)
	if err != nil {
		return err
	}
	if err := prepared.rights.assume(); err != nil {
		return err
	}
	return prepared.exec()
}

// errNoRoot fails a check rather than leave it unknown, since it is usual while a process starts or ends.
var errNoRoot = errors.New("cannot enter the daemon's root")

// launchCheck takes a confined daemon's name and main process, and starts its health command among the mounts that the process has.
func launchCheck(args []string) error {
	if len(args) != 2 {
		return errors.New("there is no daemon to check")
	}
	prepared, err := prepareCheck()
	if err != nil {
		return err
	}
	if prepared.rights.Strict || prepared.rights.InImage {
		if err := enterRootOf(args[0], args[1]); err != nil {
			return fmt.Errorf("%w: %w", errNoRoot, err)
		}
	}
	if err := prepared.rights.assume(); err != nil {
		return err
	}
	// A change of user has cleared this. Nothing else would hold the check to its limit once the helper is gone.
	if err := unix.Prctl(unix.PR_SET_PDEATHSIG, uintptr(unix.SIGKILL), 0, 0, 0); err != nil {
		return err
	}
	return prepared.exec()
}

// preparedLaunch needs none of root's files any more.
type preparedLaunch struct {
	rights    rights
	argv, env []string
	dir       string
}

func prepareCheck() (preparedLaunch, error) {
	found, err := readRights(".")
	if err != nil || !found.InImage {
		dir, dirErr := os.Getwd()
		return preparedLaunch{rights: found, argv: []string{shell, wire.CheckFile}, env: os.Environ(), dir: dir}, cmp.Or(err, dirErr)
	}
	return prepareLaunch(wire.CheckFile)
}

func prepareLaunch(file string) (preparedLaunch, error) {
	opened, err := os.Open(file)
	if err != nil {
		return preparedLaunch{}, err
	}
	defer opened.Close()
	return readLaunch(opened)
}

// readLaunch reads a wire.Launch for the daemon whose folder is the current one.
func readLaunch(from io.Reader) (prepared preparedLaunch, err error) {
	var launch wire.Launch
	if err := json.NewDecoder(from).Decode(&launch); err != nil || len(launch.Argv) == 0 {
		return prepared, errors.New("there is no command")
	}
	if prepared.rights, err = readRights("."); err != nil {
		return prepared, err
	}
	for _, arg := range launch.Argv {
		prepared.argv = append(prepared.argv, string(arg))
	}
	here, err := os.Getwd()
	if err != nil {
		return prepared, err
	}
	prepared.dir = cmp.Or(launch.Dir, here)
	prepared.env, err = environmentOf(launch, prepared.rights.Home)
	return prepared, err
}

// environmentOf has nothing of systemd's or the helper's. Of two values for one name, the later counts.
func environmentOf(launch wire.Launch, home string) ([]string, error) {
	written, err := os.ReadFile(wire.EnvFile)
	if err != nil {
		return nil, err
	}
	var started []byte
	if launch.AsStarted {
		started, _ = os.ReadFile(wire.StartedEnvFile) // there is one only while the process is older than its files
	}
	values := map[string]string{"HOME": home}
	for _, variable := range slices.Concat(bytes.Split(written, []byte{0}), launch.Env, bytes.Split(started, []byte{0})) {
		if name, value, found := strings.Cut(string(variable), "="); found {
			values[name] = value
		}
	}
	var env []string
	for _, name := range slices.Sorted(maps.Keys(values)) {
		env = append(env, name+"="+values[name])
	}
	return env, nil
}

// exec returns only if it fails.
func (p preparedLaunch) exec() error {
	if err := os.Chdir(p.dir); err != nil {
		return err
	}
	for _, variable := range p.env {
		if folders, isPath := strings.CutPrefix(variable, "PATH="); isPath {
			_ = os.Setenv("PATH", folders) // it has no NUL
		}
	}
	program, err := exec.LookPath(p.argv[0])
	if err != nil && !errors.Is(err, exec.ErrDot) {
		return fmt.Errorf("cannot run %s: %w", p.argv[0], errors.Unwrap(err))
	}
	err = syscall.Exec(program, p.argv, p.env) //nolint:gosec // running the command is the job
	if errors.Is(err, syscall.ENOENT) {
		return fmt.Errorf("cannot run %s: the interpreter on its #! line, or its loader, is not in the image", program)
	}
	if errors.Is(err, syscall.ENOEXEC) {
		return fmt.Errorf("cannot run %s: it is for another architecture than %s, or a script with no #! line", program, runtime.GOARCH)
	}
	return fmt.Errorf("cannot run %s: %w", program, err)
}

// enterRootOf makes sure that the pid is still one of the daemon's, and has not been given to another process.
func enterRootOf(daemon, pid string) error {
	process, err := os.OpenRoot(path.Join("/proc", pid))
	if err != nil {
		return err
	}
	folder, err := process.Open(".")
	if err != nil {
		return err
	}
	if groups, _ := process.ReadFile("cgroup"); !bytes.Contains(groups, []byte("/"+unitName(daemon))) {
		return errors.New("its process has ended")
	}
	open := func() (int, error) { return unix.Openat(int(folder.Fd()), "root", unix.O_PATH|unix.O_CLOEXEC, 0) }
	root, err := open()
	if info, statErr := folder.Stat(); errors.Is(err, fs.ErrPermission) && statErr == nil {
		// In a container, root may lack CAP_SYS_PTRACE. It can then look only into the processes of the user that it acts as.
		owner := info.Sys().(*syscall.Stat_t)
		_, _ = unix.Setfsgid(int(owner.Gid)), unix.Setfsuid(int(owner.Uid))
		root, err = open()
		_, _ = unix.Setfsuid(0), unix.Setfsgid(0)
	}
	if err != nil {
		return err
	}
	return cmp.Or(unix.Fchdir(root), unix.Chroot("."))
}
