// Package client calls the API, on whichever server answers.
package client

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/orchd/orchd/internal/localsock"
)

const (
	connectTimeout = 2 * time.Second
	// A server that is frozen with a request in hand is found out by a ping.
	pingAfter   = 2 * time.Second
	pingTimeout = 3 * time.Second
	// answerTimeout is above the longest that a server works on one request.
	answerTimeout = 3 * time.Minute
	// electionWait is how long to go round servers that are electing a leader; downWait is for when none answers, or has a quorum.
	electionWait = 10 * time.Second
	downWait     = 2 * time.Second
	retryPause   = 100 * time.Millisecond
)

// ErrNoServer means that no server took the request in time. A write may still have been applied.
var ErrNoServer = errors.New("no server could take the request")

// Error is a server's refusal.
type Error struct {
	Status    int
	Message   string
	noQuorum  bool
	newLeader bool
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
	// AllowStale, if it is set, lets a server with no leader answer reads, and is told its name.
	AllowStale func(server string)

	http    *http.Client
	scheme  string
	servers []string
	token   string
	current int
	// configFile and cas are set if it was opened with such a file.
	configFile string
	cas        []*x509.Certificate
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

// Fork returns a client for another goroutine, which shares this one's connections.
func (c *Client) Fork() *Client {
	fork := *c
	return &fork
}

// Close releases the connections.
func (c *Client) Close() { c.http.CloseIdleConnections() }

type request struct {
	method string
	path   string
	query  url.Values
	body   any
}

// call returns the JSON answer to a request.
func call[Out any](ctx context.Context, c *Client, r request) (out Out, err error) {
	err = c.stream(ctx, r, func(answer io.Reader) error {
		data, err := io.ReadAll(answer)
		if err != nil {
			return err
		}
		return final(json.Unmarshal(data, &out))
	})
	return out, err
}

// stream calls read with the answer of each try, until one returns nil or a final error.
func (c *Client) stream(ctx context.Context, r request, read func(io.Reader) error) (err error) {
	var body []byte
	if r.body != nil {
		if body, err = json.Marshal(r.body); err != nil {
			return err
		}
	}
	if c.AllowStale != nil && r.method == http.MethodGet {
		query := url.Values{"stale": {"true"}}
		maps.Copy(query, r.query)
		r.query = query
	}
	return c.retry(ctx, read, func(server string) (*http.Request, error) {
		req, err := http.NewRequestWithContext(ctx, r.method, c.scheme+"://"+server+r.path+"?"+r.query.Encode(), bytes.NewReader(body))
		if err == nil && r.method != http.MethodGet {
			req.Header.Set("Content-Type", "application/json")
		}
		return req, err
	})
}
