package ceph

import (
	"context"
	"errors"
	"fmt"

	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/words"
)

// Admit implements services.Admitter. A wrong network would show only at the next restart, which may be that of every daemon at once.
func (Cluster) Admit(ctx context.Context, fleet services.Fleet, svc spec.Service, stored *spec.Service) (spec.Service, error) {
	wanted := spec.ConfigAs[ClusterConfig](svc.Config)
	var before ClusterConfig
	if stored != nil {
		before = spec.ConfigAs[ClusterConfig](stored.Config)
	}
	return svc, admit(ctx, fleet, &svc, stored, func(context.Context) (err error) {
		if wanted.PublicNetwork != before.PublicNetwork {
			err = checkHostsAreIn(fleet, "public_network", wanted.PublicNetwork, TypeMon, TypeMgr, TypeOSD, TypeMDS)
		}
		if wanted.ClusterNetwork != before.ClusterNetwork {
			err = errors.Join(err, checkHostsAreIn(fleet, "cluster_network", wanted.ClusterNetwork, TypeOSD))
		}
		return err
	})
}

// AdmitName implements services.Admitter.
func (Cluster) AdmitName(context.Context, services.Fleet, string) error { return nil }

// checkHostsAreIn refuses a list of subnets in which a host with a daemon of these types has no address. An empty list suits all.
func checkHostsAreIn(fleet services.Fleet, field, networks string, kinds ...string) error {
	if networks == "" {
		return nil
	}
	var outside []string
	for _, kind := range kinds {
		for _, d := range fleet.Daemons(kind) {
			host, _ := fleet.Host(d.Host)
			if _, found := host.AddrIn(splitNetworks(networks)); !found {
				outside = append(outside, d.Host)
			}
		}
	}
	if len(outside) == 0 {
		return nil
	}
	return fmt.Errorf("%s %s has no address of %s, whose daemons would not start again; for a host that has just got one, run orchctl host add HOST",
		field, networks, words.Abridge(spec.SortedSet(outside), 5))
}
