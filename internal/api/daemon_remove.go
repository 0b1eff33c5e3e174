package api

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/lifecycle"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/status"
	"github.com/orchd/orchd/internal/store"
)

func (a *API) removeDaemon(ctx context.Context, in *removeInput) (out apiv1.Change, err error) {
	state := a.cfg.Store.State()
	if out, done := replayed(ctx, state); done {
		return out, nil
	}
	view, err := callOf(ctx).fleet.View(ctx)
	if err != nil {
		return out, err
	}
	target, err := findDaemon(state, in.Name)
	// A stray that has an assignment's name is what runs under it.
	if _, stray := view.FindStray(in.Name); err != nil || stray && !view.Daemons[target.ID].Present {
		return a.change(ctx, in.ChangeParams, func(d *draft) error { return d.removeRemains(in, err) })
	}
	if old := volumesNamed(state, in.Name); in.Purge && len(old) > 0 {
		return out, invalidf("%s is a daemon, and also names data of an earlier one; to delete that, name its folder: %s", in.Name, foldersOf(old))
	}
	leaving := holders(state, target)
	whyNot := func(view *status.View, _ []spec.Daemon) string {
		svc, _ := view.State.Services.Get(target.Service)
		return cmp.Or(view.WhyNotWhilePaused(target), view.WhyNotRemove(svc, view.Services[target.Service].Members, target))
	}
	return a.gated(ctx, in.ChangeParams, leaving, whyNot, func() (apiv1.Change, error) {
		return a.change(ctx, in.ChangeParams, func(d *draft) error { return d.dismiss(target, leaving, in) })
	})
}

// lowerCount accounts for a daemon that is about to go. Removing one of too many only does what was wanted already.
func (d *draft) lowerCount(svc spec.Service) (wanted int) {
	if wanted = d.before.For(svc.Name()).Wanted; svc.Placement.Count != nil && !svc.Unmanaged && !svc.Deleting {
		wanted = *svc.Placement.Count
	}
	have := countOrdinals(*d.State, svc.Name())
	if svc.Unmanaged {
		wanted = have
	}
	if have <= wanted {
		wanted--
	}
	svc.SetCount(wanted)
	d.putService(svc)
	return wanted
}

func (d *draft) dismiss(target spec.Daemon, asked []spec.Daemon, in *removeInput) error {
	d.subject, d.services, d.explicit = target.Name, []string{target.Service}, true
	if in.Purge {
		if err := d.confirm("this would stop %s and delete its data in %s", target.Name, d.VolumeOf(target).Key()); err != nil {
			return err
		}
	}
	how := lifecycle.Removal{Reason: "requested by " + d.actor, Purge: in.Purge, SkipHooks: in.SkipHooks}
	leaving := holders(*d.State, target)
	if current, exists := d.Daemons.Get(target.Key()); len(leaving) == 0 {
		if exists && (in.Purge || in.SkipHooks) {
			how.Abandoned = current.Abandoned
			d.Dismiss(d.now, current, how)
		}
		return nil
	}
	if !slices.EqualFunc(leaving, asked, func(a, b spec.Daemon) bool { return a.ID == b.ID }) {
		return invalidf("%s has just moved; try again", target.Name)
	}
	svc, _ := d.Services.Get(target.Service)
	how.Last = d.lowerCount(svc) == 0
	for _, daemon := range leaving {
		if in.AcceptDowntime {
			d.record(store.DaemonEvent(daemon, "DowntimeAccepted", "the gate was skipped"))
		}
		d.Dismiss(d.now, daemon, how)
	}
	return nil
}

// removeRemains is for a name without an assignment: a stray that may hold data, or the data of a removed daemon.
func (d *draft) removeRemains(in *removeInput, unknown error) error {
	d.subject = in.Name
	volumes := volumesNamed(*d.State, in.Name)
	if stray, found := d.view.FindStray(in.Name); found {
		v := d.VolumeOf(spec.Daemon{ID: stray.ID, Name: stray.Daemon, Service: stray.Service, Ordinal: stray.Ordinal, Host: stray.Host})
		if d.Format() > 1 {
			v.Data = spec.DataMade // it has been running on that folder
		}
		if known := slices.IndexFunc(volumes, func(v spec.Volume) bool { return v.ID == stray.ID }); known >= 0 {
			v = volumes[known]
		}
		switch unplaced := stray.Stateful && v.InOwnFolder(); {
		case unplaced && in.Purge:
			return invalidf("only the spec of %s says where the data of %s is; apply it first, with count 0", stray.Service, in.Name)
		case unplaced:
			d.warnf("no spec says where the data of %s is, so that stays on %s as it is; move it away before %s runs there again", in.Name, stray.Host, stray.Service)
		}
		if v.Fate = spec.Fenced; !in.Purge {
			d.Volumes.Put(v)
			d.record(store.Event{Type: "DaemonRemoving", Service: v.Service, Daemon: v.Daemon, Host: v.Host, Message: "it has no assignment"})
			return nil
		}
		volumes = []spec.Volume{v}
	}
	switch {
	case len(volumes) == 0:
		return unknown
	case !in.Purge:
		return invalidf("%s is removed, but its data is kept; --purge deletes that", in.Name)
	case len(volumes) > 1:
		return invalidf("%s names the data of several daemons; name one folder: %s", in.Name, foldersOf(volumes))
	}
	v := volumes[0]
	if err := d.purge(v); err != nil {
		return err
	}
	d.record(store.Event{Type: "DataDeleting", Service: v.Service, Daemon: v.Daemon, Host: v.Host, Message: v.Path})
	d.services = []string{v.Service}
	return d.confirm("this would delete the data of %s in %s", v.Daemon, v.Key())
}

// folderOf is HOST:FOLDER, which tells a volume from those of other daemons that had the same name.
func folderOf(v spec.Volume) string { return v.Host + ":" + path.Base(v.Path) }

func foldersOf(volumes []spec.Volume) string { return strings.Join(list(volumes, folderOf), ", ") }

func volumesNamed(state store.State, name string) []spec.Volume {
	return state.Volumes.Where(func(v spec.Volume) bool { return v.Daemon == name || folderOf(v) == name })
}
