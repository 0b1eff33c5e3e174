package api

import (
	"context"
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/scheduler"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/status"
	"github.com/orchd/orchd/internal/store"
)

// ChangeParams are taken by every write that may change daemons.
type ChangeParams struct {
	WriteParams
	DryRun         bool `query:"dry_run" doc:"Return the plan and change nothing."`
	Yes            bool `query:"yes" doc:"Go ahead where the answer would be 428."`
	AcceptDowntime bool `query:"accept_downtime" doc:"Stop daemons without asking the gate."`
}

// WriteParams are taken by every write.
type WriteParams struct {
	IdempotencyKey string `header:"Idempotency-Key" maxLength:"200" doc:"A write that is sent again with the same key is applied once."`
}

// draft is a write in the making.
type draft struct {
	*store.State
	facts status.Facts
	// before is the plan without the write.
	before scheduler.Plan
	actor  string
	now    time.Time

	// An edit sets these: what it is about, any service that it names, and whether it asks for fewer daemons in so many words.
	subject  string
	service  string
	explicit bool
}

// record notes who did something.
func (d *draft) record(e store.Event) {
	e.Message += ", by " + d.actor
	d.Record(d.now, e)
}

// replayed returns the answer to a write that has been applied already. A
// handler asks before any check that the write itself would now make fail.
func replayed(ctx context.Context, state store.State) (apiv1.Change, bool) {
	receipt, done := state.Receipts.Get(callOf(ctx).request)
	return apiv1.Change{Changed: true, Subject: receipt.Subject, Services: notNil(receipt.Services), Plan: newPlan()}, done
}

// change runs edit on the latest state, plans the result, and commits it unless this is a dry run.
func (a *API) change(ctx context.Context, params ChangeParams, edit func(*draft) error) (out apiv1.Change, err error) {
	c := callOf(ctx)
	view, err := c.fleet.View(ctx)
	if err != nil {
		return out, err
	}
	apply := func(state *store.State) (err error) {
		var done bool
		if out, done = replayed(ctx, *state); done {
			return nil
		}
		d := &draft{State: state, facts: view.Facts, before: scheduler.Schedule(view.Input(*state)), actor: c.actor, now: time.Now()}
		if out, err = d.run(params, edit); err == nil && out.Changed && c.request != "" {
			state.Remember(store.Receipt{Request: c.request, Subject: out.Subject, Services: out.Services})
		}
		return err
	}
	if params.DryRun {
		state := a.cfg.Store.State()
		err = apply(&state)
	} else {
		err = a.cfg.Store.Update(ctx, apply)
	}
	return out, err
}

func (d *draft) run(params ChangeParams, edit func(*draft) error) (apiv1.Change, error) {
	base := *d.State
	if err := edit(d); err != nil {
		return apiv1.Change{}, err
	}
	after := scheduler.Schedule(d.facts.Input(*d.State))
	touched := []string{}
	for _, plan := range after.Services {
		before := d.before.For(plan.Service)
		if plan.Service != d.service && plan.Pending == before.Pending && reflect.DeepEqual(plan.Steps, before.Steps) {
			continue
		}
		touched = append(touched, plan.Service)
		if fewer := len(before.Daemons) - len(plan.Daemons); fewer > 0 && !d.explicit && !params.Yes && !params.DryRun {
			return apiv1.Change{}, needsYes("this would leave %s with %d of its %d daemons", plan.Service, len(plan.Daemons), len(before.Daemons))
		}
	}
	out := apiv1.Change{Subject: d.subject, Services: touched}
	out.Plan = renderPlan(base, *d.State, after, func(service string) bool { return params.DryRun || slices.Contains(touched, service) })
	if params.AcceptDowntime {
		for _, service := range touched {
			d.skipGate(after.For(service))
		}
	}
	out.Changed = d.Differs(base)
	return out, nil
}

// skipGate carries out the plan's removals at once, but for those whose successor is not there to take over.
func (d *draft) skipGate(plan scheduler.ServicePlan) {
	for _, step := range plan.Steps {
		if step.Action != scheduler.Remove {
			continue
		}
		if next := step.Successor; next == nil || next.ID != 0 && (step.Exclusive() || d.facts.Daemons[next.ID].State == spec.DaemonRunning) {
			d.record(store.DaemonEvent(step.Daemon, "DowntimeAccepted", "the gate was skipped"))
			d.Dismiss(d.now, step.Daemon, step.Reason)
		}
	}
}

func needsYes(format string, args ...any) error {
	return huma.NewError(http.StatusPreconditionRequired, fmt.Sprintf(format, args...))
}

// write commits an edit that concerns no daemon, once, and returns the subject that the edit named.
func (a *API) write(ctx context.Context, edit func(*draft) error) (subject string, err error) {
	c := callOf(ctx)
	err = a.cfg.Store.Update(ctx, func(state *store.State) error {
		if out, done := replayed(ctx, *state); done {
			subject = out.Subject
			return nil
		}
		base, d := *state, &draft{State: state, actor: c.actor, now: time.Now()}
		if err := edit(d); err != nil {
			return err
		}
		if subject = d.subject; c.request != "" && state.Differs(base) {
			state.Remember(store.Receipt{Request: c.request, Subject: subject})
		}
		return nil
	})
	return subject, err
}
