package helper

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"os"
	"slices"
	"strings"
	"time"
	"unicode"

	"golang.org/x/sys/unix"

	"github.com/orchd/orchd/internal/hostapi/wire"
)

// packageManager is apt or dnf.
type packageManager interface {
	// namesIn picks the list that is for this manager.
	namesIn(wire.Requirement) []string
	installed(ctx context.Context) (installedPackages, error)
	// lockFiles are those on which another installation holds a lock of fcntl(2).
	lockFiles() []string
	// refresh is the command that renews the lists of packages, and install one that removes none and upgrades only what it has to.
	refresh() []string
	install(names []string) []string
	// listFiles is the command that prints the paths of installed packages.
	listFiles(names []string) []string
	// complaint picks from a failed command's output the lines that say why.
	complaint(line string) (text string, says bool)
}

// findPackageManager returns nil if there is none. Each system can have the other's tools, but only one has installed it.
func findPackageManager() packageManager {
	status, err := os.Stat("/var/lib/dpkg/status")
	switch {
	case err == nil && status.Size() > 0 && hasProgram("apt-get", ""):
		return apt{}
	case hasProgram("dnf", ""):
		return dnf{}
	}
	return nil
}

// installedPackages has their own names, and those that they provide.
type installedPackages struct{ names, provided map[string]bool }

// readInstalled takes a line for each package: its name, and then what it provides.
func readInstalled(lines iter.Seq[string]) installedPackages {
	has := installedPackages{names: map[string]bool{}, provided: map[string]bool{}}
	for line := range lines {
		for i, name := range strings.FieldsFunc(line, func(r rune) bool { return r == ',' || unicode.IsSpace(r) }) {
			has.provided[name] = true
			if i == 0 {
				has.names[name] = true
			}
		}
	}
	return has
}

func (p installedPackages) lacking(names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return p.provided[name] })
}

// installMissing settles each outcome that has missing packages, or notes in it who holds the lock.
func (h *host) installMissing(ctx context.Context, manager packageManager, outcomes []wire.Outcome) {
	var lacking []*wire.Outcome
	for i := range outcomes {
		if len(outcomes[i].Missing) > 0 {
			lacking = append(lacking, &outcomes[i])
		}
	}
	if len(lacking) == 0 {
		return
	}
	err := h.withServicesHeld(ctx, manager, func(run installation) { run.installAll(ctx, lacking) })
	for _, outcome := range lacking {
		if held, is := errors.AsType[lockHeldError](err); is {
			outcome.LockHolder = string(held)
		} else if err != nil {
			outcome.Failure = cmp.Or(outcome.Failure, "cannot install packages: "+err.Error())
		}
	}
}

// lockHeldError names the process that is installing packages.
type lockHeldError string

func (e lockHeldError) Error() string { return string(e) + " holds the package lock" }

func refuseHeldLocks(manager packageManager) error {
	for _, name := range manager.lockFiles() {
		file, err := os.Open(name)
		if err != nil {
			continue
		}
		query := unix.Flock_t{Type: unix.F_WRLCK}
		err = unix.FcntlFlock(file.Fd(), unix.F_GETLK, &query)
		file.Close()
		if err != nil || query.Type == unix.F_UNLCK {
			continue
		}
		if holder, err := readStat(int(query.Pid)); err == nil {
			return lockHeldError(fmt.Sprintf("%s (pid %d)", holder.name, holder.pid))
		}
		return lockHeldError("another program")
	}
	return nil
}

// installation runs a package manager while the packages' services are held back.
type installation struct {
	manager packageManager
	// held is the packages' lock. The manager shares it, so that it outlasts a helper that is killed.
	held lock
	// logFile takes the manager's output. A pipe would end it with the helper.
	logFile string
}

// installAll takes the requirements one by one only if they fail together.
func (in installation) installAll(ctx context.Context, lacking []*wire.Outcome) {
	// One source that is broken need not stop the install.
	refreshErr := in.run(ctx, in.manager.refresh())
	var all []string
	for _, outcome := range lacking {
		all = append(all, outcome.Missing...)
	}
	slices.Sort(all)
	err := in.install(ctx, slices.Compact(all))
	failedTogether := err != nil && len(lacking) > 1
	for _, outcome := range lacking {
		if failedTogether {
			err = in.install(ctx, outcome.Missing)
		}
		switch held, isHeld := errors.AsType[lockHeldError](err); {
		case isHeld:
			outcome.LockHolder = string(held)
		case err != nil && refreshErr != nil:
			outcome.Failure = fmt.Sprintf("%v; and the lists of packages could not be renewed: %v", err, refreshErr)
		case err != nil:
			outcome.Failure = err.Error()
		default:
			outcome.Missing = nil
		}
	}
}

// install goes by what the host has afterwards, since a manager also fails for another package that is broken.
func (in installation) install(ctx context.Context, names []string) error {
	if err := refuseHeldLocks(in.manager); err != nil {
		return err
	}
	failure := in.run(ctx, in.manager.install(names))
	has, err := in.manager.installed(ctx)
	if missing := has.lacking(names); len(missing) > 0 {
		cause := cmp.Or(err, failure, errors.New("the package manager has left it out"))
		return cmp.Or(refuseHeldLocks(in.manager), fmt.Errorf("cannot install %s: %w", strings.Join(missing, ", "), cause))
	}
	return nil
}

func (in installation) run(ctx context.Context, argv []string) error {
	const maxComplaints = 4
	log, err := os.OpenFile(in.logFile, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	start := wholeOf(log).to
	cmd := command{argv: argv, env: quietInstall, stdout: log, stderr: log, holding: in.held.file, limit: prepareLimit, grace: time.Minute, detaches: true}
	status, err := cmd.run(ctx)
	if err != nil || status == 0 {
		return err
	}
	printed := wholeOf(log)
	printed.from = start
	text, _ := readEnd(lastRunBytes, printed) // without it, there is the status
	var complaints []string
	for line := range strings.Lines(string(text)) {
		if complaint, says := in.manager.complaint(strings.TrimSpace(line)); says && len(complaints) < maxComplaints {
			complaints = append(complaints, strings.TrimSuffix(complaint, "."))
		}
	}
	if len(complaints) == 0 {
		return fmt.Errorf("%s exited with status %d; see %s", argv[0], status, in.logFile)
	}
	return errors.New(strings.Join(complaints, "; "))
}
