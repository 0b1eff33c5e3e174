package ring

import (
	"context"
	_ "embed"
	"fmt"
	"slices"
	"strings"

	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
)

//go:embed ring.sh
var program string

// Driver drives the members of a ring.
type Driver struct{}

var (
	_ services.Provisioner = Driver{}
	_ services.Joiner      = Driver{}
	_ services.StopChecker = Driver{}
)

// Render implements services.Driver. Reading the peers through the scope has the daemon rendered again when they change.
func (Driver) Render(scope *services.Scope) (spec.Process, error) {
	var list strings.Builder
	peers, _ := scope.Peers()
	for _, peer := range peers {
		fmt.Fprintln(&list, "peer", peer.Name)
	}
	return spec.Process{
		Command:      []string{"sh", "ring.sh", configOf(scope.Service).Version},
		Env:          scope.Env(scope.Dir()),
		ReloadSignal: "USR1",
		Health:       spec.Check{Command: []string{"test", "-s", "loaded"}},
		Files: []spec.File{
			{Path: "ring.sh", Content: program, Mode: 0o644},
			{Path: "peers", Content: list.String(), Mode: 0o644, OnChange: spec.Reload},
		},
	}, nil
}

// Provision implements services.Provisioner.
func (Driver) Provision(_ context.Context, _ services.Fleet, svc spec.Service, targets []services.Target) ([]spec.Process, error) {
	var processes []spec.Process
	for _, target := range targets {
		key, err := clusterOf(svc).issueKey(target.Daemon.Name)
		if err != nil {
			return nil, err
		}
		p := target.Process
		p.Files = append(slices.Clone(p.Files), spec.File{Path: "key", Content: key, Mode: 0o600})
		processes = append(processes, p)
	}
	return processes, nil
}

// Release implements services.Provisioner.
func (Driver) Release(_ context.Context, _ services.Fleet, svc spec.Service, daemons []services.Gone) error {
	for _, d := range daemons {
		if err := clusterOf(svc).revokeKey(d.Name); err != nil {
			return err
		}
	}
	return nil
}

// Join implements services.Joiner.
func (Driver) Join(_ context.Context, _ services.Fleet, m services.Member) error {
	return clusterOf(serviceOf(m)).addMember(m.Name)
}

// Leave implements services.Joiner.
func (Driver) Leave(_ context.Context, _ services.Fleet, m services.Member) error {
	return clusterOf(serviceOf(m)).removeMember(m.Name)
}

// OkToStop implements services.StopChecker.
func (Driver) OkToStop(_ context.Context, _ services.Fleet, stopping []services.Member) error {
	for _, m := range stopping {
		svc := serviceOf(m)
		members, err := clusterOf(svc).members()
		if err != nil {
			return err
		}
		if left, quorum := len(members)-len(stopping), configOf(svc).Quorum; left < quorum {
			return fmt.Errorf("%d members would be left, and the quorum is %d", left, quorum)
		}
	}
	return nil
}

func serviceOf(m services.Member) spec.Service { return m.World.Scope(m.Daemon).Service }
