package lifecycle

import "github.com/orchd/orchd/internal/spec"

// Removal says how a daemon goes.
type Removal struct {
	Reason    string
	Purge     bool
	SkipHooks bool
	// Last is set if no daemon is to survive. A stateful cluster is then stopped, not taken apart.
	Last bool
	// Replaced daemons never return to their data.
	Replaced bool
	// Abandoned is set if the daemon's host is not waited for.
	Abandoned bool
}

// Dismissed returns the daemon as committed to removal. The caller has asked the gate, or may skip it.
func Dismissed(d spec.Daemon, svc spec.Service, how Removal) spec.Daemon {
	traits := svc.Traits()
	leaves := leavesItsCluster(d, traits, how)
	if d.Introduced() && traits.KeepsData() {
		how.Purge = how.Purge || svc.Purge
		d.Fate = fateOfData(d, traits, how, leaves)
	}
	d.Abandoned = d.Abandoned || how.Abandoned
	d.HookError = ""
	if leaves && d.Stage != spec.StageRemoving && !how.SkipHooks && !svc.SkipHooks {
		return fire(d, Leave)
	}
	// Only a first member that was never ready may found the cluster when it returns to its data.
	d.Bootstrap = d.Bootstrap && !d.Deployed()
	return fire(d, Remove)
}

// leavesItsCluster reports whether the daemon's peers are to forget it, rather than wait for its return.
func leavesItsCluster(d spec.Daemon, traits spec.Traits, how Removal) bool {
	clusterStops := traits.Stateful && how.Last
	return traits.LeaveStep != "" && d.Introduced() && !clusterStops && d.Fate != spec.Retire
}

func fateOfData(d spec.Daemon, traits spec.Traits, how Removal, leaves bool) spec.Fate {
	switch {
	case how.Abandoned && traits.Stateful:
		return spec.Fenced
	case how.Purge || d.Fate == spec.Purge:
		return spec.Purge
	case !traits.Stateful:
		return spec.Leave
	case leaves || how.Replaced || !d.Joined() || d.Fate == spec.SetAside:
		return spec.SetAside
	}
	return spec.Retire
}

// Updated returns the daemon as committed to a restart with its service's current revision. The caller has asked the gate.
func Updated(d spec.Daemon, svc spec.Service) spec.Daemon {
	// A daemon that is reloading takes any revision on its host for its own, so only a new epoch restarts it.
	sameEpoch := onlyRevisionChanges(d, svc) && !d.Reloading
	if !svc.Unmanaged {
		d.Revision = svc.Revision
	}
	d.RestartRequest = svc.RestartRequest
	if sameEpoch {
		return fire(d, Restart)
	}
	return Restarted(d)
}

func onlyRevisionChanges(d spec.Daemon, svc spec.Service) bool {
	return d.Revision != svc.Revision && !svc.Unmanaged && d.RestartRequest == svc.RestartRequest && d.Found == 0
}

// MayReload reports whether the daemon owes no start or restart, so that a reload is enough for a revision which needs no more.
func MayReload(d spec.Daemon, svc spec.Service) bool {
	return onlyRevisionChanges(d, svc) && d.InRotation(false)
}

// Reloaded returns the daemon as committed to a reload with its service's current revision. The caller has asked the gate.
func Reloaded(d spec.Daemon, svc spec.Service) spec.Daemon {
	d.Revision = svc.Revision
	d = fire(d, Restart)
	d.Reloading = true
	return d
}

// Restarted returns the daemon as committed to a restart with the revision that it has. The caller has asked the gate.
func Restarted(d spec.Daemon) spec.Daemon {
	d.Epoch++
	d.Found = 0
	d.Reloading = false
	return fire(d, Restart)
}

// BackFromMaintenance returns the daemon as it is once its host's maintenance ends.
// One that was stopped counts as restarting until it is ready, so that the gate waits for it.
func BackFromMaintenance(d spec.Daemon) spec.Daemon {
	if d.StopDeferred || d.Stopped {
		d.StopDeferred = false
		return d
	}
	return backFromRest(d)
}

// Started returns a daemon that an operator has stopped as it is once one starts it again.
func Started(d spec.Daemon) spec.Daemon {
	d.Stopped = false
	return backFromRest(d)
}

func backFromRest(d spec.Daemon) spec.Daemon {
	if d.Reloading {
		return Restarted(d)
	}
	return fire(d, Restart)
}

// TakenOver returns a daemon that ran without orchd as committed to a restart under it. The caller has asked the gate.
func TakenOver(d spec.Daemon, traits spec.Traits) spec.Daemon {
	d.Stage = spec.StageRestarting
	if traits.KeepsData() {
		d.Data = spec.DataHeld
	}
	return d
}
