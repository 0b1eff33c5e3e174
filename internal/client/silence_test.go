package client

import (
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/api/apiv1"
)

// fakeServer takes lag over every request, and work over those that are no probe.
type fakeServer struct {
	lag, work time.Duration
	// refusals has a header for each of the first requests, which get a 503 with it.
	refusals []string
}

// fakeServers stands in for the network, on synctest's clock.
type fakeServers struct {
	mu      sync.Mutex
	servers map[string]*fakeServer
	// asked has the server of each request but the probes, and keys their idempotency keys.
	asked []string
	keys  map[string]bool
}

func (f *fakeServers) RoundTrip(req *http.Request) (*http.Response, error) {
	server := f.servers[req.URL.Host]
	resp := &http.Response{StatusCode: http.StatusOK, Header: http.Header{}, Body: io.NopCloser(strings.NewReader("{}"))}
	takes := server.lag
	if req.URL.Path != "/v1/health" {
		takes += server.work
		f.mu.Lock()
		f.asked = append(f.asked, req.URL.Host)
		f.keys[req.Header.Get(apiv1.IdempotencyHeader)] = true
		if len(server.refusals) > 0 {
			resp.StatusCode = http.StatusServiceUnavailable
			resp.Header.Set(server.refusals[0], "true")
			server.refusals = server.refusals[1:]
		}
		f.mu.Unlock()
	}
	if !outlasts(req.Context(), takes) {
		return nil, req.Context().Err()
	}
	return resp, nil
}

func TestARequestLeavesOnlyAServerThatIsSilentWhileAnotherAnswers(t *testing.T) {
	const dead = time.Hour
	for name, c := range map[string]struct {
		a, b   fakeServer
		body   int
		asked  string
		within time.Duration
	}{
		"a dead machine":                  {a: fakeServer{lag: dead}, asked: "a b", within: 600 * time.Millisecond},
		"long work":                       {a: fakeServer{work: time.Minute}, asked: "a", within: time.Minute},
		"a slow network":                  {a: fakeServer{lag: time.Second}, b: fakeServer{lag: 700 * time.Millisecond}, asked: "a", within: time.Second},
		"a large request":                 {a: fakeServer{lag: time.Second}, body: maxWatchedBody, asked: "a", within: time.Second},
		"a slow server that alone is fit": {a: fakeServer{lag: time.Second}, b: fakeServer{refusals: []string{apiv1.NoQuorumHeader}}, asked: "a b a", within: 2 * time.Second},
		"one that knows the new leader":   {a: fakeServer{refusals: []string{apiv1.NewLeaderHeader}}, b: fakeServer{lag: dead}, asked: "a a"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				network := &fakeServers{servers: map[string]*fakeServer{"a": &c.a, "b": &c.b}, keys: map[string]bool{}}
				client := &Client{http: &http.Client{Transport: network}, scheme: "https", servers: []string{"a", "b"}}
				began := time.Now()
				_, err := client.EditHost(t.Context(), "h1", apiv1.HostEdit{Labels: []string{strings.Repeat("x", c.body)}}, ChangeOptions{})
				require.NoError(t, err)
				assert.Equal(t, c.asked, strings.Join(network.asked, " "))
				assert.Len(t, network.keys, 1)
				assert.LessOrEqual(t, time.Since(began), c.within)
			})
		})
	}
}
