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
	// The change of a stored one should be admitted even while it cannot be checked.
	Admit(ctx context.Context, fleet Fleet, svc spec.Service, stored *spec.Service) (spec.Service, error)
	// AdmitName refuses a name for a new daemon if something that orchd did not make has it.
	AdmitName(ctx context.Context, fleet Fleet, daemon string) error
	// Configure puts the service's Config into effect, and undoes what an earlier one set.
	Configure(ctx context.Context, fleet Fleet, svc spec.Service) error
	// Foresee lists, for people, what Configure would change.
	Foresee(ctx context.Context, fleet Fleet, svc spec.Service) ([]string, error)
	// Prepare makes what the daemons need before they start, and returns what each runs. svc is as of their revision.
	// It is also called for daemons that run, whose files are then replaced, and for those that keep crashing.
	Prepare(ctx context.Context, fleet Fleet, svc spec.Service, targets []Target) ([]spec.Process, error)
	// Check returns a daemon's http or tcp health check, if the type's Traits say that it has one. It does no I/O.
	Check(svc spec.Service, target Target) spec.Check
	// Observe returns the health of the type's daemons, by name, whoever started them.
	Observe(ctx context.Context, fleet Fleet) (map[string]Health, error)
	// OkToStop returns why the daemons may not all stop now, or nil if they may.
	OkToStop(ctx context.Context, fleet Fleet, daemons []spec.Daemon) error
	// Release undoes Prepare for daemons that are gone from their hosts, and fences those that are abandoned.
	Release(ctx context.Context, fleet Fleet, svc spec.Service, daemons []Gone) error
	// Dismantle undoes all the rest, for a deleted service that has no daemons left.
	Dismantle(ctx context.Context, fleet Fleet, svc spec.Service) error
}

// Follower is a Driver whose daemons' files hold settings from outside orchd, such as the addresses of Ceph's monitors.
type Follower interface {
	// Settings returns a digest of them: the one that Prepare would now put in Process.Settings.
	// A daemon that has another is prepared again and gets the new files, with no restart.
	Settings(ctx context.Context, fleet Fleet) (string, error)
}

// Parker is a Driver whose daemons' peers have to hear of a stop that may last.
type Parker interface {
	// Park is called for daemons that have stopped for maintenance. Prepare has to undo it.
	Park(ctx context.Context, fleet Fleet, svc spec.Service, daemons []spec.Daemon) error
}

// Gone is a daemon to be released.
type Gone struct {
	spec.Daemon
	// Succeeded is set if another daemon carries its ordinal on.
	Succeeded bool
}

// Traits are the facts about a type of service.
type Traits struct {
	// Program must be on a host for it to receive a daemon.
	Program string
	// Deadline is how long a daemon may take to become ready.
	Deadline time.Duration
	// Absent explains a daemon that runs but that Observe does not list.
	Absent string
	// Checked daemons are ready by their Check. Observe is then asked only whether one on an unreachable host is alive.
	Checked bool
	// Exclusive daemons never share their ordinal: in a move, the old one is stopped or fenced first.
	Exclusive bool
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
	// Group is the ID of the service whose work it does. One that Yields loses that work to a daemon of that service.
	Group  string
	Yields bool
}

// Fleet lets a driver run commands on enrolled hosts.
type Fleet interface {
	// Labelled names the hosts that carry the label, those that answered last time first.
	Labelled(key string) []string
	// Services lists the stored services of a type.
	Services(kind string) []spec.Service
	Secret(name string) (string, error)
	// Read runs a script that changes nothing.
	Read(ctx context.Context, host string, script sshexec.Script) (sshexec.Reply, error)
	// Change runs a script behind the host's fence, after any that a driver has sent there before.
	Change(ctx context.Context, host string, script sshexec.Script) (sshexec.Reply, error)
}
