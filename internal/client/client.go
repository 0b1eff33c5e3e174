// Package client calls the API, on whichever server answers.
package client

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/localsock"
)

const (
	connectTimeout = 2 * time.Second
	// A server that is frozen with a request in hand is found out by a ping.
	pingAfter   = 2 * time.Second
	pingTimeout = 3 * time.Second
	// answerTimeout is above the longest that a server works on one request.
	answerTimeout = 3 * time.Minute
	// electionWait is how long to go round servers that have no leader; downWait is for when none answers at all.
	electionWait = 10 * time.Second
	downWait     = 2 * time.Second
	retryPause   = 100 * time.Millisecond
)

// ErrNoServer means that no server took the request in time. A write may still have been applied.
var ErrNoServer = errors.New("no server could take the request")

// Error is a server's refusal.
type Error struct {
	Status  int
	Message string
}

func (e *Error) Error() string { return e.Message }

// StatusOf returns the HTTP status of a refusal, and 0 for any other error.
func StatusOf(err error) int {
	if refusal, ok := errors.AsType[*Error](err); ok {
		return refusal.Status
	}
	return 0
}

// Client is not safe for concurrent use: it remembers which server last answered.
type Client struct {
	http    *http.Client
	scheme  string
	servers []string
	token   string
	current int
}

// New returns a client of the servers, each HOST:PORT.
func New(servers []string, config *tls.Config, token string) *Client {
	return &Client{http: &http.Client{Transport: NewTransport(config)}, scheme: "https", servers: servers, token: token}
}

// NewLocal returns a client of the server behind a local socket.
func NewLocal(socket string) *Client {
	transport := &http.Transport{
		DialContext:           func(ctx context.Context, _, _ string) (net.Conn, error) { return localsock.Dial(ctx, socket) },
		ResponseHeaderTimeout: answerTimeout,
	}
	return &Client{http: &http.Client{Transport: transport}, scheme: "http", servers: []string{"localhost"}}
}

// NewTransport gives up quickly on a server that is down or frozen.
func NewTransport(config *tls.Config) *http.Transport {
	return &http.Transport{
		TLSClientConfig:       config,
		DialContext:           (&net.Dialer{Timeout: connectTimeout}).DialContext,
		TLSHandshakeTimeout:   connectTimeout,
		ResponseHeaderTimeout: answerTimeout,
		IdleConnTimeout:       time.Minute,
		ForceAttemptHTTP2:     true,
		HTTP2:                 &http.HTTP2Config{SendPingTimeout: pingAfter, PingTimeout: pingTimeout},
	}
}

// Close releases the connections.
func (c *Client) Close() { c.http.CloseIdleConnections() }

type request struct {
	method string
	path   string
	query  url.Values
	body   any
}

// call goes round the servers until one takes the request. Every try has the
// same idempotency key, so a write whose answer was lost is applied once.
func call[Out any](ctx context.Context, c *Client, r request) (out Out, err error) {
	var body []byte
	if r.body != nil {
		if body, err = json.Marshal(r.body); err != nil {
			return out, err
		}
	}
	data, err := c.retry(ctx, func(server string, key string) (*http.Request, error) {
		target := c.scheme + "://" + server + r.path + "?" + r.query.Encode()
		req, err := http.NewRequestWithContext(ctx, r.method, target, bytes.NewReader(body))
		if err == nil && r.method != http.MethodGet {
			req.Header.Set("Content-Type", "application/json")
			req.Header.Set(apiv1.IdempotencyHeader, key)
		}
		return req, err
	})
	if err != nil {
		return out, err
	}
	return out, json.Unmarshal(data, &out)
}

func (c *Client) retry(ctx context.Context, build func(server, key string) (*http.Request, error)) ([]byte, error) {
	key, patience := rand.Text(), downWait
	var firstFailure time.Time
	for {
		var causes []string
		hopeless := true
		for range c.servers {
			req, err := build(c.servers[c.current], key)
			if err != nil {
				return nil, err
			}
			data, err := c.send(req)
			switch status := StatusOf(err); {
			case err != nil && ctx.Err() != nil:
				return nil, context.Cause(ctx)
			case status == http.StatusServiceUnavailable:
				patience = electionWait
			case err == nil || status != 0:
				return data, err
			}
			if firstFailure.IsZero() {
				firstFailure = time.Now()
			}
			_, foreign := errors.AsType[*tls.CertificateVerificationError](err)
			hopeless = hopeless && (foreign || errors.Is(err, fs.ErrPermission))
			causes = append(causes, fmt.Sprintf("\n  %s: %v", c.servers[c.current], err))
			c.current = (c.current + 1) % len(c.servers)
		}
		if hopeless || time.Since(firstFailure) > patience {
			return nil, fmt.Errorf("%w:%s", ErrNoServer, strings.Join(causes, ""))
		}
		time.Sleep(retryPause)
	}
}

func (c *Client) send(req *http.Request) ([]byte, error) {
	if c.token != "" {
		req.Header.Set("Authorization", "Bearer "+c.token)
	}
	resp, err := c.http.Do(req)
	if err != nil {
		return nil, errors.Unwrap(err) // the wrapper only repeats the URL
	}
	defer resp.Body.Close()
	data, err := io.ReadAll(resp.Body)
	if err != nil || resp.StatusCode < http.StatusBadRequest {
		return data, err
	}
	return nil, &Error{Status: resp.StatusCode, Message: problemText(resp.Status, data)}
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
