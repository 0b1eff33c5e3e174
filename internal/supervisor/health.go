package supervisor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/orchd/orchd/internal/hostapi"
	"github.com/orchd/orchd/internal/hostapi/wire"
	"github.com/orchd/orchd/internal/spec"
)

func checkTimeout(c spec.Check) time.Duration { return cmp.Or(time.Duration(c.Timeout), 3*time.Second) }

// readHealth masks both parts, since the address of a check may hold a secret.
func (h *Host) readHealth(daemon string, found wire.Health) hostapi.Health {
	if found.Passed {
		return hostapi.Health{Known: true, Passed: true}
	}
	detail := h.masked(daemon, found.Detail)
	if output := h.masked(daemon, string(found.Output)); output != "" {
		if detail != "" {
			detail += ": "
		}
		detail += h.cfg.Masker.Quote(daemon, output)
	}
	return hostapi.Health{Known: found.Known, Detail: detail}
}

// exchangeAll asks in their own protocols the daemons whose port the helper has found open, all at once.
func (h *Host) exchangeAll(ctx context.Context, checks map[string]spec.Check, report hostapi.Report) {
	results := map[string]*hostapi.Health{}
	var exchanges sync.WaitGroup
	for name, check := range checks {
		if check.Exchange != nil && report.Daemons[name].Health.Passed {
			result := new(hostapi.Health)
			results[name] = result
			exchanges.Go(func() { *result = h.exchange(ctx, name, check) })
		}
	}
	exchanges.Wait()
	for name, result := range results {
		seen := report.Daemons[name]
		seen.Health = *result
		report.Daemons[name] = seen
	}
}

func (h *Host) exchange(ctx context.Context, daemon string, check spec.Check) hostapi.Health {
	timeout := checkTimeout(check)
	briefly, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	conn := &relay{host: h, ctx: briefly, number: h.relays.Add(1)}
	var note string
	_, err := conn.step(wire.Relay{Dial: check.TCP, Limit: timeout + time.Second})
	if err == nil {
		note, err = check.Exchange.Run(conn)
		_, _ = conn.step(wire.Relay{Close: true}) // the helper closes it at its limit anyway
	}
	switch {
	case err == nil:
		return hostapi.Health{Known: true, Passed: true, Detail: note}
	case briefly.Err() != nil:
		err = fmt.Errorf("%s did not answer within %v", check.TCP, timeout)
	case conn.broken != nil:
		// That says nothing of the daemon.
		return hostapi.Health{Detail: clip("the check cannot be made: " + conn.broken.Error())}
	}
	return hostapi.Health{Known: true, Detail: h.masked(daemon, err.Error())}
}

// relay is a TCP connection that the helper has made. It lasts no longer than its context.
type relay struct {
	host   *Host
	ctx    context.Context
	number uint64
	// broken is set once the session itself has failed.
	broken error
}

func (r *relay) step(step wire.Relay) ([]byte, error) {
	step.Conn = r.number
	reply, err := r.host.deliver(r.ctx, wire.Request{Relay: &step}, observeTimeout)
	r.broken = cmp.Or(r.broken, err)
	if reply.Error != "" {
		err = errors.New(clip(reply.Error))
	}
	return reply.Received, err
}

func (r *relay) Write(data []byte) (int, error) {
	if _, err := r.step(wire.Relay{Write: data}); err != nil {
		return 0, err
	}
	return len(data), nil
}

func (r *relay) Read(buffer []byte) (int, error) {
	received, err := r.step(wire.Relay{Read: len(buffer)})
	if err == nil && len(received) == 0 && len(buffer) > 0 {
		err = io.EOF
	}
	return copy(buffer, received), err
}
