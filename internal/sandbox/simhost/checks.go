package simhost

import (
	"context"
	"maps"
	"net/netip"
	"reflect"
	"slices"
	"time"

	"github.com/orchd/orchd/internal/helper/hostrules"
	"github.com/orchd/orchd/internal/hostapi/wire"
)

// checker repeats the check of one process. Without an address, that is the daemon's health command.
type checker struct {
	wire.Check
	daemon string
	dir    string
	group  *group
	// wanted ends when the check is no longer made.
	wanted context.Context
	end    context.CancelFunc
	// latest and timedOut are guarded by the machine's lock.
	latest   wire.Health
	timedOut bool
}

func (c *checker) isWanted() bool { return c.wanted.Err() == nil }

// keepChecking returns the latest outcome of a daemon's check, and whether it has one that runs.
func (h *helper) keepChecking(d wire.Daemon, u *unit, asked wire.Check) (latest wire.Health, runs bool) {
	if asked == (wire.Check{}) && d.Enabled {
		asked.Timeout = u.manifest.CheckTimeout
	}
	if d.State != wire.Running || asked.Timeout == 0 {
		return latest, false
	}
	old := h.checks[u.name]
	if old != nil && old.group == u.running {
		if latest = old.latest; old.Check == asked {
			return latest, true
		}
	}
	h.endCheck(u.name)
	ctx, end := context.WithCancel(h.session)
	c := &checker{Check: asked, daemon: u.name, dir: u.dir, group: u.running, wanted: ctx, end: end, latest: latest}
	h.checks[u.name] = c
	go h.repeat(c)
	return latest, true
}

func (h *helper) endCheck(daemon string) {
	if c := h.checks[daemon]; c != nil {
		c.end()
		delete(h.checks, daemon)
	}
}

func (h *helper) repeat(c *checker) {
	lastGood := time.Now()
	for interval := time.Duration(0); sleep(c.wanted, interval); {
		h.mu.Lock()
		_ = h.check(c) // a loss of power ends the context too
		passed := c.latest.Passed
		h.mu.Unlock()
		if passed {
			lastGood = time.Now()
		}
		interval = hostrules.CheckInterval(passed, time.Since(lastGood))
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
	var found wire.Health
	switch {
	case !c.isWanted():
		return nil
	case c.TCP != "" || c.HTTP != "":
		found = c.connect()
	default:
		if found, err = h.runHealthCommand(c); err != nil || !c.isWanted() {
			return err
		}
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
	case c.group.listensOn(int(address.Port())):
		return wire.Health{Known: true, Passed: true}
	}
	return wire.Health{Known: true, Detail: "connection refused"}
}

// runHealthCommand leaves none of its processes behind.
func (h *helper) runHealthCommand(c *checker) (wire.Health, error) {
	g, printed := h.startShell(c.dir, "sh", wire.CheckFile)
	ended := false
	err := h.unlocked(func() {
		ended = awaitEnd(c.wanted, g.main.ended, c.Timeout)
		g.signal("KILL")
	})
	if c.timedOut = !ended; c.timedOut {
		return wire.Health{Known: true, Detail: hostrules.CheckTimedOut}, err
	}
	return hostrules.HealthOf(g.main.exit.shellStatus(), printed.all()), err
}
