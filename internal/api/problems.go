package api

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/pki"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/status"
	"github.com/orchd/orchd/internal/words"
)

// certificateNotice is how long before its end a login certificate is a problem.
const certificateNotice = 24 * time.Hour

// problems lists what needs an operator, the widest first.
type problems struct {
	view        *status.View
	list        []apiv1.Problem
	names       *names
	silentSince func(server string) time.Time
}

func (p *problems) add(subject, message string, since time.Time, next string, args ...any) {
	p.list = append(p.list, apiv1.Problem{Subject: subject, Message: message, Since: since, Next: fmt.Sprintf(next, args...)})
}

// lastEvent is when something last happened, as far as the events go back.
func (p *problems) lastEvent(kind, service string) (last time.Time) {
	for e := range p.view.State.Events.All() {
		if e.Type == kind && e.Service == service {
			last = e.Time
		}
	}
	return last
}

func (p *problems) ofFleet(cluster apiv1.Cluster) {
	for _, server := range cluster.Servers {
		if !server.Healthy {
			p.add("server "+server.Name, "it does not answer at "+server.Address+", or has lost the leader", p.silentSince(server.Name), "ssh %s systemctl status orchd", server.Name)
		}
	}
	if p.view.Leaderless {
		p.add("cluster", "there is no leader, so nothing is observed, changed or repaired", time.Time{}, "start a majority of the servers, or if they are lost for good, orchd recover")
	}
	for _, key := range p.view.State.Cluster.SSHKeys {
		if ends := pki.ExpiryOf(key.Certificate); !ends.IsZero() && time.Until(ends) < certificateNotice {
			p.add("SSH key", "the certificate of "+pki.Fingerprint(key.Public)+" is good until "+ends.Format(time.RFC3339), time.Time{}, "orchctl ssh import FILE, with a new certificate")
		}
	}
	if n := p.view.State.Rekeys.Len(); n > 0 {
		p.add("SSH key", words.Count(n, "account")+" may still trust the old one", p.lastEvent("SSHKeyRotating", ""), "orchctl ssh rotate, which lists them and tries again")
	}
	if p.view.State.Cluster.Revived {
		p.add("fleet", "it is paused, since its state was restored or recovered", p.lastEvent("ClusterRevived", ""), "orchctl resume --dry-run, and then orchctl resume")
	} else if p.view.State.Cluster.Paused {
		p.add("fleet", "it is paused, so nothing is changed or repaired", p.lastEvent("Paused", ""), "orchctl resume")
	}
	if p.view.MostLost {
		var since time.Time
		for outage := range p.view.State.Outages.All() {
			if outage.Since.After(since) {
				since = outage.Since
			}
		}
		p.add("fleet", "more than half of the hosts are unreachable, so nothing is replaced: the fault may be on the servers' side", since, "orchctl host ls")
	}
}

func (p *problems) ofHost(h inventory.Host) {
	seen, subject := p.view.Hosts[h.Name], "host "+h.Name
	outage, _ := p.view.State.Outages.Get(h.Name)
	switch {
	case p.view.Leaderless:
	case seen.State == status.HostOffline && h.Status != inventory.Maintenance:
		p.add(subject, seen.Reason, outage.Since, "orchctl host rm --offline %s, if it is gone for good", h.Name)
	case seen.State != status.HostOnline && h.Status != inventory.Maintenance:
		p.add(subject, seen.Reason, outage.Since, "orchctl host add %s, which checks it again", h.Name)
	case seen.Machine != "" && p.names.byMachine[seen.Machine] != h.Name:
		p.add(subject, "it is the same machine as "+p.names.byMachine[seen.Machine], time.Time{}, "orchctl host drain %s, and then orchctl host rm %[1]s", h.Name)
	case seen.TidyFailure != "":
		p.add(subject, seen.TidyFailure, time.Time{}, "orchctl host show %s", h.Name)
	}
	for _, stray := range seen.Strays {
		p.add(subject, stray.Daemon+" is there with no assignment: it may hold data, or is newer than the state", time.Time{}, "orchctl daemon adopt %s, or orchctl daemon rm %[1]s", stray.Daemon)
	}
}

