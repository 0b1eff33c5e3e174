package control

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/orchd/orchd/internal/artifact"
	"github.com/orchd/orchd/internal/disruption"
	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/store"
	"github.com/orchd/orchd/internal/words"
)

// Kind says why a verb failed, and so what its caller can do about it.
type Kind int

// The kinds of error.
const (
	// Internal is a fault of the server's own.
	Internal Kind = iota
	// Invalid requests break a rule.
	Invalid
	// NotFound requests name something that does not exist.
	NotFound
	// Forbidden requests are not this caller's to make.
	Forbidden
	// Conflict means that the request may succeed later: the gate refuses it now, or another write overtook it.
	Conflict
	// NeedsConfirmation has the questions that Options.Yes answers as its message.
	NeedsConfirmation
	// Unavailable means that a host, another server or a driver's backend did not answer as it should.
	Unavailable
	// NoRoom means that a server's disk is too full.
	NoRoom
	// NotLeader means that the request has to go to the next leader. A write that ends so may still commit.
	NotLeader
)

// Error is a verb's own refusal.
type Error struct {
	Kind    Kind
	Message string
}

func (e *Error) Error() string { return e.Message }

// KindOf classifies any error that a verb returns, including those that it passes on from other packages.
func KindOf(err error) Kind {
	if own, ok := errors.AsType[*Error](err); ok {
		return own.Kind
	}
	_, badSpec := errors.AsType[*services.SpecError](err)
	switch {
	case errors.Is(err, store.ErrNotLeader):
		return NotLeader
	case isRefusal(err), errors.Is(err, errOutdatedCheck):
		return Conflict
	case badSpec:
		return Invalid
	case errors.Is(err, spec.ErrUnavailable):
		return Unavailable
	case errors.Is(err, artifact.ErrNoRoom):
		return NoRoom
	}
	return Internal
}

func isRefusal(err error) bool {
	_, refused := errors.AsType[*disruption.Refusal](err)
	return refused
}

func errorf(kind Kind, format string, args ...any) error {
	return &Error{Kind: kind, Message: fmt.Sprintf(format, args...)}
}

func invalidf(format string, args ...any) error { return errorf(Invalid, format, args...) }

func conflictf(format string, args ...any) error { return errorf(Conflict, format, args...) }

// invalid blames err on the request. It returns nil for nil.
func invalid(err error) error {
	if err == nil {
		return nil
	}
	return &Error{Kind: Invalid, Message: err.Error()}
}

// notFound suggests the nearest of the known names.
func notFound(what, name string, known []string) error {
	return errorf(NotFound, "unknown %s %q%s", what, name, words.DidYouMean(name, known))
}

// joinErrors reports all of them, with the kind of the first.
func joinErrors(errs []error) error {
	first := cmp.Or(errs...)
	if first == nil {
		return nil
	}
	return &Error{Kind: KindOf(first), Message: errors.Join(errs...).Error()}
}
