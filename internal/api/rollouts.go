package api

import (
	"context"
	"net/http"
	"slices"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/scheduler"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/spec/specfile"
	"github.com/orchd/orchd/internal/status"
	"github.com/orchd/orchd/internal/store"
)

type rollbackInput struct {
	NamedChange
	To int `query:"to" minimum:"0" doc:"The revision; by default, the last good one before the current."`
}

func (a *API) routeRollouts() {
	const one = "/v1/services/{name}"
	route(a, http.MethodGet, one+"/revisions", "list-revisions", "List a service's kept revisions, oldest first", a.listRevisions)
	route(a, http.MethodPost, one+"/rollback", "roll-back", "Go back to an earlier revision", a.rollBack)
	route(a, http.MethodPost, one+"/restart", "restart-service", "Restart a service's daemons in turn", a.restartService)
	route(a, http.MethodPost, one+"/rebalance", "rebalance", "Make the fewest moves that give the best balance", a.rebalance)
	for verb, paused := range map[string]bool{"pause": true, "resume": false} {
		route(a, http.MethodPost, one+"/"+verb, verb+"-service", "Have a service's changes wait, or go on",
			func(ctx context.Context, in *NamedChange) (apiv1.Change, error) {
				return a.pauseService(ctx, in, paused)
			})
		route(a, http.MethodPost, "/v1/"+verb, verb, "Have all changes wait, or go on",
			func(ctx context.Context, in *ChangeParams) (apiv1.Change, error) {
				return a.pauseFleet(ctx, *in, paused)
			})
	}
}

func (a *API) listRevisions(_ context.Context, in *NameParam) ([]apiv1.Revision, error) {
	state := a.cfg.Store.State()
	svc, err := findService(state, in.Name)
	running := map[int]int{}
	for _, d := range state.DaemonsOf(in.Name) {
		running[d.Revision]++
	}
	revisions, before := state.RevisionsOf(in.Name), ""
	return list(revisions, func(r spec.Revision) apiv1.Revision {
		out := apiv1.Revision{
			Revision: r.Number, Current: r.Number == svc.Revision, Daemons: running[r.Number],
			Created: r.Created, By: r.By, Good: !r.Good.IsZero(), Failure: r.Failure, Diff: []string{},
		}
		text := yamlOf(specfile.ForService(svc.Running(r)))
		if before != "" {
			out.Diff = diffLines(in.Name, before, text)
		}
		before = text
		return out
	}), err
}

// changeService runs an edit of a stored service, and has what had failed in it tried again.
func (a *API) changeService(ctx context.Context, in *NamedChange, edit func(*draft, spec.Service) error) (apiv1.Change, error) {
	out, err := a.change(ctx, in.ChangeParams, func(d *draft) error {
		svc, err := findService(*d.State, in.Name)
		if err == nil {
			svc, err = d.serviceOr(svc)
		}
		if err != nil {
			return err
		}
		d.subject = in.Name
		return edit(d, svc)
	})
	return out, retry(ctx, in.ChangeParams, out, err)
}

func (a *API) rollBack(ctx context.Context, in *rollbackInput) (apiv1.Change, error) {
	return a.changeService(ctx, &in.NamedChange, func(d *draft, svc spec.Service) error {
		var target spec.Revision
		for _, r := range d.RevisionsOf(in.Name) {
			if r.Number == in.To || in.To == 0 && r.Number != svc.Revision && r.Good.After(target.Good) {
				target = r
			}
		}
		switch {
		case target.Number == 0 && in.To != 0:
			return invalidf("%s has no revision %d to go back to; see orchctl service history %[1]s", in.Name, in.To)
		case target.Number == 0:
			return invalidf("%s has no other revision that was ever good; see orchctl service history %[1]s", in.Name)
		}
		if err := d.putSpec(svc.Running(target)); err != nil {
			return invalid(err)
		}
		return nil
	})
}

// restartService asks the gate about the first daemon, so that a restart which cannot begin is not left waiting.
func (a *API) restartService(ctx context.Context, in *NamedChange) (out apiv1.Change, err error) {
	view, err := callOf(ctx).fleet.View(ctx)
	if err != nil {
		return out, err
	}
	var first []spec.Daemon
	if summary := view.Services[in.Name]; summary.Ready > 0 && summary.Ready == len(summary.Members) {
		i := slices.IndexFunc(summary.Members, func(d spec.Daemon) bool { return !view.Daemons[d.ID].Health.Active })
		first = summary.Members[max(i, 0):][:1]
	}
	return a.gated(ctx, in.ChangeParams, first, whyNotStop, func() (apiv1.Change, error) {
		return a.changeService(ctx, in, func(d *draft, svc spec.Service) error {
			svc.Round++
			d.Services.Put(svc)
			d.record(store.Event{Type: "RestartRequested", Service: in.Name, Message: "every daemon"})
			return nil
		})
	})
}

func whyNotStop(view *status.View, daemons []spec.Daemon) string { return view.WhyNotStop(daemons[0]) }

func (a *API) rebalance(ctx context.Context, in *NamedChange) (out apiv1.Change, err error) {
	if err := refresh(ctx, spec.TypeOf(in.Name)); err != nil {
		return out, err
	}
	return a.changeService(ctx, in, func(d *draft, _ spec.Service) error {
		successors, err := scheduler.Rebalance(d.facts.Input(*d.State), in.Name)
		if err != nil {
			return invalid(err)
		}
		for _, successor := range successors {
			d.Assign(d.now, successor, successor.Why+", by "+d.actor)
		}
		return nil
	})
}
