package api

import (
	"context"
	"strings"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/scheduler"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/status"
	"github.com/orchd/orchd/internal/store"
	"github.com/orchd/orchd/internal/words"
)

// What an operator needs when the hosts are ahead of the state, after a restore or recovery.

func (a *API) adoptDaemon(ctx context.Context, in *NamedChange) (apiv1.Change, error) {
	return a.change(ctx, in.ChangeParams, func(d *draft) error {
		d.subject = in.Name
		stray, found := d.view.FindStray(in.Name)
		if _, adopted := d.Daemons.Get(stray.ID.Key()); found && !adopted {
			return d.adopt(stray)
		}
		if _, err := findDaemon(*d.State, in.Name); err == nil {
			return nil
		}
		return unknown("daemon with no assignment", in.Name, list(d.view.Strays(), func(s store.Stray) string { return s.Daemon }))
	})
}

// adopt gives the stray the place of any older assignment of its ordinal, or else raises the count as far as it has to.
func (d *draft) adopt(stray store.Stray) error {
	svc, known := d.Services.Get(stray.Service)
	host, _ := d.Hosts.Get(stray.Host)
	daemon := spec.NewDaemon(stray.Service, stray.Ordinal, host, "")
	if daemon.Name != stray.Daemon {
		daemon = spec.NewDaemon(stray.Service, stray.Ordinal, host, strings.TrimPrefix(stray.Daemon, stray.Service+"."))
	}
	switch {
	case !known || svc.Deleting:
		return invalidf("%s belongs to service %s, which the state does not have or is deleting; apply its spec first, while the fleet is paused", stray.Daemon, stray.Service)
	case stray.Stateful != svc.Traits().Stateful:
		return invalidf("%s was started with stateful: %t, and the spec of %s differs", stray.Daemon, stray.Stateful, stray.Service)
	case daemon.Name != stray.Daemon || daemon.GivenName != "" && spec.ValidateGivenName(daemon.GivenName) != nil:
		return invalidf("%s is not a name that a daemon of %s can have on %s; enrol the host under the name that it had", stray.Daemon, stray.Service, host.Name)
	case stray.ID > d.Counters.Daemon+maxAdoptedLead:
		return invalidf("%s has an ID that this cluster cannot have given it", stray.Daemon)
	}
	for _, old := range d.DaemonsOf(stray.Service) {
		switch seen := d.facts.Daemons[old.ID]; {
		case old.Ordinal != stray.Ordinal && old.Name != stray.Daemon:
		case old.ID > stray.ID || seen.Present && stray.Stateful:
			return invalidf("%s on %s has ordinal %d of %s; remove one of the two", old.Name, old.Host, old.Ordinal, old.Service)
		case !seen.Present:
			d.Daemons.Delete(old.Key())
			d.record(store.DaemonEvent(old, "DaemonRemoved", stray.Daemon+" has taken its place"))
		}
	}
	daemon.ID, daemon.Stage, daemon.Why = stray.ID, spec.StageDeployed, "adopted by "+d.actor
	daemon.Revision, daemon.Round, daemon.Found, daemon.Epoch, daemon.Slot = svc.Revision, svc.Round, stray.Revision, stray.Epoch, stray.Slot
	if d.Format() > 1 && svc.Traits().KeepsData() {
		daemon.Data = spec.DataMade
	}
	d.Counters.Daemon = max(d.Counters.Daemon, stray.ID)
	d.Daemons.Put(daemon)
	for _, v := range d.VolumesOf(stray.Service) {
		if v.ID == stray.ID || v.Key() == d.VolumeOf(daemon).Key() {
			d.Volumes.Delete(v.Key())
		}
	}
	if have := countOrdinals(*d.State, stray.Service); have > d.before.For(stray.Service).Wanted || svc.Unmanaged {
		svc.SetCount(have)
		d.putService(svc)
	}
	if scheduler.Schedule(d.facts.Input(*d.State)).For(stray.Service).Removes(daemon.ID) {
		return invalidf("%s may not stay on %s, as the state has it; first give the host its labels and the service its placement, with --detach", stray.Daemon, host.Name)
	}
	d.services, d.explicit = []string{stray.Service}, true
	d.record(store.DaemonEvent(daemon, "DaemonAdopted", "it runs on as it is"))
	return nil
}

// maxAdoptedLead keeps a manifest with a made-up ID from using up the cluster's.
const maxAdoptedLead = 1 << 48

// foreseeDrivers has a warning for each thing that a driver would put back as the state has it.
func foreseeDrivers(ctx context.Context, state store.State) (warnings []string) {
	for svc := range state.Services.All() {
		changes, err := callOf(ctx).fleet.Foresee(ctx, svc)
		if err != nil {
			changes = []string{"its options may be newer than the state: " + err.Error()}
		}
		for _, change := range changes {
			warnings = append(warnings, svc.Name()+": "+change)
		}
	}
	return warnings
}

// foreseeResume lists what the loop will do besides the plan, and what it cannot know or will leave alone.
// After a revival it asks, unless there is nothing to say.
func (d *draft) foreseeResume() error {
	steps := 0
	for daemon := range d.Daemons.All() {
		if chore := d.facts.Daemons[daemon.ID].Chore; chore.Action != "" && !d.Paused(daemon.Service) {
			d.chores.AddStep(chore.Action, daemon, chore.Why)
		}
	}
	for h := range d.Hosts.All() {
		seen := d.facts.Hosts[h.Name]
		for _, v := range seen.Leftovers {
			d.chores.AddStep(scheduler.Remove, spec.Daemon{Name: v.Daemon, Service: v.Service, Host: h.Name}, "it was given up before")
		}
		if seen.State != status.HostOnline && d.Cluster.Revived {
			d.warnf("%s may have daemons that are newer than the state: %s", h.Name, seen.Reason)
		}
	}
	for _, stray := range d.view.Strays() {
		d.warnf("%s on %s has no assignment and is left alone; orchctl daemon adopt or rm settles that", stray.Daemon, stray.Host)
	}
	if !d.Cluster.Revived {
		return nil
	}
	d.Cluster.Revived = false
	for _, plan := range d.before.Services {
		steps += len(plan.Steps)
	}
	if steps += len(d.chores.Steps); steps+len(d.warnings) == 0 {
		return nil
	}
	return d.confirm("the state may be older than the hosts: orchctl resume --dry-run has %s and %s", words.Count(steps, "step"), words.Count(len(d.warnings), "warning"))
}
