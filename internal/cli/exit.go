package cli

import (
	"errors"
	"net/http"

	"github.com/orchd/orchd/internal/client"
)

const (
	exitDone       = 0
	exitFailed     = 1
	exitUsage      = 2
	exitNotReached = 3
)

// exitError gives an error an exit code other than exitFailed.
type exitError struct {
	error
	code int
}

func (e *exitError) Unwrap() error { return e.error }

func usage(err error) error      { return &exitError{err, exitUsage} }
func notReached(err error) error { return &exitError{err, exitNotReached} }

func exitCode(err error) int {
	if coded, ok := errors.AsType[*exitError](err); ok {
		return coded.code
	}
	switch client.StatusOf(err) {
	case http.StatusBadRequest, http.StatusNotFound, http.StatusUnprocessableEntity, http.StatusRequestEntityTooLarge:
		return exitUsage
	case http.StatusConflict:
		return exitNotReached
	}
	return exitFailed
}

func isNotFound(err error) bool { return client.StatusOf(err) == http.StatusNotFound }
