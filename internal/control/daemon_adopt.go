package control

import (
	"context"
	"strings"

	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/store"
)

// maxAdoptedLead keeps a manifest with a made-up ID from using up the cluster's.
const maxAdoptedLead = 1 << 48

// AdoptDaemon gives an assignment to an orphan: a daemon that runs with none, as after a restore of an older state.
// For a daemon that has one, it does nothing.
func (c *Control) AdoptDaemon(ctx context.Context, caller Caller, opts Options, name string) (Result, error) {
	return c.change(ctx, caller, opts, func(tx *transaction) error {
		tx.subject = name
		orphan, found := tx.view.FindOrphan(name)
		if _, adopted := tx.Daemons.Get(orphan.ID.Key()); found && !adopted {
			return tx.adopt(orphan)
		}
		if _, err := FindDaemon(*tx.State, name); err == nil {
			return nil
		}
		return notFound("daemon with no assignment", name, mapSlice(tx.view.Orphans, func(o store.Orphan) string { return o.Daemon }))
	})
}

// adopt gives the orphan the place of any older assignment of its ordinal, or else raises the count as far as it has to.
func (tx *transaction) adopt(orphan store.Orphan) error {
	svc, known := tx.Services.Get(orphan.Service)
	if !known || svc.Deleting {
		return invalidf("%s belongs to service %s, which the state does not have or is deleting; apply its spec first, while the fleet is paused", orphan.Daemon, orphan.Service)
	}
	d, err := tx.assignmentFor(orphan, svc)
	if err != nil {
		return err
	}
	if err := tx.dropPredecessors(orphan); err != nil {
		return err
	}
	tx.Counters.Daemon = max(tx.Counters.Daemon, d.ID)
	tx.Daemons.Put(d)
	for _, v := range tx.VolumesOf(d.Service) {
		// The ordinal has been given anew since. With both on record, it might later return to the older data.
		isSuperseded := v.Fate == spec.Retire && v.Ordinal == d.Ordinal && v.ID < d.ID
		if v.IsLiveDataOf(d.ID) || v.Key() == tx.VolumeOf(d).Key() || isSuperseded {
			tx.Volumes.Delete(v.Key())
		}
	}
	have := countOrdinals(*tx.State, d.Service)
	if svc.Traits().PlacedByDriver == "" && (have > tx.before.PlanOf(d.Service).Wanted || svc.Unmanaged) {
		svc.SetCount(have)
		tx.putService(svc)
	}
	if tx.planService(d.Service).Removes(d.ID) {
		return invalidf("%s may not stay on %s, as the state has it; first give the host its labels and the service its placement, with --detach", d.Name, d.Host)
	}
	tx.services = []string{d.Service}
	tx.losses.intended = true
	tx.record(store.DaemonEvent(d, "DaemonAdopted", "it runs on as it is"))
	return nil
}

// assignmentFor describes the orphan as it runs, unless the service could not have started it.
func (tx *transaction) assignmentFor(orphan store.Orphan, svc spec.Service) (spec.Daemon, error) {
	host, _ := tx.Hosts.Get(orphan.Host)
	d := spec.NewDaemon(orphan.Service, orphan.Ordinal, host, "")
	if d.Name != orphan.Daemon {
		d = spec.NewDaemon(orphan.Service, orphan.Ordinal, host, strings.TrimPrefix(orphan.Daemon, orphan.Service+"."))
	}
	traits := svc.Traits()
	// A driver that places its daemons names them too, and they hold data that only it knows of.
	placed := traits.PlacedByDriver != ""
	if placed && spec.IsDaemonName(orphan.Daemon) {
		d.Name, d.GivenName = orphan.Daemon, ""
	}
	badGivenName := d.GivenName != "" && d.GivenName != host.Name && spec.ValidateGivenName(d.GivenName) != nil
	switch {
	case orphan.Stateful != (traits.Stateful || placed):
		return d, invalidf("%s was started with stateful: %t, and the spec of %s differs", orphan.Daemon, orphan.Stateful, orphan.Service)
	case d.Name != orphan.Daemon || badGivenName:
		return d, invalidf("%s is not a name that a daemon of %s can have on %s; enrol the host under the name that it had", orphan.Daemon, orphan.Service, host.Name)
	case orphan.ID > tx.Counters.Daemon+maxAdoptedLead:
		return d, invalidf("%s has an ID that this cluster cannot have given it", orphan.Daemon)
	}
	d.ID = orphan.ID
	d.Stage = spec.StageDeployed
	d.Why = "adopted by " + tx.actor
	d.Revision, d.RestartRequest = svc.Revision, svc.RestartRequest
	d.Found, d.Epoch, d.Slot = orphan.Revision, orphan.Epoch, orphan.Slot
	if tx.Format() > 1 && svc.Traits().KeepsData() {
		d.Data = spec.DataMade
	}
	return d, nil
}

// dropPredecessors deletes the older assignments with the orphan's ordinal or name that are no longer on their hosts.
func (tx *transaction) dropPredecessors(orphan store.Orphan) error {
	for _, old := range tx.DaemonsOf(orphan.Service) {
		if old.Ordinal != orphan.Ordinal && old.Name != orphan.Daemon {
			continue
		}
		present := tx.facts.Daemon(old).Present
		if old.ID > orphan.ID || present && orphan.Stateful {
			return invalidf("%s on %s has ordinal %d of %s; remove one of the two", old.Name, old.Host, old.Ordinal, old.Service)
		}
		if !present {
			tx.Daemons.Delete(old.Key())
			tx.record(store.DaemonEvent(old, "DaemonRemoved", orphan.Daemon+" has taken its place"))
		}
	}
	return nil
}
