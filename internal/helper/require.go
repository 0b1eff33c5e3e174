package helper

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/orchd/orchd/internal/hostapi/wire"
)

// prepareLimit bounds an installation of packages, and the unpacking of an image.
const prepareLimit = 50 * time.Minute

// require answers for each requirement by itself, so that one which cannot be met holds up no other.
func (h *host) require(ctx context.Context, fence wire.Fence, request wire.Require) ([]wire.Outcome, error) {
	if err := h.checkFence(fence); err != nil {
		return nil, err
	}
	// A package manager that is cut short leaves the host broken, so it outlasts the session.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), prepareLimit)
	defer cancel()
	manager := findPackageManager()
	outcomes := h.findMissing(ctx, manager, request.Requirements)
	if request.Install {
		h.installMissing(ctx, manager, outcomes)
	}
	for i, r := range request.Requirements {
		// Users come second, since a package may make its own.
		if outcome := &outcomes[i]; len(outcome.Missing) == 0 && outcome.Failure == "" {
			if err := h.makeUsers(ctx, r.Users); err != nil {
				outcome.Failure = err.Error()
			}
		}
	}
	return outcomes, nil
}

// findMissing takes a manager that is nil on a host that has none.
func (h *host) findMissing(ctx context.Context, manager packageManager, requirements []wire.Requirement) []wire.Outcome {
	outcomes := make([]wire.Outcome, len(requirements))
	var installed func() (installedPackages, error)
	if manager != nil {
		installed = sync.OnceValues(func() (installedPackages, error) { return manager.installed(ctx) })
	}
	for i, r := range requirements {
		if len(r.Apt)+len(r.Dnf) == 0 || needsNoPackage(r) {
			continue
		}
		if manager == nil {
			outcomes[i].Failure = "cannot look for its packages: the host has neither apt nor dnf"
			continue
		}
		has, err := installed()
		switch missing := has.lacking(manager.namesIn(r)); {
		case err != nil:
			outcomes[i].Failure = "cannot list the host's packages: " + err.Error()
		case len(missing) > 0 && h.hello.NoSudo:
			outcomes[i].Failure = noSudo("install " + strings.Join(missing, ", ")).Error()
		default:
			outcomes[i].Missing = missing
		}
	}
	return outcomes
}

func needsNoPackage(r wire.Requirement) bool {
	lacksLibrary := slices.ContainsFunc(r.UnlessLibraries, func(file string) bool { return !hasLibrary(file) })
	return r.UnlessProgram != "" && hasProgram(r.UnlessProgram, "") && !lacksLibrary
}

// noSudo takes what the host's owner has to do.
func noSudo(task string) error {
	return fmt.Errorf("%s yourself, since orchd only checks a host with --no-sudo", task)
}

func (h *host) makeUsers(ctx context.Context, names []string) error {
	h.makingUsers.Lock()
	defer h.makingUsers.Unlock()
	for _, name := range names {
		if _, err := h.accounts.find(ctx, name); err == nil {
			continue
		}
		if h.hello.NoSudo {
			return noSudo("make the user " + name)
		}
		group := []string{"--user-group"}
		if _, err := findGroup(ctx, name); err == nil {
			group = []string{"--gid", name}
		}
		useradd := []string{"useradd", "--system", "--no-create-home", "--home-dir", "/nonexistent", "--shell", "/usr/sbin/nologin"}
		if _, err := output(ctx, time.Minute, slices.Concat(useradd, group, []string{name})...); err != nil {
			return fmt.Errorf("cannot make the user %s: %w", name, err)
		}
	}
	return nil
}
