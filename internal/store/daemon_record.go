package store

import (
	"fmt"

	"github.com/orchd/orchd/internal/spec"
)

// daemonRecord is an assignment as it is stored. Format 1 fixed the four fields that spell its stage.
type daemonRecord struct {
	spec.Daemon
	// Phase is "assigned", "deployed" or "removing".
	Phase string `json:"phase"`
	// Member is the stage of a daemon that has yet to join.
	Member     spec.Stage `json:"member,omitempty"`
	Restarting bool       `json:"restarting,omitempty"`
	Leaving    bool       `json:"leaving,omitempty"`
}

const (
	phaseAssigned = "assigned"
	phaseDeployed = "deployed"
	phaseRemoving = "removing"
)

func recordOf(d spec.Daemon) daemonRecord {
	r := daemonRecord{Daemon: d, Restarting: d.Restarting(), Leaving: d.Stage == spec.StageLeaving}
	if !d.Joined() {
		r.Member = d.Reached()
	}
	switch {
	case d.Stage == spec.StageRemoving:
		r.Phase = phaseRemoving
	case d.Deployed():
		r.Phase = phaseDeployed
	default:
		r.Phase = phaseAssigned
	}
	return r
}

// check refuses a spelling that this release does not know, so that it is never taken for another stage.
func (r daemonRecord) check() error {
	switch r.Phase {
	case phaseAssigned, phaseDeployed, phaseRemoving:
	default:
		return fmt.Errorf("daemon %s has the unknown phase %q", r.Name, r.Phase)
	}
	switch r.Member {
	case "", spec.StagePlanned, spec.StagePreparing, spec.StageJoining:
		return nil
	}
	return fmt.Errorf("daemon %s has the unknown membership %q", r.Name, r.Member)
}

func (r daemonRecord) daemon() spec.Daemon {
	d := r.Daemon
	switch {
	case r.Phase == phaseRemoving:
		d.Stage, d.Before = spec.StageRemoving, r.reached()
	case r.Leaving:
		d.Stage, d.Before = spec.StageLeaving, r.reached()
	default:
		d.Stage, d.Before = r.reached(), ""
	}
	return d
}

// reached is as spec.Daemon.Reached. Whether a daemon that is being deleted was ever ready is not stored, and nothing asks.
func (r daemonRecord) reached() spec.Stage {
	switch {
	case r.Member != "":
		return r.Member
	case r.Phase == phaseAssigned && r.Restarting:
		return spec.StageRetrying
	case r.Phase == phaseAssigned:
		return spec.StageStarting
	case r.Restarting:
		return spec.StageRestarting
	}
	return spec.StageDeployed
}

// convert returns the same change for rows of another type.
func convert[From, To Row](d delta[From], row func(From) To) delta[To] {
	converted := delta[To]{Delete: d.Delete}
	for _, put := range d.Put {
		converted.Put = append(converted.Put, row(put))
	}
	return converted
}
