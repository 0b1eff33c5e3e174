package api

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/orchd/orchd/internal/artifact"
	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/sshexec"
	"github.com/orchd/orchd/internal/status"
	"github.com/orchd/orchd/internal/store"
	"github.com/orchd/orchd/internal/words"
)

// toHTTP picks the status, which is all that a client needs to tell errors apart. docs/api.md lists them.
func toHTTP(err error) huma.StatusError {
	if known, ok := errors.AsType[huma.StatusError](err); ok {
		return known
	}
	_, refused := errors.AsType[*status.Refusal](err)
	_, badSpec := errors.AsType[*services.SpecError](err)
	code := http.StatusInternalServerError
	switch {
	case errors.Is(err, store.ErrNotLeader):
		code = http.StatusServiceUnavailable
	case refused || errors.Is(err, errOutdatedCheck):
		code = http.StatusConflict
	case badSpec:
		code = http.StatusBadRequest
	case errors.Is(err, services.ErrUnavailable):
		code = http.StatusBadGateway
	case errors.Is(err, artifact.ErrNoRoom):
		code = http.StatusInsufficientStorage
	}
	return huma.NewError(code, err.Error())
}

// hostError is for a host that failed its check. A key that is not the one expected counts as bad input.
func hostError(err error) error {
	cause := err
	if jump, ok := errors.AsType[*sshexec.JumpError](err); ok {
		cause = jump.Cause
	}
	if errors.Is(cause, sshexec.ErrHostKey) || errors.Is(cause, errKeyNotOffered) {
		return invalid(err)
	}
	return huma.Error502BadGateway(err.Error())
}

func invalid(err error) error { return huma.Error400BadRequest(err.Error()) }

func invalidf(format string, args ...any) error { return invalid(fmt.Errorf(format, args...)) }

func unknown(kind, name string, known []string) error {
	return huma.Error404NotFound(fmt.Sprintf("unknown %s %q%s", kind, name, words.DidYouMean(name, known)))
}

// joinErrors reports all of them, with the status of the first.
func joinErrors(errs []error) error {
	first := cmp.Or(errs...)
	if first == nil {
		return nil
	}
	return huma.NewError(toHTTP(first).GetStatus(), errors.Join(errs...).Error())
}
