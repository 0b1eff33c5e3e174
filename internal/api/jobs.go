package api

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/control"
	"github.com/orchd/orchd/internal/mask"
	"github.com/orchd/orchd/internal/parallel"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/status"
	"github.com/orchd/orchd/internal/store"
)

type runQuery struct {
	NameParam
	Run int `query:"run" minimum:"0" doc:"Its number; by default, the newest."`
}

type cancelInput struct {
	NamedChange
	Fenced bool `query:"host_is_fenced" doc:"The operator has made sure that nothing runs on its hosts that do not answer."`
}

func (a *API) routeJobs() {
	const one = "/v1/jobs/{name}"
	route(a, http.MethodGet, "/v1/jobs", "list-jobs", "List the jobs", a.listJobs)
	route(a, http.MethodGet, one, "get-job", "Show a job and its kept runs", getJob)
	route(a, http.MethodGet, one+"/logs", "get-job-logs", "Read what the daemons of a run have printed", a.getJobLogs)
	routeNamed(a, http.MethodPost, one+"/run", "run-job", "Begin a run; the subject is NAME/RUN", (*control.Control).RunJob)
	routeChange(a, http.MethodPost, one+"/cancel", "cancel-job", "Stop the active run; the subject is NAME/RUN", cancelJob)
}

func cancelJob(ctx context.Context, c call, in *cancelInput) (control.Result, error) {
	return c.control.CancelJob(ctx, c.caller, in.options(), in.Name, in.Fenced)
}

func (a *API) listJobs(context.Context, call, *struct{}) ([]apiv1.Job, error) {
	return list(control.Jobs(a.cfg.Store.State(), time.Now()), renderJob), nil
}

func getJob(ctx context.Context, c call, in *NameParam) (apiv1.JobDetail, error) {
	view, err := c.fleet.View(ctx)
	if err != nil {
		return apiv1.JobDetail{}, err
	}
	job, err := control.FindJob(view.State, in.Name, time.Now())
	runs := list(job.Runs, func(run spec.Run) apiv1.RunDetail {
		return apiv1.RunDetail{Run: renderRun(run), Daemons: list(run.Parts, func(p spec.RunPart) apiv1.RunPart { return renderPart(view, p) })}
	})
	return apiv1.JobDetail{Job: renderJob(job), Runs: runs}, err
}

func renderJob(job control.Job) apiv1.Job {
	out := apiv1.Job{Name: job.Name, Schedule: job.Schedule, TimeZone: cmp.Or(job.TimeZone, "UTC"), Next: unlessZero(job.Next), Paused: job.Paused}
	if last, err := job.Run(0); err == nil {
		out.Last = new(renderRun(last))
	}
	if failure := job.Failure; failure.Run != 0 {
		out.Failure = fmt.Sprintf("run %d failed: %s", failure.Run, failure.Reason)
	}
	if history := job.History; !history.Missed.IsZero() {
		out.Missed = &apiv1.Missed{Time: history.Missed, Reason: history.WhyMissed}
	}
	return out
}

func unlessZero(t time.Time) *time.Time {
	if t.IsZero() {
		return nil
	}
	return &t
}

func renderRun(run spec.Run) apiv1.Run {
	out := apiv1.Run{
		Run: run.Number, State: run.State, Started: run.Started, Ended: unlessZero(run.Ended),
		Revision: run.Revision, Cause: run.Cause, Reason: run.Reason,
	}
	switch run.State {
	case spec.RunSucceeded:
		out.Exit = new(0)
	case spec.RunFailed:
		failure, _ := run.FirstFailure()
		out.Exit = failure.Exit
	}
	return out
}

func renderPart(view *status.View, p spec.RunPart) apiv1.RunPart {
	out := apiv1.RunPart{Daemon: p.Daemon, Host: p.Host, State: p.State, Attempts: p.Attempt, Exit: p.Exit, Reason: p.Reason}
	if host := view.Host(p.Host); p.State == spec.RunRunning && (host.State == status.HostOffline || host.State == status.HostError) {
		out.Stuck, out.Reason = true, "waiting for "+p.Host+": "+host.Reason
	}
	return out
}

// getJobLogs asks the hosts about the parts that have not ended.
func (a *API) getJobLogs(ctx context.Context, c call, in *runQuery) ([]apiv1.RunOutput, error) {
	state := a.cfg.Store.State()
	job, err := control.FindJob(state, in.Name, time.Now())
	if err != nil {
		return nil, err
	}
	run, err := job.Run(in.Run)
	if err != nil {
		return nil, err
	}
	outputs := make([]apiv1.RunOutput, len(run.Parts))
	errs := make([]error, len(run.Parts))
	parallel.For(len(run.Parts), func(i int) {
		part := run.Parts[i]
		lines, err := outputOf(ctx, c, state, part)
		outputs[i], errs[i] = apiv1.RunOutput{Daemon: part.Daemon, Host: part.Host, Lines: notNil(lines)}, err
	})
	return outputs, cmp.Or(errs...)
}

func outputOf(ctx context.Context, c call, state store.State, part spec.RunPart) ([]string, error) {
	d, assigned := state.Daemons.Get(part.ID.Key())
	isLive := assigned && part.State == spec.RunRunning && part.Begun
	mayRead := c.role.Includes(store.RoleOperator) || !mask.HasPrivate(part.Output)
	if !mayRead || isLive && !mayReadOutput(c.role, state, d) {
		return nil, errOutputIsPrivate(part.Daemon)
	}
	if !isLive {
		return mask.Unmarked(part.Output), nil
	}
	lines, err := c.fleet.AttemptOutput(ctx, d)
	if err != nil {
		return nil, huma.Error502BadGateway(d.Host + ": " + err.Error())
	}
	return lines, nil
}
