package services

import (
	"context"

	"github.com/orchd/orchd/internal/spec"
)

// A driver implements any of the interfaces in this file. Every method may be called
// again, after a failure or by a new leader, and must then do no harm.

// Admitter checks a service against the world outside orchd.
type Admitter interface {
	// Admit checks a service before it is stored, and fills in its ID if only one can be meant.
	// The change of a stored one should be admitted even while it cannot be checked.
	Admit(ctx context.Context, fleet Fleet, svc spec.Service, stored *spec.Service) (spec.Service, error)
	// AdmitName refuses a name for a new daemon if something that orchd did not make has it.
	AdmitName(ctx context.Context, fleet Fleet, daemon string) error
}

// Provisioner makes what daemons need outside their hosts, such as keys.
type Provisioner interface {
	// Provision is called before each install, and returns each target's Process with the keys and
	// the like added. What it adds never asks for a restart or a reload. svc is as of the targets' revision.
	// It is also called for daemons that run, whose files are then replaced, and for those that keep crashing.
	Provision(ctx context.Context, fleet Fleet, svc spec.Service, targets []Target) ([]spec.Process, error)
	// Release undoes Provision for daemons that are gone from their hosts, and fences those that are abandoned.
	Release(ctx context.Context, fleet Fleet, svc spec.Service, daemons []Gone) error
}

// Gone is a daemon to be released.
type Gone struct {
	spec.Daemon
	// Succeeded is set if another daemon carries its ordinal on.
	Succeeded bool
}

// Follower is a Provisioner that puts settings from outside orchd in its daemons' files, such as the addresses of a cluster.
type Follower interface {
	Provisioner
	// Settings returns a digest of them: the one that Provision would now put in Process.Settings.
	// A daemon that has another is provisioned again and gets the new files, with no restart.
	Settings(ctx context.Context, fleet Fleet) (string, error)
}

// Suspender is a Provisioner whose daemons' peers have to hear of a stop that may last.
type Suspender interface {
	Provisioner
	// Suspend is called for daemons that have stopped for maintenance. Provision has to undo it.
	Suspend(ctx context.Context, fleet Fleet, svc spec.Service, daemons []spec.Daemon) error
}

// Configurer sets up what a service as a whole has outside its hosts.
type Configurer interface {
	// Configure puts the service's options into effect, and undoes what earlier ones set.
	Configure(ctx context.Context, fleet Fleet, svc spec.Service) error
	// Preview lists, for people, what Configure would change.
	Preview(ctx context.Context, fleet Fleet, svc spec.Service) ([]string, error)
	// Dismantle undoes all that is left, for a deleted service that has no daemons.
	Dismantle(ctx context.Context, fleet Fleet, svc spec.Service) error
}

// Joiner tells a cluster of its members' coming and going, one member at a time.
// A step that fails is tried again until the service's deadline.
type Joiner interface {
	// Join is called if the service's Traits have a JoinStep. The daemon has its files, and has not been started.
	Join(ctx context.Context, fleet Fleet, m Member) error
	// Leave is called if they have a LeaveStep. The daemon still runs, unless its host is lost.
	Leave(ctx context.Context, fleet Fleet, m Member) error
}

// StopChecker has the last word in the gate, for a service whose Traits have a StopCheck.
type StopChecker interface {
	// OkToStop returns why the members may not all stop now, or nil if they may.
	OkToStop(ctx context.Context, fleet Fleet, members []Member) error
}

// Member is a daemon that its driver is asked about.
type Member struct {
	spec.Daemon
	// ForGood is set if it is to be removed, and so to leave its cluster before it stops.
	ForGood bool
	// World is the state as of the question.
	World *World
	// Site is the daemon's own folder on its host, or else that of a ready peer. It is nil if neither can be reached.
	Site Site
}

// Site runs commands in the folder of a daemon, as its user.
type Site interface {
	// Run returns an error that starts with the step's name if the command fails or takes too long.
	Run(ctx context.Context, step string, command spec.Hook) error
}

// HealthReporter knows from outside the hosts how daemons are. A service's Traits say how far that counts.
type HealthReporter interface {
	// Health returns that of the driver's daemons, by name, whoever started them.
	Health(ctx context.Context, fleet Fleet) (map[string]spec.Health, error)
}

// Verifier finds mistakes in a spec that Render does not, before the spec is stored. It does no I/O.
type Verifier interface {
	// Verify is called for a daemon that has been rendered without an error.
	Verify(scope *Scope) error
	// Mentions lists the services whose members the spec asks for by name.
	Mentions(svc spec.Service) []string
}
