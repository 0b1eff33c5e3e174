// Package services is the contract between the core and each type of service. A Driver owns its config and
// renders daemons. config.go, capabilities.go, effects.go and tender.go have the optional interfaces through which it can do more.
package services

import "github.com/orchd/orchd/internal/spec"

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
