package api

import (
	"context"
	"net/http"
	"time"
)

// anonymousBodyTimeout is how long a caller with no valid token may take to send a request's body.
const anonymousBodyTimeout = 5 * time.Second

// limitAnonymousBody keeps a caller with no valid token from holding a request open with a body that never ends.
// Even a body that no handler reads needs this, since over HTTP/1 net/http waits for its end before it answers.
// The handler has to call done before it returns.
func (a *API) limitAnonymousBody(w http.ResponseWriter, r *http.Request) (done func()) {
	if r.ContentLength == 0 || a.isAuthorized(r) {
		return func() {}
	}
	setReadDeadline(w, time.Now().Add(anonymousBodyTimeout))

	// A token that has just been made may reach a follower after the request that uses it.
	ctx, cancel := context.WithTimeout(r.Context(), anonymousBodyTimeout)
	ended := make(chan struct{})
	request := r.Clone(ctx) // the mux writes to the original
	go func() {
		defer close(ended)
		if a.awaitAuthorized(ctx, request) {
			setReadDeadline(w, time.Time{})
		}
	}()
	return func() {
		cancel()
		<-ended
	}
}

// awaitAuthorized reports whether this server's copy of the state comes to admit the request before ctx ends.
func (a *API) awaitAuthorized(ctx context.Context, r *http.Request) bool {
	for {
		_, changed := a.cfg.Store.Watch()
		if a.isAuthorized(r) {
			return true
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return false
		}
	}
}

func (a *API) isAuthorized(r *http.Request) bool {
	_, err := a.authorize(r)
	return err == nil
}

func setReadDeadline(w http.ResponseWriter, deadline time.Time) {
	_ = http.NewResponseController(w).SetReadDeadline(deadline) // it fails only if there is no connection to hold
}
