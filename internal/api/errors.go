package api

import (
	"errors"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/orchd/orchd/internal/control"
)

// statusOf has each kind's status, which is all that a client needs to tell errors apart. docs/api.md lists them.
var statusOf = map[control.Kind]int{
	control.Internal:          http.StatusInternalServerError,
	control.Invalid:           http.StatusBadRequest,
	control.NotFound:          http.StatusNotFound,
	control.Forbidden:         http.StatusForbidden,
	control.Conflict:          http.StatusConflict,
	control.NeedsConfirmation: http.StatusPreconditionRequired,
	control.Unavailable:       http.StatusBadGateway,
	control.NoRoom:            http.StatusInsufficientStorage,
	control.NotLeader:         http.StatusServiceUnavailable,
}

// toHTTP gives an error its status, unless it has one already.
func toHTTP(err error) huma.StatusError {
	if known, ok := errors.AsType[huma.StatusError](err); ok {
		return known
	}
	return huma.NewError(statusOf[control.KindOf(err)], err.Error())
}
