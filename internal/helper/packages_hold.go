package helper

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

// A package starts and enables its own service, which would take the port and the data of orchd's daemon. Three things keep it from that:
//
//   - systemctl is told that it is offline, and invoke-rc.d that the policy forbids it, so nothing is started, stopped or restarted.
//   - A preset enables no new unit, so none starts even if the power fails in the middle.
//   - Afterwards the new packages' services are disabled, for those that go round the preset.

const (
	presetFile = "/run/systemd/system-preset/00-orchd.preset"
	policyFile = "/usr/sbin/policy-rc.d"
	// ownersPolicy is where the host's own policy is meanwhile.
	ownersPolicy = policyFile + ".before-orchd"
)

// policy holds only for orchd's own installation, so it does no harm if it is left behind.
const policy = `#!/bin/sh
# Written by orchd while it installs packages.
[ -z "$ORCHD_INSTALLING" ] || exit 101
[ ! -x ` + ownersPolicy + ` ] || exec ` + ownersPolicy + ` "$@"
exit 0
`

// quietInstall is the environment of a package manager. needrestart would restart whatever uses a library that has been upgraded.
var quietInstall = []string{"ORCHD_INSTALLING=1", "SYSTEMD_OFFLINE=1", "DEBIAN_FRONTEND=noninteractive", "APT_LISTCHANGES_FRONTEND=none", "NEEDRESTART_SUSPEND=1"}

// heldFile lists the packages from before an installation, for as long as services are held back.
func (l layout) heldFile() string { return l.path("packages-before") }

func (l layout) lockPackages(ctx context.Context) (lock, error) {
	held, err := takeLock(ctx, l.path("lock-packages"), 0, func() {})
	if errors.Is(err, errLockHeld) {
		err = lockHeldError("an earlier installation of orchd's")
	}
	return held, err
}

// withServicesHeld returns a lockHeldError, and does nothing, if packages are being installed already.
func (h *host) withServicesHeld(ctx context.Context, manager packageManager, install func(installation)) error {
	held, err := h.lockPackages(ctx)
	if err != nil {
		return err
	}
	defer held.release()
	if err := refuseHeldLocks(manager); err != nil {
		return err
	}
	run := installation{manager: manager, held: held, logFile: h.path("packages.log")}
	if err := h.finishInterrupted(ctx, run); err != nil {
		return err
	}
	if err = cmp.Or(unlessMissing(os.Remove(run.logFile)), h.holdServices(ctx, manager)); err == nil {
		install(run)
	}
	return cmp.Or(err, h.releaseServices(ctx, manager))
}

// tidyPackages ends an installation whose helper was killed, once its package manager has ended too. The next heartbeat tries again.
func (h *host) tidyPackages(ctx context.Context) {
	if h.hello.NoSudo || !exists(h.heldFile()) {
		return
	}
	held, err := h.lockPackages(ctx)
	if err != nil {
		return
	}
	defer held.release()
	if manager := findPackageManager(); manager != nil && refuseHeldLocks(manager) == nil {
		_ = h.finishInterrupted(context.WithoutCancel(ctx), installation{manager: manager, held: held, logFile: h.path("packages.log")})
	}
}

func (h *host) finishInterrupted(ctx context.Context, run installation) error {
	if !exists(h.heldFile()) {
		return nil
	}
	if _, isApt := run.manager.(apt); isApt {
		// After a power cut, apt refuses everything until this has run. If it fails, so does apt, and says why.
		_ = run.run(ctx, []string{"dpkg", "--force-confdef", "--force-confold", "--configure", "--pending"})
	}
	return h.releaseServices(ctx, run.manager)
}

