package api

import (
	"context"
	"net/http"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/control"
	"github.com/orchd/orchd/internal/spec"
)

type rollbackInput struct {
	NamedChange
	To int `query:"to" minimum:"0" doc:"The revision; by default, the last good one before the current."`
}

type rolloutsInput struct {
	Service string `query:"service" doc:"Only those of this service."`
}

func (a *API) routeRollouts() {
	const (
		one          = "/v1/services/{name}"
		pauseService = "Have a service's changes wait, or go on"
		pauseFleet   = "Have all changes wait, or go on"
	)
	route(a, http.MethodGet, "/v1/rollouts", "list-rollouts", "List the kept rollouts, by service and oldest first", a.listRollouts)
	route(a, http.MethodGet, one+"/revisions", "list-revisions", "List a service's kept revisions, oldest first", a.listRevisions)
	routeChange(a, http.MethodPost, one+"/rollback", "roll-back", "Go back to an earlier revision", rollBack)
	routeNamed(a, http.MethodPost, one+"/promote", "promote", "Let a revision go beyond its canaries", (*control.Control).Promote)
	routeNamed(a, http.MethodPost, one+"/restart", "restart-service", "Restart a service's daemons in turn", (*control.Control).RestartService)
	routeNamed(a, http.MethodPost, one+"/stop", "stop-service", "Stop all of a service's daemons, and keep their places", (*control.Control).StopService)
	routeNamed(a, http.MethodPost, one+"/start", "start-service", "Start them again", (*control.Control).StartService)
	routeNamed(a, http.MethodPost, one+"/rebalance", "rebalance", "Make the fewest moves that give the best balance", (*control.Control).Rebalance)
	routeNamed(a, http.MethodPost, one+"/pause", "pause-service", pauseService, (*control.Control).PauseService)
	routeNamed(a, http.MethodPost, one+"/resume", "resume-service", pauseService, (*control.Control).ResumeService)
	routeChange(a, http.MethodPost, "/v1/pause", "pause", pauseFleet, pause)
	routeChange(a, http.MethodPost, "/v1/resume", "resume", pauseFleet, resume)
}

func (a *API) listRollouts(_ context.Context, _ call, in *rolloutsInput) ([]apiv1.Rollout, error) {
	rollouts, err := control.Rollouts(a.cfg.Store.State(), in.Service)
	return list(rollouts, renderRollout), err
}

func renderRollout(r spec.Rollout) apiv1.Rollout {
	return apiv1.Rollout{
		Service:  r.Service,
		Number:   r.Number,
		Kind:     r.Kind(),
		From:     r.From,
		Revision: r.Revision,
		State:    string(r.State),
		Reason:   r.Reason,
		Started:  r.Started,
		Ended:    r.Ended,
	}
}

func (a *API) listRevisions(_ context.Context, _ call, in *NameParam) ([]apiv1.Revision, error) {
	history, err := control.History(a.cfg.Store.State(), in.Name)
	return list(history, renderRevision), err
}

func renderRevision(r control.Revision) apiv1.Revision {
	return apiv1.Revision{
		Revision: r.Number,
		Current:  r.Current,
		Daemons:  r.Daemons,
		Created:  r.Created,
		By:       r.By,
		Good:     !r.Good.IsZero(),
		Failure:  r.Failure,
		Diff:     notNil(r.Diff),
	}
}

func rollBack(ctx context.Context, c call, in *rollbackInput) (control.Result, error) {
	return c.control.RollBack(ctx, c.caller, in.options(), in.Name, in.To)
}

func pause(ctx context.Context, c call, in *ChangeParams) (control.Result, error) {
	return c.control.Pause(ctx, c.caller, in.options())
}

func resume(ctx context.Context, c call, in *ChangeParams) (control.Result, error) {
	return c.control.Resume(ctx, c.caller, in.options())
}
