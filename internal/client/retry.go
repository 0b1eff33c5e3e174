package client

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptrace"
	"strings"
	"sync/atomic"
	"time"

	"github.com/orchd/orchd/internal/api/apiv1"
)

// finalError is one that no other server would mend.
type finalError struct{ error }

func final(err error) error {
	if err == nil {
		return nil
	}
	return finalError{err}
}

// retry goes round the servers until one takes the request. Every try has the
// same idempotency key, so a write whose answer was lost is applied once.
func (c *Client) retry(ctx context.Context, read func(io.Reader) error, build func(server string) (*http.Request, error)) error {
	key := rand.Text()
	var firstFailure, lastElection time.Time
	// delivered is set once a write may have reached a leader.
	var delivered, write, noQuorum bool
	// A server is left for its silence only once, since it may just be slow, and the only one that can take the request.
	foundSilent := map[string]bool{}
	for {
		var causes []string
		hopeless, advice := true, ""
		for range c.servers {
			server := c.servers[c.current]
			req, err := build(server)
			if err != nil {
				return err
			}
			if write = req.Method != http.MethodGet; write {
				req.Header.Set(apiv1.IdempotencyHeader, key)
			}
			if write && delivered {
				req.Header.Set(apiv1.RetryHeader, "true")
			}
			sent, err := c.send(req, read, len(c.servers) > 1 && !foundSilent[server] && isSmall(req))
			if stop, ok := errors.AsType[finalError](err); ok {
				return stop.error
			}
			refusal, refused := errors.AsType[*Error](err)
			switch {
			case err != nil && ctx.Err() != nil:
				return context.Cause(ctx)
			case errors.Is(err, errSilent):
				foundSilent[server] = true
			case refused && refusal.noQuorum:
				noQuorum, sent = true, false
			case refused && refusal.Status == http.StatusServiceUnavailable:
				lastElection = time.Now()
			case err == nil || refused:
				return err
			}
			if delivered = delivered || sent; firstFailure.IsZero() {
				firstFailure = time.Now()
			}
			_, foreign := errors.AsType[*tls.CertificateVerificationError](err)
			hopeless = hopeless && (foreign || errors.Is(err, fs.ErrPermission))
			if foreign && c.configFile != "" {
				advice = "\nif the cluster's keys have been rotated, run orchctl cluster trust with the fingerprint from orchctl cluster keys on a server"
			}
			causes = append(causes, fmt.Sprintf("\n  %s: %v", server, err))
			// The next in the list may be the leader that has just been lost.
			if !refused || !refusal.newLeader {
				c.current = (c.current + 1) % len(c.servers)
			}
		}
		if waited := time.Since(firstFailure); hopeless || waited > electionWait || waited > downWait && time.Since(lastElection) > downWait {
			return fmt.Errorf("%w:%s%s%s", ErrNoServer, strings.Join(causes, ""), outlook(write, delivered, noQuorum), advice)
		}
		time.Sleep(retryPause)
	}
}

func outlook(write, delivered, noQuorum bool) string {
	switch {
	case write && delivered:
		return "\nthe change may or may not have been made"
	case write:
		return "\nnothing was changed"
	case noQuorum:
		return "\n--stale reads one server's own copy"
	}
	return ""
}

// send also reports whether the request got as far as a connection. If it is watched, it may end with errSilent before its answer begins.
func (c *Client) send(req *http.Request, read func(io.Reader) error, watched bool) (sent bool, err error) {
	if c.token != "" {
		req.Header.Set("Authorization", "Bearer "+c.token)
	}
	var connected atomic.Bool
	trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }}
	ctx, cancel := context.WithCancelCause(req.Context())
	defer cancel(nil)
	stopWatching := func() {}
	if watched {
		stopWatching = c.watch(ctx, c.servers[c.current], cancel)
	}
	resp, err := c.http.Do(req.WithContext(httptrace.WithClientTrace(ctx, trace)))
	stopWatching()
	if err == nil {
		defer resp.Body.Close()
	}
	if errors.Is(context.Cause(ctx), errSilent) {
		return connected.Load(), errSilent
	}
	if err != nil {
		return connected.Load(), errors.Unwrap(err) // the wrapper only repeats the URL
	}
	if resp.StatusCode < http.StatusBadRequest {
		if server := resp.Header.Get(apiv1.StaleHeader); server != "" && c.AllowStale != nil {
			c.AllowStale(server)
		}
		return true, read(resp.Body)
	}
	data, err := io.ReadAll(resp.Body)
	if err != nil {
		return true, err
	}
	return true, &Error{
		Status: resp.StatusCode, Message: problemText(resp.Status, data),
		noQuorum: resp.Header.Get(apiv1.NoQuorumHeader) != "", newLeader: resp.Header.Get(apiv1.NewLeaderHeader) != "",
	}
}

// problemText reads an RFC 9457 body.
func problemText(status string, data []byte) string {
	var problem struct {
		Detail string `json:"detail"`
		Errors []struct {
			Location string `json:"location"`
			Message  string `json:"message"`
		} `json:"errors"`
	}
	if json.Unmarshal(data, &problem) != nil || problem.Detail == "" {
		return "the server answered " + status
	}
	text := problem.Detail
	for _, e := range problem.Errors {
		text += "\n  " + e.Location + ": " + e.Message
	}
	return text
}