func (h *host) holdServices(ctx context.Context, manager packageManager) error {
	before, err := manager.installed(ctx)
	if err != nil {
		return err
	}
	if err := replace(h.heldFile(), h.heldFile()+".new", strings.Join(slices.Sorted(maps.Keys(before.names)), "\n")); err != nil {
		return err
	}
	//nolint:gosec // as systemd has them
	if err := cmp.Or(os.MkdirAll(path.Dir(presetFile), 0o755), os.WriteFile(presetFile, []byte("disable *\n"), 0o644)); err != nil {
		return err
	}
	if _, isApt := manager.(apt); !isApt {
		return nil
	}
	// An earlier one of orchd's must not be taken for the owner's. The link keeps that in force until the rename.
	if err := cmp.Or(restorePolicy(), unlessMissing(os.Link(policyFile, ownersPolicy))); err != nil {
		return err
	}
	staged := policyFile + stagedSuffix
	if err := cmp.Or(writeSynced(staged, os.O_CREATE|os.O_TRUNC, policy), os.Chmod(staged, 0o755)); err != nil { //nolint:gosec // it is a program
		return err
	}
	return os.Rename(staged, policyFile)
}

// releaseServices undoes holdServices, however far that came.
func (h *host) releaseServices(ctx context.Context, manager packageManager) error {
	before, err := os.ReadFile(h.heldFile())
	if err != nil {
		return unlessMissing(err)
	}
	disableErr := disableNewServices(ctx, manager, strings.Fields(string(before)))
	if err := cmp.Or(restorePolicy(), unlessMissing(os.Remove(presetFile))); err != nil {
		return err
	}
	return cmp.Or(os.Remove(h.heldFile()), disableErr)
}

func restorePolicy() error {
	switch {
	case readText(policyFile) != strings.TrimSpace(policy):
		return unlessMissing(os.Remove(ownersPolicy))
	case exists(ownersPolicy):
		return os.Rename(ownersPolicy, policyFile)
	}
	return os.Remove(policyFile)
}

// serviceFile matches the files of units and init scripts, but not those of templates.
var serviceFile = regexp.MustCompile(`^(?:(?:/usr)?/lib/systemd/system/([^/@]+\.(?:service|socket|timer|path|target))|/etc/(?:rc\.d/)?init\.d/([^/]+))$`)

// disableNewServices leaves alone those of the packages that the host had before, even if they have been upgraded.
func disableNewServices(ctx context.Context, manager packageManager, before []string) error {
	now, err := manager.installed(ctx)
	for _, name := range before {
		delete(now.names, name)
	}
	if err != nil || len(now.names) == 0 {
		return err
	}
	files, err := output(ctx, time.Minute, manager.listFiles(slices.Sorted(maps.Keys(now.names)))...)
	if err != nil {
		return err
	}
	var units []string
	for line := range strings.Lines(string(files)) {
		switch match := serviceFile.FindStringSubmatch(strings.TrimSpace(line)); {
		case match == nil:
		case match[1] != "":
			units = append(units, match[1])
		default:
			disableInitScript(match[2])
		}
	}
	return disableUnits(ctx, units)
}

// disableInitScript turns its start links into stop links, as update-rc.d and chkconfig do.
func disableInitScript(name string) {
	links, _ := filepath.Glob("/etc/rc[S2345].d/S[0-9][0-9]*") // the pattern is well formed
	for _, link := range links {
		folder, base := path.Split(link)
		if base[len("S00"):] == name {
			_ = os.Rename(link, folder+"K"+base[1:]) // on a host with systemd, the unit is what counts
		}
	}
}

// disableUnits also has systemd read the new ones, which the packages could not ask for.
func disableUnits(ctx context.Context, units []string) error {
	if !hasProgram("systemctl", "") {
		return nil
	}
	// The others have nothing that the host could start them by.
	units = slices.DeleteFunc(units, func(unit string) bool {
		links, _ := filepath.Glob(path.Join(unitsFolder, "*", unit)) // a malformed name has none
		return len(links) == 0
	})
	if len(units) > 0 {
		if _, err := output(ctx, changeLimit, append([]string{"systemctl", "disable", "--no-reload", "--"}, units...)...); err != nil {
			return fmt.Errorf("cannot disable their own services: %w", err)
		}
	}
	if !exists(systemdRuns) {
		return nil
	}
	_, err := output(ctx, changeLimit, "systemctl", "daemon-reload")
	return err
}
