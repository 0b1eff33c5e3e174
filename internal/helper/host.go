package helper

import (
	"context"
	"errors"
	"os"
	"path"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/orchd/orchd/internal/hostapi/wire"
)

// changeLimit bounds the waits in a change, which goes on when its session has ended.
const changeLimit = 5 * time.Minute

// host is the machine, as one session works on it. It implements wire.Host.
type host struct {
	layout
	hello         wire.Hello
	supervisor    supervisor
	accounts      accounts
	folders       folderProbes
	disks         *diskProber
	checks        *checks
	meter         meter
	relays        relays
	watcher       *watcher
	makingUsers   sync.Mutex
	deletingRoots singleflight.Group
	// pruneCopies runs once the host is known to be this cluster's.
	pruneCopies func()

	// working is held for a change or an observation, so that none sees another's work half done.
	working sync.Mutex
	// reported is the last report, with its query. It is nil before the first, and once the leader has heard that it is out of date.
	reported atomic.Pointer[baseline]
	// hasWorked is set by a request that may have taken much memory.
	hasWorked atomic.Bool
	// The rest is guarded by working.
	greeted   bool
	sentFacts wire.Facts
}

func newHost(ctx context.Context, hello wire.Hello, changed func()) *host {
	if !path.IsAbs(hello.Dir) {
		hello.Dir = path.Join(os.Getenv("HOME"), hello.Dir)
	}
	if hello.Supervisor == "" {
		hello.Supervisor = wire.Process
		if exists(systemdRuns) {
			hello.Supervisor = wire.Systemd
		}
	}
	h := &host{layout: layout{dir: hello.Dir}, hello: hello, disks: newDiskProber(), watcher: newWatcher(), pruneCopies: sync.OnceFunc(pruneCopies)}
	if hello.Supervisor == wire.Systemd {
		h.supervisor = newSystemd(h.layout, h.watcher)
	} else {
		plain := &processes{layout: h.layout, accounts: &h.accounts, watcher: h.watcher}
		go plain.timeLogs(ctx)
		h.supervisor = plain
	}
	h.checks = newChecks(ctx, h.makeCheck, h.watcher.poke)
	go h.watch(ctx, changed)
	return h
}

// opening holds a session's host from its Hello on, so that its checks can be ended with the session.
type opening struct{ host atomic.Pointer[host] }

func (o *opening) open(ctx context.Context, hello wire.Hello, changed func()) wire.Host {
	o.host.Store(newHost(ctx, hello, changed))
	return o.host.Load()
}

func (o *opening) close() {
	if h := o.host.Load(); h != nil {
		h.checks.keepOnly(nil)
	}
}

// Handle implements wire.Host.
func (h *host) Handle(ctx context.Context, r wire.Request) (reply wire.Reply, err error) {
	if r.Batch != nil || r.Log != nil {
		defer h.hasWorked.Store(true)
	}
	switch {
	case r.Query != nil:
		reply, err = h.roundTrip(ctx, r)
	case r.Script != nil:
		reply.Output, err = h.runScript(ctx, r.Fence, *r.Script)
	case r.Hook != nil:
		reply.Output, err = h.runHook(ctx, r.Fence, *r.Hook)
	case r.SiteCheck != nil:
		reply.Output, err = runSiteCheck(ctx, *r.SiteCheck)
	case r.Exec != nil:
		defer h.hasWorked.Store(true)
		reply.Output, err = h.exec(ctx, r.Fence, wire.Hook(*r.Exec))
	case r.Command != nil:
		reply.Command, err = h.command(ctx, r.Fence, *r.Command)
	case r.Boot != nil:
		reply.Boot, err = describeBoot(ctx, *r.Boot)
	case r.Reboot != "":
		err = h.reboot(ctx, r.Fence, r.Reboot)
	case r.Survey != nil:
		reply.Survey, err = h.survey(ctx, *r.Survey)
	case r.Inspect != nil:
		reply.Obstacles = h.inspectData(r.Inspect)
	case r.ProbeDisks:
		defer h.hasWorked.Store(true)
		reply.DiskProbe, err = h.probeDisks(ctx)
	case r.Log != nil && r.Log.OfAttempt:
		reply.Log = &wire.Log{}
		reply.Log.Text, err = h.supervisor.attemptOutput(ctx, r.Log.Daemon, r.Log.Last)
	case r.Log != nil:
		reply.Log, err = h.supervisor.readLog(ctx, *r.Log)
	case r.Relay != nil:
		reply.Received, err = h.relays.work(ctx, *r.Relay)
	case r.Require != nil:
		defer h.hasWorked.Store(true)
		reply.Outcomes, err = h.require(ctx, r.Fence, *r.Require)
	case r.Unpack != nil:
		defer h.hasWorked.Store(true)
		err = h.unpack(ctx, r.Fence, *r.Unpack)
	case r.DropIncoming:
		err = h.dropIncoming(r.Fence)
	case r.OpenIncoming:
		err = h.openIncoming(r.Fence)
	case r.Accept != nil:
		err = h.acceptArtifact(r.Fence, *r.Accept)
	case r.Release:
		err = h.release(ctx, r.Fence)
	case r.Halt:
		err = h.halt(ctx)
	default:
		err = errors.New("the request is empty")
	}
	return reply, err
}

// roundTrip carries out the request's batch, if it has one, and then observes.
func (h *host) roundTrip(ctx context.Context, r wire.Request) (wire.Reply, error) {
	var unfinished []wire.Unfinished
	if r.Batch != nil {
		var err error
		if unfinished, err = h.change(ctx, r.Fence, *r.Batch); err != nil {
			return wire.Reply{}, err
		}
	}
	report, err := h.observe(ctx, *r.Query)
	report.Unfinished = unfinished
	return wire.Reply{Report: &report, Usage: h.meter.sample(ctx, h.supervisor)}, err
}

// change finishes a batch that has passed the fence even if the session ends, so that no daemon is left stopped.
func (h *host) change(ctx context.Context, fence wire.Fence, batch wire.Batch) ([]wire.Unfinished, error) {
	held, err := h.raiseFence(ctx, mainLane, fence)
	if err != nil {
		return nil, err
	}
	defer held.release()
	h.pruneCopies()
	h.working.Lock()
	defer h.working.Unlock()
	h.reported.Store(nil)
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), changeLimit)
	defer cancel()
	return h.apply(ctx, batch)
}
