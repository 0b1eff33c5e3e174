// Package services is the contract between the reconciler and each type of service.
package services

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/sshexec"
)

// ErrUnavailable marks an error that may pass by itself: what the driver
// depends on cannot be asked now. Daemons wait on it rather than fail.
var ErrUnavailable = errors.New("unavailable")

// SpecError says what is wrong with a service as the operator gave it.
type SpecError struct{ Err error }

func (e *SpecError) Error() string { return e.Err.Error() }
func (e *SpecError) Unwrap() error { return e.Err }

// Driver describes the daemons of one built-in type of service, and looks after what
// they need outside their host. It installs nothing. Every method may be
// called again after a failure or by a new leader, and must then do no harm.
type Driver interface {
	Traits() Traits
	// Admit checks a service before it is stored, and fills in its ID if only one can be meant.
	// If exists reports that it is stored already, it should be admitted even while it cannot be checked.
	Admit(ctx context.Context, fleet Fleet, svc spec.Service, exists bool) (spec.Service, error)
	// Prepare makes what the daemons need before they start, and returns what each runs.
	Prepare(ctx context.Context, fleet Fleet, svc spec.Service, targets []Target) ([]spec.Process, error)
	// Observe returns the health of the type's daemons, by name.
	Observe(ctx context.Context, fleet Fleet) (map[string]Health, error)
	// OkToStop returns why the daemons may not all stop now, or nil if they may.
	OkToStop(ctx context.Context, fleet Fleet, daemons []spec.Daemon) error
	// Release undoes Prepare for daemons that are gone from their hosts.
	Release(ctx context.Context, fleet Fleet, daemons []spec.Daemon) error
}

// Traits are the facts about a type of service.
type Traits struct {
	// Program must be on a host for it to receive a daemon.
	Program string
	// Deadline is how long a daemon may take to become ready.
	Deadline time.Duration
	// Absent explains a daemon that runs but that Observe does not list.
	Absent string
}

// Target is a daemon about to be installed.
type Target struct {
	Daemon spec.Daemon
	Host   inventory.Host
}

// Dir is its folder on the host.
func (t Target) Dir() string { return t.Daemon.Dir(t.Host) }

// Env is what every daemon is told about itself.
func (t Target) Env(dataDir string) []spec.EnvVar {
	return []spec.EnvVar{
		{Name: "ORCH_SERVICE", Value: t.Daemon.Service},
		{Name: "ORCH_DAEMON", Value: t.Daemon.Name},
		{Name: "ORCH_ORDINAL", Value: strconv.Itoa(t.Daemon.Ordinal)},
		{Name: "ORCH_HOST", Value: t.Host.Name},
		{Name: "ORCH_ADDR", Value: t.Host.Addr},
		{Name: "ORCH_RACK", Value: t.Host.RackID().Name},
		{Name: "ORCH_DATACENTER", Value: t.Host.Datacenter},
		{Name: "ORCH_DATA_DIR", Value: dataDir},
	}
}

// Health is a driver's view of one daemon.
type Health struct {
	// Alive daemons take part in the service, so stopping one needs OkToStop.
	Alive bool
	Ready bool
	// Active daemons do work that another would have to take over.
	Active bool
	// Role and Detail are for people: "standby", "rank 0 of myfs, up:replay".
	Role   string
	Detail string
}

// Fleet lets a driver run commands on enrolled hosts.
type Fleet interface {
	// Labelled names the hosts that carry the label, those that answered last time first.
	Labelled(key string) []string
	// Read runs a script that changes nothing.
	Read(ctx context.Context, host string, script sshexec.Script) (sshexec.Reply, error)
	// Change runs a script behind the host's fence.
	Change(ctx context.Context, host string, script sshexec.Script) (sshexec.Reply, error)
}
