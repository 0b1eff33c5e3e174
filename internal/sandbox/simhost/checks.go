package simhost

import (
	"context"
	"fmt"
	"maps"
	"net/netip"
	"reflect"
	"slices"
	"time"

	"github.com/orchd/orchd/internal/hostapi/wire"
)

// A check that passes is repeated at the slowest pace. One that does not is repeated often at first, and then less and less.
const (
	fastestCheck = 100 * time.Millisecond
	slowestCheck = 5 * time.Second
)

// checker repeats the check of one process. Without an address, that is the daemon's health command.
type checker struct {
	wire.Check
	daemon  string
	dir     string
	process *Process
	end     context.CancelFunc
	// latest and timedOut are guarded by the machine's lock.
	latest   wire.Health
	timedOut bool
}

// keepChecking returns the latest outcome of a daemon's check, and whether it has one that runs.
func (h *helper) keepChecking(u *unit, asked wire.Check) (latest wire.Health, runs bool) {
	if asked == (wire.Check{}) && u.enabled {
		asked.Timeout = u.manifest.checkTimeout
	}
	if u.status().State != wire.Running || asked.Timeout == 0 {
		return latest, false
	}
	old := h.checks[u.name]
	if old != nil && old.process == u.process {
		if latest = old.latest; old.Check == asked {
			return latest, true
		}
	}
	h.endCheck(u.name)
	ctx, end := context.WithCancel(h.session)
	c := &checker{Check: asked, daemon: u.name, dir: u.dir, process: u.process, end: end, latest: latest}
	h.checks[u.name] = c
	go h.repeat(ctx, c)
	return latest, true
}

func (h *helper) endCheck(daemon string) {
	if c := h.checks[daemon]; c != nil {
		c.end()
		delete(h.checks, daemon)
	}
}

func (h *helper) repeat(ctx context.Context, c *checker) {
	lastGood := time.Now()
	for interval := time.Duration(0); sleep(ctx, interval); {
		h.mu.Lock()
		_ = h.check(c) // a loss of power ends the context too
		passed := c.latest.Passed
		h.mu.Unlock()
		if interval = slowestCheck; passed {
			lastGood = time.Now()
		} else {
			interval = min(interval, max(fastestCheck, time.Since(lastGood)/8))
		}
	}
}

// awaitChecks makes the chosen checks anew, but for any that is known to hang.
func (h *helper) awaitChecks(chosen func(daemon string) bool) error {
	for _, name := range slices.Sorted(maps.Keys(h.checks)) {
		if c := h.checks[name]; c != nil && chosen(name) && !c.timedOut {
			if err := h.check(c); err != nil {
				return err
			}
		}
	}
	return nil
}

// check makes one attempt. It fails only if the power goes.
func (h *helper) check(c *checker) (err error) {
	found := c.connect()
	if c.TCP == "" && c.HTTP == "" {
		var output *wire.Output
		if output, err = h.run(c.dir, []string{"sh", wire.CheckFile}, c.Timeout); err != nil {
			return err
		}
		found, c.timedOut = healthOf(output), output.TimedOut
	}
	if !reflect.DeepEqual(found, c.latest) {
		c.latest = found
		poke(h.pokes)
	}
	return nil
}

func (c *checker) connect() wire.Health {
	address, err := netip.ParseAddrPort(c.TCP)
	switch {
	case err != nil:
		return wire.Health{Detail: "a simulated host makes only TCP checks"}
	case c.process.listensOn(int(address.Port())):
		return wire.Health{Known: true, Passed: true}
	}
	return wire.Health{Known: true, Detail: "connection refused"}
}

func healthOf(output *wire.Output) wire.Health {
	switch {
	case output.TimedOut:
		return wire.Health{Known: true, Detail: "the health command timed out"}
	case output.Status == 0:
		return wire.Health{Known: true, Passed: true}
	case output.Status == statusNotFound:
		return wire.Health{Detail: "the health command cannot be run", Output: output.Stderr}
	}
	return wire.Health{Known: true, Detail: fmt.Sprint("the health command exited with status ", output.Status), Output: output.Stderr}
}
