// Package services is the contract between the core and each type of service. A Driver owns its config and
// renders daemons. config.go and capabilities.go have the optional interfaces through which it can do more.
package services

import (
	"context"

	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/sshexec"
)

// Driver describes the daemons of one type of service. It installs nothing.
type Driver interface {
	ConfigOwner
	// Render returns what a daemon runs. It does no I/O, and reads the state only through the
	// scope, so that the daemon is rendered again just when something that it has read changes.
	Render(scope *Scope) (spec.Process, error)
}

// SpecError says what is wrong with a service as the operator gave it.
type SpecError struct{ Err error }

func (e *SpecError) Error() string { return e.Err.Error() }

func (e *SpecError) Unwrap() error { return e.Err }

// Fleet lets a driver run commands on enrolled hosts.
type Fleet interface {
	// Labelled names the hosts that carry the label, those that answered last time first.
	Labelled(key string) []string
	// Services lists the stored services of a driver.
	Services(driver string) []spec.Service
	Secret(name string) (string, error)
	// Read runs a script that changes nothing.
	Read(ctx context.Context, host string, script sshexec.Script) (sshexec.Reply, error)
	// Change runs a script behind the host's fence, after any that a driver has sent there before.
	Change(ctx context.Context, host string, script sshexec.Script) (sshexec.Reply, error)
}
