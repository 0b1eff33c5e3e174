package status

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/lifecycle"
	"github.com/orchd/orchd/internal/scheduler"
	"github.com/orchd/orchd/internal/spec"
)

// down lists the members that count against max_unavailable. Of a move's two daemons, one that is ready will do.
// A stateless daemon that is lost does not count, since another takes its place.
func (v *View) down(svc spec.Service, members []spec.Daemon) (down []spec.Daemon) {
	served := map[int]bool{}
	for _, d := range members {
		served[d.Ordinal] = served[d.Ordinal] || v.Daemons[d.ID].State == spec.DaemonRunning && !d.StopDeferred
	}
	for _, d := range members {
		replaced := v.Daemons[d.ID].Lost && !svc.Traits().Stateful
		gone := d.Going() && (!svc.Traits().HasQuorum() || !v.Daemons[d.ID].Stopping)
		if !served[d.Ordinal] && d.Introduced() && !gone && !replaced {
			served[d.Ordinal], down = true, append(down, d)
		}
	}
	return down
}

func (v *View) whyDown(d spec.Daemon) string {
	return d.Name + " is not ready: " + v.Daemons[d.ID].Reason
}

func (v *View) rackOf(d spec.Daemon) inventory.RackID {
	host, _ := v.State.Hosts.Get(d.Host)
	return host.RackID()
}

// WhyNotStop says why a daemon that is not surplus may not stop now: for the
// budget, or because another rack is being worked on. One that is down may.
func (v *View) WhyNotStop(d spec.Daemon) string {
	svc, _ := v.State.Services.Get(d.Service)
	return v.whyNotStop(svc, v.down(svc, v.Services[d.Service].Members), d)
}

func (v *View) whyNotStop(svc spec.Service, down []spec.Daemon, d spec.Daemon) string {
	if v.Daemons[d.ID].State != spec.DaemonRunning {
		return ""
	}
	if len(down) >= svc.Update.Budget() {
		return fmt.Sprintf("max_unavailable is %d, and %s", svc.Update.Budget(), v.whyDown(down[0]))
	}
	for _, other := range down {
		if other.Restarting() && v.rackOf(other) != v.rackOf(d) {
			return fmt.Sprintf("racks go one at a time, and %s is restarting in %s", other.Name, v.rackOf(other).Name)
		}
	}
	return ""
}

// WhyNotWhilePaused refuses a stop that would wait for a resume, where the gate's answer has to hold at that moment.
func (v *View) WhyNotWhilePaused(d spec.Daemon) string {
	svc, _ := v.State.Services.Get(d.Service)
	paused := v.whyPaused(d.Service)
	if paused == "" || !v.MayServe(d) || !svc.Traits().HasQuorum() && svc.Traits().StopCheck == spec.NoStopCheck {
		return ""
	}
	return d.Name + " would stop at the resume, when it may be needed: " + paused
}

// WhyNotRemove keeps a ready member of a quorum while as many others are down as max_unavailable allows.
func (v *View) WhyNotRemove(svc spec.Service, members []spec.Daemon, d spec.Daemon) string {
	if why := v.WhyNotTurn(svc, members, d); why != "" || !svc.Traits().HasQuorum() {
		return why
	}
	return v.whyNotStop(svc, v.down(svc, members), d)
}

// The order of restarts.
const (
	// idle daemons serve nobody: they have no process, or have never been ready.
	idle = iota
	// unready ones may be serving behind a bad check, so they too go a few at a time.
	unready
	standby
	active
)

func (v *View) precedence(d spec.Daemon) int {
	switch seen := v.Daemons[d.ID]; {
	case seen.PID == 0 || d.NeverReady():
		return idle
	case seen.State != spec.DaemonRunning:
		return unready
	case seen.Health.Active:
		return active
	}
	return standby
}

// pickRestarts returns the restarts that may go to ok-to-stop now, and what the next one waits for.
func (v *View) pickRestarts(svc spec.Service, members []spec.Daemon, steps []scheduler.Step) (picked []scheduler.Step, why string) {
	down := v.down(svc, members)
	current := func(d spec.Daemon) bool { return d.Round == svc.Round && (d.Revision == svc.Revision || svc.Unmanaged) }
	var underway, failed []spec.Daemon
	for _, d := range down {
		if progress := v.Daemons[d.ID].Progress; current(d) && d.Starting() && progress == spec.Failed {
			failed = append(failed, d)
		} else if current(d) && d.Restarting() && (progress == spec.Working || !svc.Ungated) {
			underway = append(underway, d)
		}
	}
	if svc.Ungated {
		down, failed = slices.Clone(underway), nil
	}
	if i := slices.IndexFunc(members, func(d spec.Daemon) bool { return d.Going() && v.changing(d) }); i >= 0 && svc.Traits().LeavesInTurn() {
		return nil, "waiting for " + members[i].Name + " to leave"
	}
	slices.SortStableFunc(steps, func(a, b scheduler.Step) int {
		return cmp.Or(cmp.Compare(v.precedence(a.Daemon), v.precedence(b.Daemon)), v.rackOf(a.Daemon).Compare(v.rackOf(b.Daemon)))
	})
	for _, step := range steps {
		d, rank := step.Daemon, v.precedence(step.Daemon)
		switch {
		case !v.Workable(d.Host):
			why = d.Name + ": " + v.Daemons[d.ID].Reason
			continue
		case rank == idle && current(d):
			// It may be waiting for just the file that has changed.
		case len(failed) > 0 && !slices.Contains(failed, d):
			return picked, "the rollout has stopped at " + failed[0].Name
		case rank == idle:
		case rank == unready && len(underway) >= svc.Update.Budget(), rank == active && len(underway) > 0:
			return picked, fmt.Sprintf("%d to restart after %s", len(steps), underway[0].Name)
		default:
			if why := v.whyNotStop(svc, down, d); why != "" && len(picked) > 0 {
				return picked, fmt.Sprint(len(steps), " to restart")
			} else if why != "" {
				return picked, fmt.Sprintf("%d to restart; %s", len(steps), why)
			}
		}
		d = lifecycle.Fire(d, lifecycle.Restart)
		down = append(slices.DeleteFunc(down, func(other spec.Daemon) bool { return other.ID == d.ID }), d)
		picked, underway = append(picked, step), append(underway, d)
	}
	return picked, why
}

// Suspect returns a daemon that has died while it tries out a new revision. Being ready proves little of it.
func (v *View) Suspect(svc spec.Service, members []spec.Daemon) (spec.Daemon, bool) {
	for _, d := range members {
		if v.Daemons[d.ID].Shaky && !d.Going() && d.Revision == svc.Revision && svc.Good != 0 && svc.Good != svc.Revision {
			return d, true
		}
	}
	return spec.Daemon{}, false
}

// Unhealthy returns a daemon that has failed by its own doing on the service's revision.
func (v *View) Unhealthy(svc spec.Service) (spec.Daemon, bool) {
	for _, d := range v.Services[svc.Name()].Members {
		if v.Daemons[d.ID].Unhealthy && !d.Going() && d.Revision == svc.Revision {
			return d, true
		}
	}
	return spec.Daemon{}, false
}
