package ceph

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/sshexec"
)

// versionedPrograms says which program tells the version that a daemon of each type would have. Ganesha has none of Ceph's.
var versionedPrograms = map[string]string{TypeMon: monProgram, TypeMgr: mgrProgram, TypeOSD: osdProgram, TypeMDS: mdsProgram, TypeRGW: rgwProgram}

// CheckInstalled implements services.Upgrader. It asks the program of every type of daemon on the host, since a command may leave some out.
func (Cluster) CheckInstalled(ctx context.Context, fleet services.Fleet, host, to string) (installed string, err error) {
	survey, err := surveyVersions(ctx, fleet)
	if err != nil {
		return "", err
	}
	for _, kind := range daemonTypes {
		program := versionedPrograms[kind]
		if program == "" || !slices.ContainsFunc(fleet.Daemons(kind), func(d services.Daemon) bool { return d.Host == host }) {
			continue
		}
		found, err := installedVersion(ctx, fleet, host, program)
		if err != nil {
			return "", err
		}
		if err := checkUpgradePath(found, survey.running, survey.osds.RequiredRelease); err != nil {
			return "", fmt.Errorf("%w. No daemon has been restarted there; put its packages right before one does", err)
		}
		if wanted, err := parseVersion(to); err == nil && found.compare(wanted) != 0 {
			return "", fmt.Errorf("the command has left %s at %v, and the upgrade is to %v", program, found, wanted)
		}
		to = found.String()
	}
	return to, nil
}

func installedVersion(ctx context.Context, fleet services.Fleet, host, program string) (version, error) {
	banner, err := onHost(ctx, fleet.Read, host, "", sshexec.Call("tool", toolSeconds, program, "--version"), toolTimeout)
	if err != nil {
		return nil, fmt.Errorf("%s --version fails on %w", program, err)
	}
	found, _, err := parseBanner(banner)
	return found, err
}

// CheckRunning implements services.Upgrader. Ganesha tells Ceph no version, so its restart is all that is known.
func (Cluster) CheckRunning(ctx context.Context, fleet services.Fleet, daemon, to string) error {
	if spec.TypeOf(daemon) == TypeNFS {
		return nil
	}
	wanted, err := parseVersion(to)
	if err != nil {
		return err
	}
	survey, err := surveyVersions(ctx, fleet)
	if err != nil {
		return err
	}
	return survey.check(daemon, wanted)
}

// RunUpgradeStep implements services.Upgrader.
func (Cluster) RunUpgradeStep(ctx context.Context, fleet services.Fleet, step, to string) error {
	switch step {
	case stepOneRank:
		return reduceToOneRank(ctx, fleet)
	case stepRestoreRanks:
		return restoreRanks(ctx, fleet)
	case stepRequireRelease:
		return requireRelease(ctx, fleet, to)
	}
	return fmt.Errorf("an upgrade of Ceph has no step %q", step)
}

// UndoUpgradeSteps implements services.Upgrader. The tender takes noout back by itself, as after any restart.
func (Cluster) UndoUpgradeSteps(ctx context.Context, fleet services.Fleet) error {
	return restoreRanks(ctx, fleet)
}

// requireRelease cannot be undone, so it first checks every daemon: OSDs that are down, and those that have been added meanwhile, too.
func requireRelease(ctx context.Context, fleet services.Fleet, to string) error {
	wanted, err := parseVersion(to)
	if err != nil {
		return err
	}
	survey, err := surveyVersions(ctx, fleet)
	if err != nil {
		return err
	}
	names := slices.DeleteFunc(survey.names(), func(name string) bool { return spec.TypeOf(name) == TypeRGW })
	for _, d := range fleet.Daemons(TypeRGW) {
		names = append(names, d.Name)
	}
	for _, name := range names {
		if err := survey.check(name, wanted); err != nil {
			return fmt.Errorf("%w; bring its host's packages up to date, restart it, and resume", err)
		}
	}
	if len(survey.running) == 0 {
		return errors.New("the monitors list no daemon")
	}
	release := survey.running[0].release
	if survey.osds.RequiredRelease == release {
		return nil
	}
	if _, err := runCeph(ctx, fleet, fleet.Change, command{"osd", "require-osd-release", release}); err != nil {
		return fmt.Errorf("cannot set require-osd-release to %s: %w", release, err)
	}
	return nil
}
