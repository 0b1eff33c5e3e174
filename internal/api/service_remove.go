package api

import (
	"cmp"
	"context"
	"fmt"
	"reflect"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/lifecycle"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/store"
	"github.com/orchd/orchd/internal/words"
)

// removeService can be repeated with more flags, and with purge, also for a service of which only data is left.
func (a *API) removeService(ctx context.Context, in *removeInput) (apiv1.Change, error) {
	out, err := a.change(ctx, in.ChangeParams, func(d *draft) error {
		volumes := d.VolumesOf(in.Name)
		svc, err := findService(*d.State, in.Name)
		if err != nil && len(volumes) > 0 {
			if svc, err = spec.NewService(in.Name); !in.Purge {
				err = invalidf("%s is deleted, but its data is kept; --purge deletes that", in.Name)
			}
		}
		if err != nil {
			return err
		}
		d.subject, d.services, d.explicit = in.Name, []string{in.Name}, true
		if daemons := len(d.before.For(in.Name).Daemons); in.Purge && !svc.Purge {
			err = d.confirm("this would delete %s, its %s and all their data", in.Name, words.Count(daemons, "daemon"))
		} else if !svc.Deleting {
			err = d.confirm("this would delete %s and its %s", in.Name, words.Count(daemons, "daemon"))
		}
		if err != nil {
			return err
		}
		old := svc
		svc.Deleting, svc.Purge, svc.SkipHooks = true, svc.Purge || in.Purge, svc.SkipHooks || in.SkipHooks
		if d.retryRemovals(in.Name); svc.Traits().KeepsData() && !svc.Purge {
			d.warnf("%s: its data is kept; orchctl service rm %[1]s --purge deletes that", in.Name)
		}
		if svc.IsBuiltIn() && svc.SkipHooks {
			d.warnf("%s: its keys, options and objects stay in Ceph", in.Name)
		}
		if reflect.DeepEqual(old, svc) {
			return nil
		}
		d.Services.Put(svc)
		d.record(store.Event{Type: "SpecChanged", Service: in.Name, Message: fmt.Sprintf("deleted, with purge %t and skip-hooks %t", svc.Purge, svc.SkipHooks)})
		for _, daemon := range d.DaemonsOf(in.Name) {
			if daemon.Going() && (in.Purge || in.SkipHooks) {
				d.Dismiss(d.now, daemon, lifecycle.Removal{Reason: "its service is deleted", Abandoned: daemon.Abandoned})
			}
		}
		for _, v := range volumes {
			if in.Purge {
				err = cmp.Or(err, d.purge(v))
			}
		}
		return err
	})
	return out, retry(ctx, in.ChangeParams, out, err)
}

// purge has data deleted. That on a host which has left can only be forgotten.
func (d *draft) purge(v spec.Volume) error {
	if stray, found := d.facts.StrayOn(v); found {
		return invalidf("%s on %s runs on %s and has no assignment; orchctl daemon adopt or rm settles that", stray.Daemon, v.Host, v.Path)
	}
	if _, enrolled := d.Hosts.Get(v.Host); enrolled {
		v.Fate = spec.Purge
		d.Volumes.Put(v)
		return nil
	}
	d.Volumes.Delete(v.Key())
	d.warnf("%s is not enrolled, so %s stays there", v.Host, v.Path)
	return nil
}
