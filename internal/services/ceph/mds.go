package ceph

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
)

const mdsProgram = "ceph-mds"

var mdsCaps = []string{"mon", "profile mds", "osd", "allow rw tag cephfs *=*", "mds", "allow"}

// MDS drives Ceph's metadata servers. Unless it is shared, a service's ID is its file system.
type MDS struct{ base }

// Render implements services.Driver. An MDS has no check: only Ceph's map says whether it is ready.
func (MDS) Render(scope *services.Scope) (spec.Process, error) {
	p := render(scope.Target)
	p.Command = foreground(scope.Target, mdsProgram, "-i", idOf(scope.Daemon.Name))
	return p, nil
}

// Admit implements services.Admitter. The file system of a stored service is not
// checked again, so that it can be scaled down after that is gone.
func (MDS) Admit(ctx context.Context, fleet services.Fleet, svc spec.Service, stored *spec.Service) (spec.Service, error) {
	err := admit(ctx, fleet, &svc, stored, func(ctx context.Context) error {
		if !mdsConfig(svc).Shared && (stored == nil || mdsConfig(*stored).Shared) {
			fs, err := resolveFS(ctx, fleet, svc.ID)
			if err != nil && svc.ID != "" && !errors.Is(err, spec.ErrUnavailable) {
				return fmt.Errorf("%w\n  for standbys that are bound to no file system, give spec: {shared: true} or --shared", err)
			}
			if err != nil {
				return err
			}
			svc.ID = fs
		}
		switch _, err := spec.NewService(svc.Name()); {
		case svc.ID == "":
			return errors.New("a shared pool needs a name")
		case strings.ContainsAny(svc.ID[:1], "0123456789-"):
			return fmt.Errorf("%q cannot have a service: the name of an MDS starts with it, and may not start with a digit or '-'", svc.ID)
		default:
			return err
		}
	})
	return svc, err
}

// Provision implements services.Provisioner. It binds a daemon to its file system in
// its own ceph.conf, which holds from the first beacon and leaves nothing to clean up.
func (MDS) Provision(ctx context.Context, fleet services.Fleet, svc spec.Service, targets []services.Target) (processes []spec.Process, err error) {
	var exists []command
	var settings []string
	if !mdsConfig(svc).Shared {
		exists = []command{{"fs", "get", svc.ID}}
		settings = []string{"mds_join_fs = " + svc.ID}
	}
	keys, err := prepare(ctx, fleet, targets, mdsCaps, exists...)
	for _, t := range targets {
		processes = append(processes, keys.process(t, cephUser, append(settings, "mds_data = "+t.Dir())...))
	}
	return processes, err
}

// Health implements services.HealthReporter.
func (MDS) Health(ctx context.Context, fleet services.Fleet) (map[string]spec.Health, error) {
	m, err := readFSMap(ctx, fleet)
	if err != nil {
		return nil, err
	}
	return m.health(), nil
}

// OkToStop implements services.StopChecker.
func (MDS) OkToStop(ctx context.Context, fleet services.Fleet, members []services.Member) error {
	ask := command{"mds", "ok-to-stop"}
	for _, m := range members {
		ask = append(ask, idOf(m.Name))
	}
	_, err := runCeph(ctx, fleet, fleet.Read, ask)
	if refused, ok := errors.AsType[*refusal](err); ok {
		return fmt.Errorf("ceph mds ok-to-stop refuses: %w", refused)
	}
	return err
}

// Release implements services.Provisioner. Failing the MDS blocklists one that could not say goodbye.
func (MDS) Release(ctx context.Context, fleet services.Fleet, _ spec.Service, daemons []services.Gone) error {
	fail := func(flags ...string) (commands []command) {
		for _, d := range daemons {
			commands = append(commands, append(command{"mds", "fail", idOf(d.Name)}, flags...))
		}
		return commands
	}
	err := deleteKeys(ctx, fleet, daemons, fail()...)
	// From 18 on, Ceph wants a confirmation while MDS_TRIM or MDS_CACHE_OVERSIZED is raised, since the takeover will be slow.
	// These daemons are gone, so there is no other way on. Earlier releases refuse the flag.
	const confirm = "--yes-i-really-mean-it"
	if refused, ok := errors.AsType[*refusal](err); ok && refused.code == "EPERM" {
		return deleteKeys(ctx, fleet, daemons, fail(confirm)...)
	}
	return err
}
