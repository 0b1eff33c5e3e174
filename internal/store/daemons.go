package store

import (
	"slices"
	"time"

	"github.com/orchd/orchd/internal/lifecycle"
	"github.com/orchd/orchd/internal/spec"
)

// Assign gives a daemon its ID and records it. It takes over any data that waits for its ordinal.
func (s *State) Assign(now time.Time, d spec.Daemon, reason string) spec.Daemon {
	s.Counters.Daemon++
	d.ID = s.Counters.Daemon
	folder := s.VolumeOf(d).Key()
	if waiting, found := s.Volumes.Get(folder); found {
		d.Data = waiting.Data
		s.Volumes.Delete(folder)
	}
	svc, _ := s.Services.Get(d.Service)
	d.Stopped = svc.Stopped
	if slices.Contains(svc.GivenFolders, folder) {
		d.Data = spec.DataMade
		svc.GivenFolders = slices.DeleteFunc(slices.Clone(svc.GivenFolders), func(given string) bool { return given == folder })
		s.Services.Put(svc)
	}
	s.Daemons.Put(d)
	s.Record(now, DaemonEvent(d, "DaemonAssigned", reason))
	return d
}

// VolumeOf describes the daemon's data as it stands until the daemon is gone.
func (s State) VolumeOf(d spec.Daemon) spec.Volume {
	svc, _ := s.Services.Get(d.Service)
	host, _ := s.Hosts.Get(d.Host)
	return spec.Volume{
		ID: d.ID, Daemon: d.Name, Service: d.Service, Ordinal: d.Ordinal, Host: d.Host,
		Path: svc.Traits().DataPath(d, host), Base: svc.Traits().DataDir, Fate: d.Fate, Bootstrap: d.Bootstrap, Data: d.Data,
	}
}

// HistoryOf returns that of the daemon's data folder. In a state of format 1, each member has the folder that bears its name.
func (s State) HistoryOf(d spec.Daemon) spec.DataHistory {
	if s.Format() > 1 {
		return d.Data
	}
	if svc, _ := s.Services.Get(d.Service); svc.Traits().KeepsData() && d.Introduced() {
		return spec.DataMade
	}
	return spec.DataUnclaimed
}

// Dismiss commits a daemon to removal. The caller has asked the gate, or may skip it.
func (s *State) Dismiss(now time.Time, d spec.Daemon, how lifecycle.Removal) {
	svc, _ := s.Services.Get(d.Service)
	s.Daemons.Put(lifecycle.Dismissed(d, svc, how))
	s.Record(now, DaemonEvent(d, "DaemonRemoving", how.Reason))
}

// Forget deletes the assignment of a daemon that is gone, and notes the data that it leaves.
func (s *State) Forget(now time.Time, d spec.Daemon) {
	v, message := s.VolumeOf(d), "nothing is left of it"
	if d.Fate == spec.SetAside {
		v.Path = v.Aside()
	}
	if d.Fate != "" && (d.Fate != spec.Purge || d.Abandoned) {
		s.Volumes.Put(v)
		message = "its data is kept in " + v.Path
	}
	if d.Abandoned {
		message = "it is given up, and will be stopped when its host answers"
	}
	s.Daemons.Delete(d.Key())
	s.Record(now, DaemonEvent(d, "DaemonRemoved", message))
}

// Reloads reports whether the daemon would get its service's revision by a reload. Format 1 cannot record that.
func (s State) Reloads(d spec.Daemon) bool {
	svc, _ := s.Services.Get(d.Service)
	_, kept := s.Revision(d.Service, d.Revision)
	return s.Format() > 1 && kept && lifecycle.MayReload(d, svc) && s.ServiceOf(d).ReloadsTo(svc)
}

// Restart commits a daemon to a restart, or if that will do, to a reload, as its service's current revision. The caller has asked the gate.
func (s *State) Restart(now time.Time, d spec.Daemon, reason string) {
	svc, _ := s.Services.Get(d.Service)
	if s.Reloads(d) {
		s.Daemons.Put(lifecycle.Reloaded(d, svc))
		s.Record(now, DaemonEvent(d, "DaemonReloading", reason))
		return
	}
	s.RestartAs(now, d, svc.Revision, reason)
}

// RestartAs commits a daemon to a restart as a revision, which may be the one that it has. The caller has asked the gate.
func (s *State) RestartAs(now time.Time, d spec.Daemon, revision int, reason string) {
	svc, _ := s.Services.Get(d.Service)
	svc.Revision = revision
	d = lifecycle.Updated(d, svc)
	s.Daemons.Put(d)
	if d.Restarting() {
		s.Record(now, DaemonEvent(d, "DaemonRestarting", reason))
	}
}

// RestartOutage has the host's outage, if it has one, count from now on.
func (s *State) RestartOutage(host string, now time.Time) {
	if outage, down := s.Outages.Get(host); down {
		outage.Since = now
		s.Outages.Put(outage)
	}
}

// ForgetHost deletes a host and what is known of the data on it. The ordinals of daemons that may still run there stay taken.
func (s *State) ForgetHost(name string) {
	s.Hosts.Delete(name)
	s.Outages.Delete(name)
	s.Orphans.Delete(name)
	s.forgetRunsOn(name)
	for _, v := range s.VolumesOn(name) {
		if v.Fate != spec.Fenced && v.Fate != spec.Released {
			s.Volumes.Delete(v.Key())
		}
	}
}
