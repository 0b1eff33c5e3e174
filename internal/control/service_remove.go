package control

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	"github.com/orchd/orchd/internal/lifecycle"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/store"
	"github.com/orchd/orchd/internal/words"
)

// RemoveRequest names a service or a daemon to remove.
type RemoveRequest struct {
	Name string
	// Purge deletes its data too.
	Purge bool
	// SkipHooks leaves out before_remove, and what a driver would release.
	SkipHooks bool
}

// RemoveService deletes a service and its daemons. It can be repeated with more flags,
// and with Purge it also takes a service of which only data is left.
func (c *Control) RemoveService(ctx context.Context, caller Caller, opts Options, req RemoveRequest) (Result, error) {
	return c.changeAndRetry(ctx, caller, opts, func(tx *transaction) error { return tx.removeService(req) })
}

func (tx *transaction) removeService(req RemoveRequest) error {
	old, err := tx.serviceToRemove(req)
	if err != nil {
		return err
	}
	tx.subject = req.Name
	tx.losses.intended = true
	return tx.deleteService(old, req)
}

// RemoveServices deletes those of the named services that exist, all or none. Each gets the flags of how.
func (c *Control) RemoveServices(ctx context.Context, caller Caller, opts Options, names []string, how RemoveRequest) (Result, error) {
	names = spec.SortedSet(names)
	return c.changeAndRetry(ctx, caller, opts, func(tx *transaction) error {
		tx.subject = words.Abridge(names, namesInQuestion)
		tx.losses.intended = true
		var doomed []spec.Service
		for _, how.Name = range names {
			old, err := tx.serviceToRemove(how)
			if err != nil {
				tx.warnf("%v", err)
				continue
			}
			doomed = append(doomed, old)
		}
		return tx.deleteServices(doomed, how)
	})
}

// deleteServices takes one that stands for a cluster last, since its driver lets it go only after the others.
func (tx *transaction) deleteServices(doomed []spec.Service, how RemoveRequest) error {
	members := filter(doomed, func(svc spec.Service) bool { return !svc.StandsForCluster() })
	for _, svc := range append(members, filter(doomed, spec.Service.StandsForCluster)...) {
		how.Name = svc.Name()
		if err := tx.deleteService(svc, how); err != nil {
			return err
		}
	}
	return nil
}

func (tx *transaction) deleteService(old spec.Service, req RemoveRequest) error {
	if old.Owner != "" {
		return errOwned(old)
	}
	tx.services = append(tx.services, req.Name)
	daemons := len(tx.before.PlanOf(req.Name).Daemons)
	switch {
	case req.Purge && !old.Purge:
		tx.askAboutPurge(old, daemons)
	case !old.Deleting:
		tx.ask("this would delete %s and its %s", req.Name, words.Count(daemons, "daemon"))
	}

	svc := old
	svc.Deleting = true
	svc.Purge = old.Purge || req.Purge
	svc.SkipHooks = old.SkipHooks || req.SkipHooks
	if err := tx.checkRemovalWithDriver(svc); err != nil {
		return err
	}
	tx.retryRemovals(req.Name)
	if svc.Traits().KeepsData() && !svc.Purge {
		tx.warnf("%s: its data is kept; orchctl service rm %[1]s --purge deletes that", req.Name)
	}
	if left := svc.Traits().LeftBehind; left != "" && svc.SkipHooks {
		tx.warnf("%s: %s", svc.Name(), left)
	}
	if reflect.DeepEqual(old, svc) {
		return nil
	}
	tx.Services.Put(svc)
	tx.record(store.Event{Type: "SpecChanged", Service: req.Name, Message: fmt.Sprintf("deleted, with purge %t and skip-hooks %t", svc.Purge, svc.SkipHooks)})

	// Daemons that are on their way out already are dismissed again, to take the new flags.
	for _, d := range tx.DaemonsOf(req.Name) {
		if d.Going() && (req.Purge || req.SkipHooks) {
			tx.Dismiss(tx.now, d, lifecycle.Removal{Reason: "its service is deleted", Abandoned: d.Abandoned})
		}
	}
	if !req.Purge {
		return nil
	}
	tx.revokeTokenOf(req.Name)
	for _, v := range tx.VolumesOf(req.Name) {
		if err := tx.purge(v); err != nil {
			return err
		}
	}
	return nil
}

// askAboutPurge names the folders, since removed daemons may have left some that no list of daemons shows.
func (tx *transaction) askAboutPurge(svc spec.Service, daemons int) {
	question := fmt.Sprintf("this would delete %s and all its data", svc.Name())
	if daemons > 0 {
		question = fmt.Sprintf("this would delete %s, its %s and all their data", svc.Name(), words.Count(daemons, "daemon"))
	}
	volumes := tx.VolumesOf(svc.Name())
	if svc.Traits().KeepsData() {
		volumes = slices.Concat(mapSlice(tx.DaemonsOf(svc.Name()), tx.VolumeOf), volumes)
	}
	if len(volumes) > 0 {
		question += ", in " + locate(volumes)
	}
	tx.ask("%s", question)
}

// locate lists the first few as HOST:PATH.
func locate(volumes []spec.Volume) string {
	return words.Abridge(spec.SortedSet(mapSlice(volumes, spec.Volume.Key)), namesInQuestion)
}

// serviceToRemove makes up a service for data that has outlived its own, since only a service's removal can purge that.
func (tx *transaction) serviceToRemove(req RemoveRequest) (spec.Service, error) {
	svc, err := FindService(*tx.State, req.Name)
	if err == nil || len(tx.VolumesOf(req.Name)) == 0 {
		return svc, err
	}
	if !req.Purge {
		return svc, invalidf("%s is deleted, but its data is kept; --purge deletes that", req.Name)
	}
	return spec.NewService(req.Name)
}

// purge marks data for deletion. That on a host which has left can only be forgotten.
func (tx *transaction) purge(v spec.Volume) error {
	if orphan, found := tx.facts.OrphanOn(v); found {
		return invalidf("%s on %s runs on %s and has no assignment; orchctl daemon adopt or rm settles that", orphan.Daemon, v.Host, v.Path)
	}
	if _, enrolled := tx.Hosts.Get(v.Host); !enrolled {
		tx.Volumes.Delete(v.Key())
		tx.warnf("%s is not enrolled, so %s stays there", v.Host, v.Path)
		return nil
	}
	v.Fate = spec.Purge
	tx.Volumes.Put(v)
	return nil
}
