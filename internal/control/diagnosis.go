package control

import (
	"fmt"
	"slices"
	"time"

	"github.com/orchd/orchd/internal/pki"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/status"
	"github.com/orchd/orchd/internal/store"
	"github.com/orchd/orchd/internal/words"
)

// certificateNotice is how long before its end a login certificate is a problem.
const certificateNotice = 24 * time.Hour

// Problem is something that needs an operator.
type Problem struct {
	Subject, Message string
	// Since is zero if it is not known.
	Since time.Time
	// Next says what to run.
	Next string
	// Affected has the daemons of a host that cannot be worked on or is in maintenance, or those of a cluster that does not answer.
	Affected []Affected
}

// Affected is a daemon whose trouble is its host's or its cluster's.
type Affected struct {
	Daemon, Service string
	// Next says what to run if the host stays as it is. It may be empty.
	Next string
}

// Diagnosis is what is wrong with the cluster and its fleet.
type Diagnosis struct {
	// Problems has causes before their effects: those of the cluster, then of hosts, of operations, of stopped services, of storage and of the other services.
	Problems []Problem
	// Warnings need nobody now.
	Warnings []string
}

// diagnoser builds a Diagnosis of one view.
type diagnoser struct {
	Diagnosis
	view *status.View
	// explained has the daemons that are listed below a problem.
	explained map[spec.DaemonID]bool
	// told has the services whose trouble is a problem already.
	told map[string]bool
}

// Diagnose judges a view and the servers. It needs no leader.
func (c *Control) Diagnose(view *status.View, servers []Server) Diagnosis {
	dg := &diagnoser{view: view, explained: map[spec.DaemonID]bool{}, told: map[string]bool{}}
	dg.Warnings = slices.Clone(view.Warnings)
	for _, s := range servers {
		dg.checkServer(s, c.cfg.Store.SilentSince(s.Name))
	}
	if view.Leaderless {
		dg.add(Problem{
			Subject: "cluster",
			Message: "there is no leader, so nothing is observed, changed or repaired",
			Next:    "start a majority of the servers, or if they are lost for good, orchd recover",
		})
	}
	dg.checkRotation()
	dg.checkSSHKeys()
	dg.checkFleet()
	names := newHostNames(view.State.Hosts, view.Facts)
	for h := range view.State.Hosts.All() {
		dg.checkHost(h, names)
	}
	dg.checkOperations()
	dg.checkStoppedServices()
	dg.checkStorage()
	for svc := range view.State.Services.All() {
		dg.checkService(svc)
		dg.warnAboutService(svc)
	}
	return dg.Diagnosis
}

func (dg *diagnoser) add(p Problem) { dg.Problems = append(dg.Problems, p) }

func (dg *diagnoser) warnf(format string, args ...any) {
	dg.Warnings = append(dg.Warnings, fmt.Sprintf(format, args...))
}

// lastEvent is when something last happened, as far as the events go back.
func (dg *diagnoser) lastEvent(kind, service string) (last time.Time) {
	for e := range dg.view.State.Events.All() {
		if e.Type == kind && e.Service == service {
			last = e.Time
		}
	}
	return last
}

func (dg *diagnoser) checkServer(s Server, silentSince time.Time) {
	if !s.Healthy {
		dg.add(Problem{
			Subject: "server " + s.Name,
			Message: "it does not answer at " + s.Address + ", or has lost the leader",
			Since:   silentSince,
			Next:    "ssh " + s.Name + " systemctl status orchd",
		})
	}
	if s.Backups != nil {
		dg.checkBackups(s.Name, *s.Backups)
	}
	if s.Format != 0 && s.Format < store.Format {
		dg.warnf("server %s runs an earlier release, which keeps the cluster at format %d", s.Name, dg.view.State.Format())
	}
}

func (dg *diagnoser) checkSSHKeys() {
	for _, key := range dg.view.State.Cluster.SSHKeys {
		if ends := pki.ExpiryOf(key.Certificate); !ends.IsZero() && time.Until(ends) < certificateNotice {
			dg.add(Problem{
				Subject: "SSH key",
				Message: "the certificate of " + pki.Fingerprint(key.Public) + " is good until " + ends.Format(time.RFC3339),
				Next:    "orchctl ssh import FILE, with a new certificate",
			})
		}
	}
	if pending := dg.view.State.Rekeys.Len(); pending > 0 {
		dg.add(Problem{
			Subject: "SSH key",
			Message: words.Count(pending, "account") + " may still trust the old one",
			Since:   dg.lastEvent("SSHKeyRotating", ""),
			Next:    "orchctl ssh rotate, which lists them and tries again",
		})
	}
}

func (dg *diagnoser) checkFleet() {
	switch cluster := dg.view.State.Cluster; {
	case cluster.Restored:
		dg.add(Problem{
			Subject: "fleet",
			Message: "it is paused, since its state was restored or recovered",
			Since:   dg.lastEvent("ClusterRevived", ""),
			Next:    "orchctl resume --dry-run, and then orchctl resume",
		})
	case cluster.Paused:
		dg.add(Problem{
			Subject: "fleet",
			Message: "it is paused, so nothing is changed or repaired",
			Since:   dg.lastEvent("Paused", ""),
			Next:    "orchctl resume",
		})
	}
	if dg.view.MostLost {
		dg.add(Problem{
			Subject: "fleet",
			Message: "more than half of the hosts are unreachable, so nothing is replaced: the fault may be on the servers' side",
			Since:   dg.lastOutage(),
			Next:    "orchctl host ls",
		})
	}
}

func (dg *diagnoser) lastOutage() (since time.Time) {
	for outage := range dg.view.State.Outages.All() {
		if outage.Since.After(since) {
			since = outage.Since
		}
	}
	return since
}
