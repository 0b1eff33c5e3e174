// Package status joins the stored state with what the leader has observed, and
// works out from the two what state each service is in. It does no I/O.
package status

import (
	"slices"
	"time"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/scheduler"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/store"
)

// View is the fleet at one moment. It is never changed once it is published.
type View struct {
	// Seq differs between any two views.
	Seq   uint64
	State store.State
	Facts
	Plan     scheduler.Plan
	Services map[string]Service
	// Cost is how long the leader took to work it out.
	Cost time.Duration
}

// Facts are the observations, which live in the leader's memory only.
type Facts struct {
	Hosts   map[string]Host
	Daemons map[spec.DaemonID]Daemon
	// Refusals has the gate's last answer for each service that it holds up.
	Refusals map[string]string
	// Foreign has, by driver, the daemons that it last saw and orchd did not start.
	Foreign map[string]map[string]spec.Health
	// Setups has the built-in services for which their driver has yet to configure or dismantle something.
	Setups map[string]Setup
	// MostLost is set while more than half of the hosts are unreachable, and so no daemon counts as lost.
	MostLost bool
	// Leaderless facts come from no observation.
	Leaderless bool
}

// Setup is how far that has come.
type Setup struct {
	Progress spec.Progress
	Reason   string
}

// HostState says whether a host can be worked on.
type HostState string

// The host states.
const (
	HostUnknown HostState = "unknown"
	HostOnline  HostState = "online"
	HostOffline HostState = "offline"
	// HostError is for a host that answers but cannot be used, which is not host loss.
	HostError HostState = "error"
)

// Host is what was last seen of a host.
type Host struct {
	State  HostState
	Reason string
	Lacks  []string
	// Machine is as inventory.Checked has it.
	Machine string
	// Strays are this cluster's daemons that have no assignment and are kept. Leftovers have none either, and are removed.
	Strays    []store.Stray
	Leftovers []spec.Volume
	// TidyFailure is why the last attempt to remove a stray or to delete data failed.
	TidyFailure string
}

// Daemon is what was last seen of an assignment.
type Daemon struct {
	State    spec.DaemonState
	Progress spec.Progress
	Reason   string
	// Log is the end of a failed daemon's journal.
	Log       []string
	PID       int
	Installed bool
	// Present daemons have their folder on a host that can be worked on.
	Present bool
	// Midway daemons may be counted on by their peers, and have yet to start. Cancelling one could cost a quorum.
	Midway bool
	// Chore is what the loop has to do on its host, once nothing holds it up.
	Chore Chore
	// Shaky daemons have died, and have not stayed up for long since.
	Shaky bool
	// Unhealthy daemons have failed by their own doing: they are in a crash loop, or do not pass their check.
	Unhealthy bool
	// DataMissing members do not start, since their data is not in its folder.
	DataMissing bool
	// Stopping daemons have passed the gate, and still have their process.
	Stopping bool
	// Outdated daemons started with a secret, or an address or rack of their host, that has changed since.
	Outdated bool
	// Secrets names those that it is given, and StartSecrets those of which a new value restarts it.
	Secrets, StartSecrets []string
	// Stale and Lost are as for the scheduler.
	Stale bool
	Lost  bool
	// Unchecked daemons have not been looked at by this leader yet.
	Unchecked bool
	Health    spec.Health
	// HealthKnown is false when its driver could not say, or has not since it was started.
	HealthKnown bool
}

// Chore is work that follows from an assignment, and so is no step of the plan. Action is empty if there is none.
type Chore struct {
	Action scheduler.Action
	Why    string
}

// Refusal is the gate's reason for not letting a daemon stop.
type Refusal struct{ Reason string }

func (r *Refusal) Error() string { return r.Reason }

// NewView plans the state and sums up each service.
func NewView(state store.State, facts Facts) *View {
	v := &View{State: state, Facts: facts, Plan: scheduler.Schedule(facts.Input(state)), Services: map[string]Service{}}
	members := map[string][]spec.Daemon{}
	for d := range state.Daemons.All() {
		members[d.Service] = append(members[d.Service], d)
	}
	for svc := range state.Services.All() {
		v.Services[svc.Name()] = v.sumUp(svc, members[svc.Name()])
	}
	v.judgeWaits()
	return v
}

// Unobserved is a view of the stored state alone, in which every host and daemon is unknown for the reason given.
func Unobserved(state store.State, why string) *View {
	facts := Facts{Hosts: map[string]Host{}, Daemons: map[spec.DaemonID]Daemon{}, Leaderless: true}
	for h := range state.Hosts.All() {
		facts.Hosts[h.Name] = Host{State: HostUnknown, Reason: why}
	}
	for d := range state.Daemons.All() {
		facts.Daemons[d.ID] = Daemon{State: spec.DaemonUnknown, Progress: spec.Blocked, Reason: why, Installed: d.Deployed(), Unchecked: true}
	}
	v := NewView(state, facts)
	for name, s := range v.Services {
		s.Reason, s.Progress = why, spec.Blocked
		v.Services[name] = s
	}
	return v
}

// Input is the scheduler's view of any state, stored or hypothetical.
func (f Facts) Input(state store.State) scheduler.Input {
	in := scheduler.Input{
		Hosts: make([]scheduler.Host, 0, state.Hosts.Len()), Daemons: make([]scheduler.Daemon, 0, state.Daemons.Len()), Volumes: slices.Collect(state.Volumes.All()),
	}
	for h := range state.Hosts.All() {
		seen := f.Hosts[h.Name]
		host := scheduler.Host{Host: h, Lacks: seen.Lacks}
		switch seen.State {
		case HostOnline:
		case HostOffline:
			host.Unavailable = "unreachable"
		case HostError:
			host.Unavailable = "unusable"
		default:
			host.Unavailable = "not observed yet"
		}
		in.Hosts = append(in.Hosts, host)
		for _, stray := range seen.Strays {
			if _, adopted := state.Daemons.Get(stray.ID.Key()); !adopted {
				in.Volumes = append(in.Volumes, stray.Volume)
			}
		}
	}
	for svc := range state.Services.All() {
		in.Services = append(in.Services, scheduler.Service{Service: svc, Program: svc.Traits().Program, Exclusive: svc.Traits().Exclusive})
	}
	for d := range state.Daemons.All() {
		seen := f.Daemons[d.ID]
		in.Daemons = append(in.Daemons, scheduler.Daemon{
			Daemon: d, Installed: seen.Installed, Healthy: seen.PID != 0 && seen.Health.Alive, Active: seen.Health.Active,
			Stale: seen.Stale, Lost: seen.Lost,
		})
	}
	return in
}

// Workable reports whether daemons may be started on the host now.
func (v *View) Workable(host string) bool {
	h, _ := v.State.Hosts.Get(host)
	return v.Hosts[host].State == HostOnline && h.Status != inventory.Maintenance
}
