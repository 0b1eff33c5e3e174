package operations

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/orchd/orchd/internal/control"
	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/parallel"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/spec/schedule"
	"github.com/orchd/orchd/internal/waves"
	"github.com/orchd/orchd/internal/words"
)

// goOn begins the next wave, or ends the operation. No task is under way.
func (t *turn) goOn(ctx context.Context) wait {
	pending := t.tasksWhere(func(task spec.Task) bool { return task.Stage == spec.TaskPending })
	if t.view.State.Cluster.Paused {
		return fleetIsPaused
	}
	if len(pending) == 0 {
		return t.finish(ctx)
	}
	front := waves.Front(pending)
	if w := t.awaitWindow(); w.reason != "" {
		return w
	}
	if w, wrote := t.reviewAll(ctx, front); wrote {
		return w
	}
	if last := t.lastBegun(); last.Wave > 0 && last.Group != front[0].Group {
		if w := t.awaitRecovery(ctx, t.visitedClusters()); w.reason != "" {
			return w
		}
	}
	return t.beginWave(ctx, front)
}

// finish waits for no cluster that has daemons in an operator's maintenance, since that cannot recover yet.
func (t *turn) finish(ctx context.Context) wait {
	var resting []string
	for _, h := range t.view.State.Hosts.Where(func(h inventory.Host) bool { return h.Status == inventory.Maintenance }) {
		resting = append(resting, waves.ClustersOn(t.view.State, h.Name)...)
	}
	awaited := slices.DeleteFunc(t.visitedClusters(), func(cluster string) bool { return slices.Contains(resting, cluster) })
	if w := t.awaitRecovery(ctx, awaited); w.reason != "" {
		return w
	}
	return t.end(ctx, spec.OperationSucceeded, t.sumUp())
}

func (t *turn) lastBegun() spec.Task {
	return slices.MaxFunc(t.tasks, func(a, b spec.Task) int { return cmp.Compare(a.Wave, b.Wave) })
}

// visitedClusters have daemons on the hosts that the operation has been to.
func (t *turn) visitedClusters() []string {
	return waves.Clusters(t.view.State, t.tasksWhere(func(task spec.Task) bool { return task.Wave > 0 }))
}

func (t *turn) awaitRecovery(ctx context.Context, clusters []string) wait {
	standing := t.Control.Recovery(ctx, clusters)
	return wait{reason: standing.Reason, heldUp: standing.Progress == spec.Blocked}
}

func (t *turn) awaitWindow() wait {
	if t.op.Window == "" {
		return wait{}
	}
	window, err := schedule.ParseWindow(t.op.Window)
	if err != nil || window.Contains(time.Now()) {
		return waitOn(err)
	}
	opens := window.Opens(time.Now())
	return wait{reason: "waiting for its window, which opens at " + opens.Format(schedule.OpensLayout), opens: opens.UTC()}
}

// reviewAll brings tasks up to date before any daemon is stopped for them, since the operation may be days old. It reports whether it has written any.
func (t *turn) reviewAll(ctx context.Context, front []spec.Task) (w wait, wrote bool) {
	servers := t.Control.ServersOf(ctx, front)
	next := make([]*spec.Task, len(front))
	parallel.For(len(front), func(i int) { next[i] = t.review(ctx, front[i], servers[front[i].Host]) })
	for i, task := range next {
		if task != nil {
			w, wrote = waitOn(t.save(ctx, front[i], *task)), true
		}
	}
	return w, wrote
}

// review ends a task that has nothing to do. It returns nil for one of which it has nothing new to say.
func (t *turn) review(ctx context.Context, task spec.Task, server string) *spec.Task {
	if why := t.whyGone(task); why != "" {
		return new(ended(task, spec.TaskSkipped, why))
	}
	if server != "" && server != task.Server {
		task.Server = server
		return &task
	}
	asksFirst := task.Action == spec.RebootHost && t.op.IfRequired && t.op.Script == nil && !task.Required
	if !asksFirst {
		return nil
	}
	switch boot, err := t.Fleet.Boot(ctx, task.Host, true); {
	case err != nil:
		return nil // it is asked again once it is in maintenance
	case boot.CannotSay != "":
		return new(failed(task, boot.CannotSay))
	case !boot.NeedsReboot:
		return new(ended(task, spec.TaskDone, notRequired))
	}
	task.Required = true
	return &task
}

const notRequired = "no reboot is required"

// whyGone is empty unless the task's host or daemon has been removed since the operation began.
func (t *turn) whyGone(task spec.Task) string {
	h, enrolled := t.view.State.Host(task.Host)
	switch {
	case task.Action == spec.DriverStep:
		return ""
	case !enrolled || h.Status == inventory.Offline:
		return "the host has been removed"
	case task.Action == spec.RebootHost && h.SSH.NoSudo:
		return "the host has --no-sudo now"
	case task.Action == spec.RestartDaemon && len(waves.DaemonsOf(t.view.State, task)) == 0:
		return "the daemon has been removed"
	}
	return ""
}

func ended(task spec.Task, as spec.TaskStage, reason string) spec.Task {
	task = task.At(as, time.Now())
	task.Reason = reason
	return task
}

// beginWave takes half as many each time that a driver or a host's own check refuses.
func (t *turn) beginWave(ctx context.Context, front []spec.Task) wait {
	proven := slices.ContainsFunc(t.tasks, func(task spec.Task) bool { return task.Stage == spec.TaskDone && task.Wave > 0 })
	// What another operation has down is a better reason than the gate's answer about it.
	if clash, found := waves.FindClash(t.view.State, t.op, front[:1]); found {
		return wait{reason: "waiting, since " + clash.String(), heldUp: clash.Other.State != spec.OperationRunning}
	}
	wave, why := waves.NewPlanner(t.view, t.op).Next(front, proven)
	if len(wave) == 0 {
		return heldUp("%s", why)
	}
	for _, task := range wave {
		if w, may := t.mayLoseServer(ctx, task); !may {
			return w
		}
	}
	for {
		err := t.Control.BeginWave(ctx, t.op, wave)
		if len(wave) == 1 || control.KindOf(err) != control.Conflict {
			return waitOn(err)
		}
		wave = wave[:len(wave)/2]
	}
}

// mayLoseServer reports whether the cluster can do without the server on the task's host. If that is this one, it hands over first.
func (t *turn) mayLoseServer(ctx context.Context, task spec.Task) (w wait, may bool) {
	if task.Server == "" {
		return wait{}, true
	}
	if why := control.WhyServerStays(t.Control.ProbeServers(ctx), task.Server); why != "" {
		return heldUp("%s: %s", task.Host, why), false
	}
	err := t.Control.HandOverBeforeReboot(ctx, t.op, task.Server)
	return waitOn(err), err == nil
}

// sumUp is the reason of an operation that has succeeded.
func (t *turn) sumUp() string {
	if t.op.Driver != "" {
		return "every daemon runs " + t.op.Version
	}
	rebooted := t.tasksWhere(func(task spec.Task) bool { return task.Rebooted })
	reason := fmt.Sprintf("rebooted %d of %s", len(rebooted), words.Count(len(t.tasks), "host"))
	reason += t.listing("skipped:", func(task spec.Task) bool { return task.Stage == spec.TaskSkipped })
	return reason + t.leftInMaintenance()
}
