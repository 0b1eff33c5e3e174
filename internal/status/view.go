// Package status joins the stored state with what the leader has observed, and
// works out from the two what state each service is in. It does no I/O.
package status

import (
	"github.com/orchd/orchd/internal/scheduler"
	"github.com/orchd/orchd/internal/services"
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
}

// Facts are the observations, which live in the leader's memory only.
type Facts struct {
	Hosts   map[string]Host
	Daemons map[spec.DaemonID]Daemon
	// Refusals has the gate's last answer for each service that it holds up.
	Refusals map[string]string
	Traits   map[string]services.Traits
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
	// Unchecked daemons have not been looked at by this leader yet.
	Unchecked bool
	Health    services.Health
	// HealthKnown is false when its driver could not say, or has not since it was started.
	HealthKnown bool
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
	return v
}

// Input is the scheduler's view of any state, stored or hypothetical.
func (f Facts) Input(state store.State) scheduler.Input {
	var in scheduler.Input
	for h := range state.Hosts.All() {
		seen := f.Hosts[h.Name]
		host := scheduler.Host{Host: h, Lacks: seen.Lacks}
		switch seen.State {
		case HostOnline:
		case HostOffline:
			host.Unavailable = "unreachable"
		case HostError:
			host.Unavailable = "unusable, see orchctl host ls"
		default:
			host.Unavailable = "not observed yet"
		}
		in.Hosts = append(in.Hosts, host)
	}
	for svc := range state.Services.All() {
		traits := f.Traits[svc.Type]
		in.Services = append(in.Services, scheduler.Service{Service: svc, DefaultCount: traits.DefaultCount, Program: traits.Program})
	}
	for d := range state.Daemons.All() {
		seen := f.Daemons[d.ID]
		in.Daemons = append(in.Daemons, scheduler.Daemon{
			Daemon: d, Installed: seen.Installed, Healthy: seen.PID != 0 && seen.Health.Alive, Active: seen.Health.Active,
		})
	}
	return in
}
