package api

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/control"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/store"
)

// OperationParam is the ID in a route's path.
type OperationParam struct {
	ID int `path:"id"`
}

// OperationChange is a write about the operation in its path.
type OperationChange struct {
	OperationParam
	ChangeParams
}

type rebootInput struct {
	ChangeParams
	Body apiv1.Reboot
}

type upgradeInput struct {
	ChangeParams
	Body apiv1.Upgrade
}

type resumeInput struct {
	OperationChange
	Body *apiv1.Resume
}

type outputQuery struct {
	OperationParam
	Host string `query:"host" doc:"Ask this host for up to 10,000 lines. Without it, the answer has the last few of each."`
}

func (a *API) routeOperations() {
	const one = "/v1/operations/{id}"
	route(a, http.MethodPost, "/v1/operations/reboot", "reboot-hosts", "Begin a rolling reboot", reboot)
	route(a, http.MethodPost, "/v1/operations/upgrade", "upgrade-cluster", "Begin the upgrade of a driver's cluster", upgrade)
	route(a, http.MethodGet, "/v1/operations", "list-operations", "List the operations, oldest first", a.listOperations)
	route(a, http.MethodGet, one, "get-operation", "Show an operation and its tasks", a.getOperation)
	route(a, http.MethodGet, one+"/logs", "get-operation-logs", "Read what its command has printed; only for operators", getOperationLogs)
	routeChange(a, http.MethodPost, one+"/pause", "pause-operation", "Have it begin no more tasks",
		func(ctx context.Context, c call, in *OperationChange) (control.Result, error) {
			return c.control.PauseOperation(ctx, c.caller, in.options(), in.ID)
		})
	routeChange(a, http.MethodPost, one+"/cancel", "cancel-operation", "End it, and put the hosts that it is at work on back in service",
		func(ctx context.Context, c call, in *OperationChange) (control.Result, error) {
			return c.control.CancelOperation(ctx, c.caller, in.options(), in.ID)
		})
	routeChange(a, http.MethodPost, one+"/resume", "resume-operation", "Let it go on, and try what has failed again", resumeOperation)
}

func parseOperation(in apiv1.OperationRequest) control.OperationRequest {
	return control.OperationRequest{
		Command: in.Command, Script: in.Script, Parallel: in.Parallel, RunTimeout: time.Duration(in.RunTimeout), BootTimeout: time.Duration(in.BootTimeout),
	}
}

func reboot(ctx context.Context, c call, in *rebootInput) (apiv1.OperationPlan, error) {
	started, err := c.control.Reboot(ctx, c.caller, in.options(), control.RebootRequest{
		OperationRequest: parseOperation(in.Body.OperationRequest), HostSelection: control.HostSelection(in.Body.HostSelection),
		IfRequired: in.Body.IfRequired, Window: in.Body.Window,
	})
	return renderStarted(started), err
}

func upgrade(ctx context.Context, c call, in *upgradeInput) (apiv1.OperationPlan, error) {
	started, err := c.control.Upgrade(ctx, c.caller, in.options(), control.UpgradeRequest{
		OperationRequest: parseOperation(in.Body.OperationRequest), Driver: in.Body.Driver, Version: in.Body.Version,
	})
	return renderStarted(started), err
}

func resumeOperation(ctx context.Context, c call, in *resumeInput) (control.Result, error) {
	body := cmp.Or(in.Body, new(apiv1.Resume))
	return c.control.ResumeOperation(ctx, c.caller, in.options(), control.ResumeRequest{ID: in.ID, Skip: body.Skip, RunAgain: body.RunAgain})
}

func renderStarted(started control.Started) apiv1.OperationPlan {
	renderBlocker := func(b control.Blocker) apiv1.Blocker {
		return apiv1.Blocker{Wave: b.Wave, Reason: b.Reason, Lasting: b.Lasting}
	}
	return apiv1.OperationPlan{ID: started.ID, Waves: list(started.Waves, renderWave), Blockers: list(started.Blockers, renderBlocker), Warnings: notNil(started.Warnings)}
}

func renderWave(tasks []spec.Task) apiv1.Wave {
	wave := apiv1.Wave{Group: tasks[0].Group, Action: tasks[0].Action, Subjects: list(tasks, spec.Task.Subject)}
	for _, task := range tasks {
		wave.Server = cmp.Or(wave.Server, task.Server)
	}
	return wave
}

func (a *API) listOperations(context.Context, call, *struct{}) ([]apiv1.Operation, error) {
	state := a.cfg.Store.State()
	return renderOperations(state, slices.Collect(state.Operations.All())), nil
}

func renderOperations(state store.State, operations []spec.Operation) []apiv1.Operation {
	return list(operations, func(op spec.Operation) apiv1.Operation { return renderOperation(op, state.TasksOf(op)) })
}

func renderOperation(op spec.Operation, tasks []spec.Task) apiv1.Operation {
	out := apiv1.Operation{
		ID: op.ID, Kind: op.Kind(), State: op.State, Reason: op.Reason, Total: len(tasks), Active: []string{},
		Blocked: op.Blocked(time.Now()), Opens: unlessZero(op.Opens), By: op.By, Started: op.Started, Ended: unlessZero(op.Ended),
	}
	for _, task := range tasks {
		if task.Ended() {
			out.Done++
		}
		if task.UnderWay() {
			out.Active = append(out.Active, task.Subject())
		}
	}
	return out
}

func (a *API) getOperation(_ context.Context, _ call, in *OperationParam) (apiv1.OperationDetail, error) {
	state := a.cfg.Store.State()
	op, err := control.FindOperation(state, in.ID)
	tasks := state.TasksOf(op)
	return apiv1.OperationDetail{
		Operation: renderOperation(op, tasks), Tasks: list(tasks, renderTask),
		Command: op.Command, IfRequired: op.IfRequired, Window: op.Window, Version: op.Version, Ungated: notNil(op.Ungated),
	}, err
}

func renderTask(task spec.Task) apiv1.Task {
	out := apiv1.Task{
		Subject: task.Subject(), Action: task.Action, Group: task.Group, Host: task.Host, Wave: task.Wave,
		State: string(task.Stage), Reason: task.Reason, Exit: task.Run.Exit, Rebooted: task.Rebooted,
	}
	if task.Failed {
		out.State = apiv1.TaskFailed
	}
	return out
}

func getOperationLogs(ctx context.Context, c call, in *outputQuery) ([]apiv1.CommandOutput, error) {
	if !c.role.Includes(store.RoleOperator) {
		return nil, huma.Error403Forbidden("a command that runs as root may print anything, so its output needs role operator")
	}
	outputs, err := c.control.OperationOutput(ctx, in.ID, in.Host)
	return list(outputs, func(o control.CommandOutput) apiv1.CommandOutput {
		return apiv1.CommandOutput{Host: o.Host, Lines: notNil(o.Lines), Warning: o.Warning}
	}), err
}
