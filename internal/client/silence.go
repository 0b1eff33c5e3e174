package client

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"
)

// A machine that has died resets no connection, and the timeouts that find it out have to allow for slow networks. So a
// request that takes a while has its server's health asked for, and moves on if another server is much quicker to give its own.
// Together these are a little longer than the servers take to miss a leader.
const (
	// probeAfter is the wait for the first probe. It doubles after each that is answered.
	probeAfter = 150 * time.Millisecond
	// headStart is how long the server has to answer before the others are probed.
	headStart = 100 * time.Millisecond
	// lagLimit is how long it then has once one of them has answered.
	lagLimit = 300 * time.Millisecond
	// maxWatchedBody is the size above which a request may keep its own probe waiting.
	maxWatchedBody = 64 << 10
)

var errSilent = errors.New("it does not answer, and another server does")

// isSmall is false for a body of unknown length.
func isSmall(req *http.Request) bool {
	return req.Body == nil || req.Body == http.NoBody || req.ContentLength > 0 && req.ContentLength <= maxWatchedBody
}

// watch calls giveUp if the server falls silent before stop is called.
func (c *Client) watch(ctx context.Context, server string, giveUp context.CancelCauseFunc) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		for wait := probeAfter; outlasts(ctx, wait); wait *= 2 {
			if c.isSilent(ctx, server) {
				giveUp(errSilent)
				return
			}
		}
	}()
	return func() {
		cancel()
		<-done
	}
}

func (c *Client) isSilent(ctx context.Context, server string) bool {
	// unanswered ends when the server answers, and with it the other probes.
	unanswered, answered := context.WithCancel(ctx)
	defer answered()
	go c.probe(unanswered, server, answered)
	if !outlasts(unanswered, headStart) {
		return false
	}
	noOther, otherAnswered := context.WithCancel(unanswered)
	defer otherAnswered()
	for _, other := range slices.DeleteFunc(slices.Clone(c.servers), func(s string) bool { return s == server }) {
		go c.probe(noOther, other, otherAnswered)
	}
	<-noOther.Done()
	return outlasts(unanswered, lagLimit)
}

// probe calls answered if the server gives any answer at all.
func (c *Client) probe(ctx context.Context, server string, answered func()) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, c.scheme+"://"+server+"/v1/health", nil)
	if err != nil {
		return
	}
	if resp, err := c.http.Do(req); err == nil {
		resp.Body.Close()
		answered()
	}
}

// outlasts waits for d, and reports whether ctx has yet to end.
func outlasts(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err() == nil
}
