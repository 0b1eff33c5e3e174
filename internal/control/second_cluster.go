package control

import (
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/words"
)

// checkNoSecondCluster refuses to let a member start on an empty folder as its own only peer, while retired or released
// members have the cluster's data. Its templates cannot see those, so it would found a new cluster beside theirs.
// Only a service with before_add is known to form a cluster.
func (tx *transaction) checkNoSecondCluster() error {
	for _, d := range tx.Daemons.ChangedFrom(tx.base.Daemons) {
		old, _ := tx.base.Daemons.Get(d.Key())
		svc, _ := tx.Services.Get(d.Service)
		newlyAcceptsLoss := d.AcceptsLoss && !old.AcceptsLoss
		formsCluster := svc.Traits().JoinStep != ""
		if !newlyAcceptsLoss || !formsCluster || hasPeer(*tx.State, d) {
			continue
		}
		if absent := tx.absentMembers(d.Service); len(absent) > 0 {
			return conflictf("%s would start empty and alone, and so could found a second cluster beside the data of %s\n"+
				"  raise the count to bring retired members back first, or give their data up with orchctl daemon rm DAEMON --purge",
				d.Name, words.Abridge(absent, namesInQuestion))
		}
	}
	return nil
}

// absentMembers names those that are no peers, and yet were never taken out of the service's cluster.
func (tx *transaction) absentMembers(service string) (names []string) {
	for _, d := range tx.DaemonsOf(service) {
		if d.Fate == spec.Retire {
			names = append(names, d.Name)
		}
	}
	for _, v := range tx.VolumesOf(service) {
		if v.Fate == spec.Retire || v.Fate == spec.Released {
			names = append(names, v.Daemon)
		}
	}
	return names
}