func (p *problems) ofService(svc apiv1.Service) {
	stored, _ := p.view.State.Services.Get(svc.Name)
	subject, members := "service "+svc.Name, p.view.Services[svc.Name].Members
	find := func(match func(spec.Daemon, status.Daemon) bool) (spec.Daemon, bool) {
		i := slices.IndexFunc(members, func(d spec.Daemon) bool { return match(d, p.view.Daemons[d.ID]) })
		if i < 0 {
			return spec.Daemon{}, false
		}
		return members[i], true
	}
	if stored.Paused {
		p.add(subject, svc.Reason, p.lastEvent("Paused", svc.Name), "orchctl service resume %s", svc.Name)
		return
	}
	p.ofStale(svc, members)
	if p.view.Leaderless || svc.Progress != spec.Blocked && svc.Progress != spec.Failed && svc.State != spec.ServiceDegraded && svc.State != spec.ServiceFailed {
		return
	}
	next := "orchctl service explain " + svc.Name
	if d, ok := find(func(d spec.Daemon, _ status.Daemon) bool { return d.HookError != "" }); ok {
		next = "mend the hook and apply again, or orchctl daemon rm " + d.Name + " --skip-hooks"
	} else if d, ok := find(func(_ spec.Daemon, seen status.Daemon) bool { return seen.DataMissing }); ok {
		next = fmt.Sprintf("bring the data back, or orchctl daemon replace %s, or orchctl daemon restart %[1]s --accept-data-loss", d.Name)
	} else if d, ok := find(func(_ spec.Daemon, seen status.Daemon) bool { return seen.State == spec.DaemonFailed }); ok {
		if next = "orchctl daemon logs " + d.Name; stored.Good != 0 && stored.Good != stored.Revision {
			next += ", or orchctl service rollback " + svc.Name
		}
	} else if d, ok := find(func(d spec.Daemon, _ status.Daemon) bool { return d.StopDeferred }); ok {
		next = fmt.Sprintf("leave %s running until %s has stopped, or orchctl host maintenance exit %[1]s", d.Host, d.Name)
	} else if d, ok := find(func(d spec.Daemon, _ status.Daemon) bool {
		return hostOf(p.view.State, d).Status == inventory.Maintenance
	}); ok {
		next = "orchctl host maintenance exit " + d.Host
	} else if d, ok := find(func(d spec.Daemon, _ status.Daemon) bool {
		return p.view.Hosts[d.Host].State == status.HostOffline && !d.Going()
	}); ok {
		next = cmp.Or(p.nextForLost(stored, d), next)
	} else if p.view.Refusals[svc.Name] != "" {
		next = "orchctl service update " + svc.Name + " --accept-downtime, if that is acceptable"
	}
	p.add(subject, svc.Reason, svc.Since, "%s", next)
}

// ofStale reports the daemons that run with former inputs.
func (p *problems) ofStale(svc apiv1.Service, members []spec.Daemon) {
	stale := slices.DeleteFunc(slices.Clone(members), func(d spec.Daemon) bool { return !p.view.Daemons[d.ID].Outdated || d.Going() })
	if len(stale) == 0 {
		return
	}
	who, next := stale[0].Name+" is", "orchctl daemon restart "+stale[0].Name
	if len(stale) > 1 {
		who, next = fmt.Sprintf("%s and %d more are", stale[0].Name, len(stale)-1), "orchctl service restart "+svc.Name
	}
	if svc.Progress == spec.Working {
		next = "wait for the change that is under way, and then if need be " + next
	}
	p.add("service "+svc.Name, who+" stale: a secret, or the host's address or rack, has changed since the start", time.Time{}, "%s", next)
}

func (p *problems) nextForLost(svc spec.Service, d spec.Daemon) string {
	outage, _ := p.view.State.Outages.Get(d.Host)
	switch grace, ends := svc.Grace(); {
	case p.view.Daemons[d.ID].Health.Alive:
		return "mend SSH on " + d.Host + "; " + d.Name + " is alive, so it is not replaced"
	case svc.Traits().Stateful:
		return "orchctl daemon replace " + d.Name + " --host-is-fenced, once " + d.Host + " is sure to stay down"
	case p.view.Daemons[d.ID].Lost:
		return ""
	case ends && !p.view.MostLost && !svc.Unmanaged:
		// In minutes, or the map would be sent again every second.
		return fmt.Sprintf("wait about %.0f min, or orchctl daemon replace %s", max(time.Until(outage.Since.Add(grace)).Minutes(), 1), d.Name)
	}
	return "orchctl daemon replace " + d.Name
}
