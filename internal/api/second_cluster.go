package api

import (
	"fmt"
	"slices"

	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/status"
	"github.com/orchd/orchd/internal/words"
)

// checkNoSecondCluster refuses to let a member start on an empty folder as its own only peer, while retired or released
// members have the cluster's data. Its templates cannot see those, so it would found a new cluster beside theirs.
// Only a service with before_add is known to form a cluster.
func (d *draft) checkNoSecondCluster() error {
	for _, daemon := range d.Daemons.ChangedFrom(d.base.Daemons) {
		old, _ := d.base.Daemons.Get(daemon.Key())
		svc, _ := d.Services.Get(daemon.Service)
		newlyAcceptsLoss := daemon.AcceptsLoss && !old.AcceptsLoss
		if !newlyAcceptsLoss || svc.Traits().JoinStep == "" || d.hasPeer(daemon) {
			continue
		}
		if absent := d.absentMembers(daemon.Service); len(absent) > 0 {
			return &status.Refusal{Reason: fmt.Sprintf("%s would start empty and alone, and so could found a second cluster beside the data of %s\n"+
				"  raise the count to bring retired members back first, or give their data up with orchctl daemon rm DAEMON --purge",
				daemon.Name, words.Abridge(absent, namesInQuestion))}
		}
	}
	return nil
}

func (d *draft) hasPeer(daemon spec.Daemon) bool {
	return slices.ContainsFunc(d.DaemonsOf(daemon.Service), func(other spec.Daemon) bool { return other.ID != daemon.ID && other.Peer() })
}

// absentMembers names those that are no peers, and yet were never taken out of the service's cluster.
func (d *draft) absentMembers(service string) (names []string) {
	for _, daemon := range d.DaemonsOf(service) {
		if daemon.Fate == spec.Retire {
			names = append(names, daemon.Name)
		}
	}
	for _, v := range d.VolumesOf(service) {
		if v.Fate == spec.Retire || v.Fate == spec.Released {
			names = append(names, v.Daemon)
		}
	}
	return names
}
