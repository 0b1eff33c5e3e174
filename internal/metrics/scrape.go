package metrics

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/orchd/orchd/internal/autobackup"
	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/status"
)

// viewWait keeps a busy or stuck reconciler from failing the whole scrape.
const viewWait = 3 * time.Second

var (
	leader             = describe("leader", "1 if this server leads.")
	hasLeader          = describe("has_leader", "1 if this server knows a leader.")
	servers            = describe("servers", "Servers in the cluster.")
	silent             = describe("servers_unreachable", "Servers that do not answer the leader.")
	changes            = describe("state_changes_total", "Changes of state committed since the cluster began.")
	backupAge          = describe("backup_age_seconds", "Age of this server's newest scheduled backup or, with none, how long it has run.")
	backupMaxAge       = describe("backup_max_age_seconds", "The age from which that backup is too old.")
	backupFailing      = describe("backup_failing", "1 if this server's last attempt at a scheduled backup failed.")
	paused             = describe("paused", "1 while the whole fleet is paused.")
	hosts              = describe("hosts", "Hosts that are enrolled.")
	lost               = describe("hosts_unreachable", "Hosts that do not answer, and are not in maintenance.")
	unusable           = describe("hosts_unusable", "Hosts that answer but cannot be used, and are not in maintenance.")
	inMaintenanceHosts = describe("hosts_in_maintenance", "Hosts in maintenance.")
	wanted             = describe("service_wanted", "Daemons that the service should have.", "service")
	ready              = describe("service_ready", "Daemons that are ready.", "service")
	pending            = describe("service_pending", "Daemons for which there is no host.", "service")
	failed             = describe("service_failed", "Daemons that have failed.", "service")
	resting            = describe("service_in_maintenance", "Daemons on hosts in maintenance.", "service")
	state              = describe("service_state", "1 for the state that the service is in.", "service", "state")
	skew               = describe("service_rack_skew", "Daemons in the fullest rack, less those in the emptiest that could take one.", "service")
	skewLimit          = describe("service_max_skew", "The skew that the placement allows.", "service")
	jobFailed          = describe("job_failed", "1 if the job's last run that has ended failed.", "service")
	jobMissed          = describe("job_missed", "1 if the job has missed a turn of its schedule, and not run since.", "service")
	operations         = describe("operations", "Reboots and upgrades that have not ended. Blocked ones have been held up for two minutes.", "state")
	everyValue         = []*prometheus.Desc{
		leader, hasLeader, servers, silent, changes, paused, hosts, lost, unusable, inMaintenanceHosts,
		wanted, ready, pending, failed, resting, state, skew, skewLimit, jobFailed, jobMissed, operations,
		backupAge, backupMaxAge, backupFailing,
		storageHealth, storageUsed, storageTotal, rackDisks, rackDisksUp, rackUsed, rackTotal,
	}
)

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("orchd_"+name, help, labels, nil)
}

// scraper keeps no values, so a deleted service or a lost lead leaves no series behind.
type scraper struct{ source Source }

func (scraper) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range everyValue {
		out <- desc
	}
}

func (s scraper) Collect(out chan<- prometheus.Metric) {
	standing, g := s.source.Standing(), gauges(out)
	g.flag(leader, standing.Leads)
	g.flag(hasLeader, standing.HasLeader)
	g.set(servers, standing.Servers)
	out <- prometheus.MustNewConstMetric(changes, prometheus.CounterValue, float64(standing.Changes))
	g.ofBackups(standing.Backups)
	if !standing.Leads {
		return
	}
	g.set(silent, standing.Silent)
	ctx, cancel := context.WithTimeout(context.Background(), viewWait)
	defer cancel()
	if view := s.source.View(ctx); view != nil {
		g.flag(paused, view.State.Cluster.Paused)
		g.ofHosts(view)
		g.ofOperations(view)
		for svc := range view.State.Services.All() {
			g.ofService(view, svc)
		}
		for _, storage := range view.Storage {
			g.ofStorage(storage)
		}
	}
}

type gauges chan<- prometheus.Metric

func (g gauges) set(desc *prometheus.Desc, value int, labels ...string) {
	g <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(value), labels...)
}

func (g gauges) flag(desc *prometheus.Desc, on bool, labels ...string) {
	if on {
		g.set(desc, 1, labels...)
	} else {
		g.set(desc, 0, labels...)
	}
}

func (g gauges) ofBackups(report autobackup.Report) {
	if report.Off() {
		return
	}
	g.set(backupAge, int(report.Age.Seconds()))
	g.set(backupMaxAge, int(report.MaxAge().Seconds()))
	g.flag(backupFailing, report.Failure != "")
}

func (g gauges) ofHosts(view *status.View) {
	inService, inMaintenance := map[status.HostState]int{}, 0
	for h := range view.State.Hosts.All() {
		if h.Status == inventory.Maintenance {
			inMaintenance++
		} else {
			inService[view.Host(h.Name).State]++
		}
	}
	g.set(hosts, view.State.Hosts.Len())
	g.set(lost, inService[status.HostOffline])
	g.set(unusable, inService[status.HostError])
	g.set(inMaintenanceHosts, inMaintenance)
}

func (g gauges) ofOperations(view *status.View) {
	const blocked spec.OperationState = "Blocked"
	counts := map[spec.OperationState]int{spec.OperationRunning: 0, spec.OperationPaused: 0, spec.OperationFailed: 0, spec.OperationCancelling: 0, blocked: 0}
	for _, op := range view.State.OpenOperations() {
		if op.Blocked(time.Now()) {
			op.State = blocked
		}
		counts[op.State]++
	}
	for state, count := range counts {
		g.set(operations, count, string(state))
	}
}

func (g gauges) ofService(view *status.View, svc spec.Service) {
	name := svc.Name()
	plan, summary := view.PlanOf(name), view.Service(name)
	var broken, inMaintenance int
	for _, d := range summary.Members {
		if h, _ := view.State.Hosts.Get(d.Host); h.Status == inventory.Maintenance {
			inMaintenance++
		} else if view.Daemon(d).State == spec.DaemonFailed {
			broken++
		}
	}
	stored, _ := view.State.Statuses.Get(name)
	g.set(wanted, plan.Wanted, name)
	g.set(ready, summary.Ready, name)
	g.set(pending, plan.Pending, name)
	g.set(failed, broken, name)
	g.set(resting, inMaintenance, name)
	g.set(state, 1, name, string(stored.State))
	g.set(skew, plan.Skew, name)
	g.set(skewLimit, svc.Placement.AllowedSkew(), name)
	if svc.Job != nil && svc.Owner == "" {
		_, hasFailed := view.State.FailureOf(name)
		g.flag(jobFailed, hasFailed, name)
		g.flag(jobMissed, !svc.History.Missed.IsZero(), name)
	}
}
