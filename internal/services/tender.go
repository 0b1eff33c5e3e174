package services

import (
	"context"
	"time"

	"github.com/orchd/orchd/internal/spec"
)

// Tender is a Driver whose service stands for a cluster outside orchd. While that service
// exists, the driver looks after the cluster, and has a say in every service whose Traits name it as their Cluster.
type Tender interface {
	// NewTending begins the work of one leader.
	NewTending(fleet Steward) Tending
}

// Tending is a Tender's memory.
type Tending interface {
	// Pass observes the cluster and does what is due. There is one at a time. Another follows each write
	// that concerns the cluster: of a host, a record, or one of its services or daemons. Until that one has
	// ended, the services count as changing and none of their daemons is stopped for a restart or a maintenance.
	Pass(ctx context.Context) Report
}

// Report is the outcome of a pass.
type Report struct {
	// Services has, by name, those for which the driver still has work.
	Services map[string]Standing
	Storage  spec.Storage
	// Again is how long after this pass the next is due, if nothing is written. Zero asks for none.
	Again time.Duration
}

// Standing is how far that work has come.
type Standing struct {
	Progress spec.Progress
	Reason   string
	// Holds keeps the service's daemons from being provisioned, and the service from being configured.
	Holds bool
	// DefersStops keeps those that are to restart, or to stop for maintenance, running.
	DefersStops bool
}

// Steward is what a Tending may do.
type Steward interface {
	Fleet
	// Go runs work that would hold up a pass. A pass follows its end.
	Go(job func(ctx context.Context))
	// Paused reports whether changes to the service wait.
	Paused(service string) bool
	// Progress is that of a service as a whole, as last worked out.
	Progress(service string) (progress spec.Progress, reason string)
	// Require installs what a host lacks.
	Require(ctx context.Context, host string, required spec.Requires) error
	// Note records an event.
	Note(ctx context.Context, event Event) error

	// Assign stores a daemon of a service that the scheduler leaves alone, unless one has its name.
	// It refuses while an orphan on the host has that name.
	Assign(ctx context.Context, d spec.Daemon, reason string) error
	// TakeOver is Assign for a daemon that runs already, and that its driver stops when it provisions it. Unless
	// downtime is accepted, the driver is first asked at the gate whether it may stop.
	TakeOver(ctx context.Context, d spec.Daemon, acceptDowntime bool) error
	// Dismiss commits a daemon to removal, if the gate agrees.
	Dismiss(ctx context.Context, d spec.Daemon, reason string) error
	// Manage ends a service's being unmanaged.
	Manage(ctx context.Context, service string) error
}

// Event is something for the list of events. Only Type and Message have to be set.
type Event struct{ Type, Service, Daemon, Host, Message string }
