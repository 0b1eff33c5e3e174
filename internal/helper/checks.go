package helper

import (
	"context"
	"reflect"
	"sync"
	"time"

	"github.com/orchd/orchd/internal/helper/hostrules"
	"github.com/orchd/orchd/internal/hostapi/wire"
)

// check is how one process is asked whether it serves. With neither address, it is the daemon's health command.
type check struct {
	wire.Check
	daemon   string
	pid      int
	user     string
	confined bool
}

// checkOf prefers the leader's check to a command in the daemon's folder.
func checkOf(d wire.Daemon, m manifest, asked wire.Check) (c check, has bool) {
	c = check{Check: asked, daemon: d.Name, pid: d.PID, user: m.User, confined: m.Confined}
	if asked == (wire.Check{}) && d.Enabled {
		c.Timeout = m.CheckTimeout
	}
	return c, d.State == wire.Running && c.Timeout > 0
}

// outcome is that of one attempt.
type outcome struct {
	wire.Health
	timedOut bool
}

// checks runs each daemon's check on its own, so that one which hangs delays no other, and no observation.
type checks struct {
	session  context.Context
	prepare  func(check) func(context.Context) outcome
	onChange func()

	mu      sync.Mutex
	running map[string]*checker
}

// checker repeats one check.
type checker struct {
	check
	cancel context.CancelFunc
	ended  chan struct{}
	// again cuts the pause short.
	again chan struct{}

	mu     sync.Mutex
	latest outcome
	// next is closed by the end of the next attempt to begin.
	next chan struct{}
}

func newChecks(session context.Context, prepare func(check) func(context.Context) outcome, onChange func()) *checks {
	return &checks{session: session, prepare: prepare, onChange: onChange, running: map[string]*checker{}}
}

// keepOnly makes these the checks that run. A process whose check is replaced keeps its health until the new one has an outcome.
func (c *checks) keepOnly(wanted map[string]check) {
	c.mu.Lock()
	defer c.mu.Unlock()
	before := c.running
	c.running = map[string]*checker{}
	for name, old := range before {
		if wanted[name] == old.check {
			c.running[name] = old
		} else {
			old.stop()
		}
	}
	for name, each := range wanted {
		if c.running[name] != nil {
			continue
		}
		var latest outcome
		if old := before[name]; old != nil && old.pid == each.pid {
			latest = old.outcome()
		}
		c.running[name] = c.start(each, latest)
	}
}

// end returns once the daemon's check runs no more. The next keepOnly may start it again.
func (c *checks) end(name string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if r := c.running[name]; r != nil {
		r.stop()
		delete(c.running, name)
	}
}

func (c *checks) start(each check, latest outcome) *checker {
	ctx, cancel := context.WithCancel(c.session)
	r := &checker{check: each, cancel: cancel, ended: make(chan struct{}), again: make(chan struct{}, 1), latest: latest, next: make(chan struct{})}
	go r.run(ctx, c.prepare(each), c.onChange)
	return r
}

// await waits for a new outcome of the chosen checks, but not of one that is known to hang.
func (c *checks) await(ctx context.Context, chosen func(name string) bool) {
	var waits sync.WaitGroup
	c.mu.Lock()
	for name, r := range c.running {
		if chosen(name) && !r.outcome().timedOut {
			waits.Go(func() { r.awaitNext(ctx) })
		}
	}
	c.mu.Unlock()
	waits.Wait()
}

func (c *checks) fillIn(daemons []wire.Daemon) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for i, d := range daemons {
		if r := c.running[d.Name]; r != nil {
			daemons[i].Health = r.outcome().Health
		}
	}
}

func (r *checker) stop() {
	r.cancel()
	<-r.ended
}

func (r *checker) outcome() outcome {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.latest
}

// awaitNext lasts little longer than one attempt may. By then, one that was under way has ended too.
func (r *checker) awaitNext(ctx context.Context) {
	r.mu.Lock()
	next := r.next
	r.mu.Unlock()
	select {
	case r.again <- struct{}{}:
	default:
	}
	select {
	case <-next:
	case <-time.After(r.Timeout + time.Second):
	case <-ctx.Done():
	}
}

func (r *checker) run(ctx context.Context, attempt func(context.Context) outcome, onChange func()) {
	defer close(r.ended)
	lastGood := time.Now()
	for {
		r.mu.Lock()
		awaited := r.next
		r.next = make(chan struct{})
		r.mu.Unlock()

		found := attempt(ctx)
		if ctx.Err() != nil {
			return
		}
		if r.record(found) {
			onChange()
		}
		close(awaited)

		if found.Passed {
			lastGood = time.Now()
		}
		select {
		case <-time.After(hostrules.CheckInterval(found.Passed, time.Since(lastGood))):
		case <-r.again:
		case <-ctx.Done():
			return
		}
	}
}

func (r *checker) record(found outcome) (changed bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	changed = !reflect.DeepEqual(found.Health, r.latest.Health)
	r.latest = found
	return changed
}
