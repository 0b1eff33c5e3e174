// Package metrics is what one server tells Prometheus: its own work and, while it leads, the fleet.
package metrics

import (
	"context"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/orchd/orchd/internal/autobackup"
	"github.com/orchd/orchd/internal/status"
	"github.com/orchd/orchd/internal/version"
)

// Source is read at each scrape.
type Source interface {
	Standing() Standing
	// View returns nil unless this server leads, and has a view before ctx ends.
	View(ctx context.Context) *status.View
}

// Standing is a server's place in the cluster.
type Standing struct {
	Leads, HasLeader bool
	// Servers counts the members. Silent is how many of them miss this server's heartbeats, if it leads.
	Servers, Silent int
	// Changes counts those committed since the cluster began.
	Changes uint64
	Backups autobackup.Report
}

// Metrics belong to one server, so that several can share a process.
type Metrics struct {
	registry                            *prometheus.Registry
	logins, roundTrips, failures, plans prometheus.Counter
	roundTripTime, passTime             prometheus.Histogram
}

// New starts every count at zero.
func New(source Source) *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), scraper{source})
	auto := promauto.With(registry)
	auto.NewGauge(prometheus.GaugeOpts{
		Name: "orchd_build_info", Help: "Always 1; the label has the version.", ConstLabels: prometheus.Labels{"version": version.String()},
	}).Set(1)
	counter := func(name, help string) prometheus.Counter {
		return auto.NewCounter(prometheus.CounterOpts{Name: name, Help: help})
	}
	histogram := func(name, help string, buckets ...float64) prometheus.Histogram {
		return auto.NewHistogram(prometheus.HistogramOpts{Name: name, Help: help, Buckets: buckets})
	}
	return &Metrics{
		registry:   registry,
		logins:     counter("orchd_ssh_logins_total", "SSH logins begun, on hosts and jump hosts."),
		roundTrips: counter("orchd_ssh_round_trips_total", "Requests sent to hosts."),
		failures:   counter("orchd_ssh_round_trip_failures_total", "Requests to which no reply came."),
		plans:      counter("orchd_plans_total", "Plans made by the reconciler."),
		roundTripTime: histogram("orchd_ssh_round_trip_seconds", "Time from sending a request to its reply, with any login.",
			.01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30, 120),
		passTime: histogram("orchd_reconcile_seconds", "Time for one pass of the reconciler: plan, commit and hand out work.",
			.0005, .001, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 10),
	}
}

// Handler answers scrapes. It checks no token.
func (m *Metrics) Handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{})
}

// Login counts an attempt to log in.
func (m *Metrics) Login() { m.logins.Inc() }

// RoundTrip counts a script. Only one with a reply is timed, or a dead host would pass for a slow fleet.
func (m *Metrics) RoundTrip(took time.Duration, err error) {
	if m.roundTrips.Inc(); err != nil {
		m.failures.Inc()
	} else {
		m.roundTripTime.Observe(took.Seconds())
	}
}

// Synced counts a sync of the reconciler, and the plans that it made.
func (m *Metrics) Synced(took time.Duration, plans int) {
	m.passTime.Observe(took.Seconds())
	m.plans.Add(float64(plans))
}
