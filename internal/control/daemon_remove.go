package control

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/orchd/orchd/internal/disruption"
	"github.com/orchd/orchd/internal/lifecycle"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/status"
	"github.com/orchd/orchd/internal/store"
)

// RemoveDaemon removes one daemon, if the gate agrees, and lowers its service's count. The name may also be that of
// an orphan, or with Purge, that of data which a removed daemon has left.
func (c *Control) RemoveDaemon(ctx context.Context, caller Caller, opts Options, req RemoveRequest) (Result, error) {
	state := c.cfg.Store.State()
	if result, done := replayed(state, caller); done {
		return result, nil
	}
	view, err := c.fleet.View(ctx)
	if err != nil {
		return Result{}, err
	}
	target, unassigned := FindDaemon(state, req.Name)
	// If an orphan has the name of an assignment that is not on its host, the orphan is what runs under that name.
	_, isOrphan := view.FindOrphan(req.Name)
	if unassigned != nil || isOrphan && !view.Daemon(target).Present {
		return c.change(ctx, caller, opts, func(tx *transaction) error { return tx.removeUnassigned(req, unassigned) })
	}
	if earlier := volumesNamed(state, req.Name); req.Purge && len(earlier) > 0 {
		return Result{}, invalidf("%s is a daemon, and also names data of an earlier one; to delete that, name its folder: %s", req.Name, foldersOf(earlier))
	}
	if err := checkPlacedByScheduler(state.ServiceOf(target)); err != nil {
		return Result{}, err
	}
	leaving := ordinalHolders(state, target)
	request := disruption.Request{Cause: disruption.Removal, Stopping: []spec.Daemon{target}, Now: leaving}
	return c.gated(ctx, caller, opts, request, func(*status.View) (Result, error) {
		return c.change(ctx, caller, opts, func(tx *transaction) error { return tx.removeDaemon(target, leaving, req) })
	})
}

// removeDaemon dismisses the holders of the target's ordinal, if they are still those that the gate was asked about.
func (tx *transaction) removeDaemon(target spec.Daemon, asked []spec.Daemon, req RemoveRequest) error {
	tx.subject = target.Name
	tx.services = []string{target.Service}
	tx.losses.intended = true
	if req.Purge {
		tx.ask("this would stop %s and delete its data in %s", target.Name, tx.VolumeOf(target).Key())
	}
	how := lifecycle.Removal{Reason: "requested by " + tx.actor, Purge: req.Purge, SkipHooks: req.SkipHooks}
	leaving := ordinalHolders(*tx.State, target)
	if len(leaving) == 0 {
		// It is on its way out already, so only new flags change anything.
		if current, exists := tx.Daemons.Get(target.Key()); exists && (req.Purge || req.SkipHooks) {
			how.Abandoned = current.Abandoned
			tx.Dismiss(tx.now, current, how)
		}
		return nil
	}
	if !slices.EqualFunc(leaving, asked, func(a, b spec.Daemon) bool { return a.ID == b.ID }) {
		return conflictf("%s has just moved; try again", target.Name)
	}
	svc, _ := tx.Services.Get(target.Service)
	how.Last = tx.lowerCount(svc) == 0
	for _, d := range leaving {
		if tx.opts.AcceptDowntime {
			tx.recordSkippedGate(d)
		}
		tx.Dismiss(tx.now, d, how)
	}
	return nil
}

// lowerCount accounts for a daemon that is about to go, and returns the new count.
// Removing one of too many only does what was wanted already.
func (tx *transaction) lowerCount(svc spec.Service) (wanted int) {
	have := countOrdinals(*tx.State, svc.Name())
	switch {
	case svc.Unmanaged:
		wanted = have
	case svc.Placement.Count != nil && !svc.Deleting:
		wanted = *svc.Placement.Count
	default:
		wanted = tx.before.PlanOf(svc.Name()).Wanted
	}
	if have <= wanted {
		wanted--
	}
	svc.SetCount(wanted)
	tx.putService(svc)
	return wanted
}

// removeUnassigned is for an orphan, or for the data of a removed daemon. If the name is neither, it returns unknown.
func (tx *transaction) removeUnassigned(req RemoveRequest, unknown error) error {
	tx.subject = req.Name
	volumes := volumesNamed(*tx.State, req.Name)
	if orphan, found := tx.view.FindOrphan(req.Name); found {
		return tx.removeOrphan(orphan, volumes, req)
	}
	switch {
	case len(volumes) == 0:
		return unknown
	case !req.Purge:
		return invalidf("%s is removed, but its data is kept; --purge deletes that", req.Name)
	case len(volumes) > 1:
		return invalidf("%s names the data of several daemons; name one folder: %s", req.Name, foldersOf(volumes))
	}
	return tx.purgeDaemonData(volumes[0])
}

// removeOrphan gives the orphan a row of kept data, by which the reconciler knows that it may remove it.
func (tx *transaction) removeOrphan(orphan store.Orphan, known []spec.Volume, req RemoveRequest) error {
	v := tx.VolumeOf(spec.Daemon{ID: orphan.ID, Name: orphan.Daemon, Service: orphan.Service, Ordinal: orphan.Ordinal, Host: orphan.Host})
	if tx.Format() > 1 {
		v.Data = spec.DataMade // it has been running on that folder
	}
	if i := slices.IndexFunc(known, func(v spec.Volume) bool { return v.IsLiveDataOf(orphan.ID) }); i >= 0 {
		v = known[i]
	}
	if dataUnlocated := orphan.Stateful && v.InOwnFolder(); dataUnlocated {
		if req.Purge {
			return invalidf("only the spec of %s says where the data of %s is; apply it first, with count 0", orphan.Service, req.Name)
		}
		tx.warnf("no spec says where the data of %s is, so that stays on %s as it is; move it away before %s runs there again", req.Name, orphan.Host, orphan.Service)
	}
	v.Fate = spec.Fenced
	if req.Purge {
		return tx.purgeDaemonData(v)
	}
	tx.Volumes.Put(v)
	if _, known := tx.Service(v.Service); known {
		tx.services = []string{v.Service}
	} else {
		tx.warnf("%s has no service to wait for, so it may still run when this command ends; orchctl events shows StrayRemoved once it is gone", req.Name)
	}
	tx.record(store.Event{Type: "DaemonRemoving", Service: v.Service, Daemon: v.Daemon, Host: v.Host, Message: "it has no assignment"})
	return nil
}

func (tx *transaction) purgeDaemonData(v spec.Volume) error {
	if err := tx.purge(v); err != nil {
		return err
	}
	tx.record(store.Event{Type: "DataDeleting", Service: v.Service, Daemon: v.Daemon, Host: v.Host, Message: v.Path})
	tx.services = []string{v.Service}
	tx.ask("this would delete the data of %s in %s", v.Daemon, v.Key())
	return nil
}

// folderOf is HOST:FOLDER, which tells a volume from those of other daemons that had the same name.
func folderOf(v spec.Volume) string { return v.Host + ":" + path.Base(v.Path) }

func foldersOf(volumes []spec.Volume) string { return strings.Join(mapSlice(volumes, folderOf), ", ") }

func volumesNamed(state store.State, name string) []spec.Volume {
	return state.Volumes.Where(func(v spec.Volume) bool { return v.Daemon == name || folderOf(v) == name })
}
