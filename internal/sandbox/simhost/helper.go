package simhost

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"time"

	"github.com/orchd/orchd/internal/helper/hostrules"
	"github.com/orchd/orchd/internal/hostapi/wire"
)

// The user who logs in.
const (
	login = "ops"
	home  = "/home/" + login
)

var (
	baseEnv         = []string{"HOME=" + home, "PATH=/usr/bin"}
	errPowerless    = errors.New("the power has gone")
	errNotSimulated = errors.New("a simulated host cannot do that")
)

// helper is one session's. It implements wire.Host.
type helper struct {
	*Machine
	hello wire.Hello
	// boot is the one in which the session began, and session ends with either.
	boot, session context.Context
	pokes         chan struct{}
	// working is held for a change or an observation, so that none sees another's work half done.
	working chan struct{}

	// The machine's lock guards the rest.
	checks map[string]*checker
	// reported is the last report, with its query. It is nil once the leader has heard that it is out of date.
	reported *baseline
	// metered are the daemons that were running at the last scan.
	metered []*group
	greeted bool
}

// OpenHelper is a wire.OpenHost.
func (m *Machine) OpenHelper(ctx context.Context, hello wire.Hello, changed func()) wire.Host {
	hello.Dir = resolve(home, hello.Dir)
	hello.Supervisor = cmp.Or(hello.Supervisor, wire.Systemd)
	h := &helper{Machine: m, hello: hello, boot: m.Boot(), pokes: make(chan struct{}, 1), checks: map[string]*checker{}}
	h.working = make(chan struct{}, 1)
	session, end := context.WithCancel(h.boot)
	context.AfterFunc(ctx, end)
	h.session = session
	go h.watch(changed)
	return h
}

func (h *helper) path(parts ...string) string { return path.Join(h.hello.Dir, path.Join(parts...)) }

// readManifest returns one with no text for a folder that has none.
func (h *helper) readManifest(daemon string) hostrules.Manifest { return h.unit(daemon).readManifest() }

// Handle implements wire.Host. It takes no notice of the end of its session, so only the fence can stop a late change.
func (h *helper) Handle(_ context.Context, r wire.Request) (reply wire.Reply, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case h.boot.Err() != nil:
		err = errPowerless
	case r.Query != nil:
		reply.Report, err = h.roundTrip(r)
		reply.Usage = h.usage()
	case r.Hook != nil:
		reply.Output, err = h.runHook(r.Fence, *r.Hook)
	case r.SiteCheck != nil:
		reply.Output = &wire.Output{Absent: true}
	case r.Command != nil:
		reply.Command, err = h.command(r.Fence, *r.Command)
	case r.Boot != nil:
		reply.Boot = &wire.Boot{ID: h.bootID(), NeedsReboot: true}
	case r.Reboot != "":
		err = h.reboot(r.Fence, r.Reboot)
	case r.Survey != nil:
		reply.Survey, err = h.survey()
	case r.Inspect != nil:
		reply.Obstacles = h.inspectData(r.Inspect)
	case r.Log != nil:
		reply.Log = h.unit(r.Log.Daemon).journal.read(*r.Log)
	case r.ProbeDisks:
		reply.DiskProbe = new(wire.DiskProbe)
	case r.OpenIncoming, r.DropIncoming:
		err = h.emptyIncoming(r.Fence)
	case r.Accept != nil:
		err = h.acceptArtifact(r.Fence, *r.Accept)
	case r.Release:
		err = h.release(r.Fence)
	default:
		err = errNotSimulated
	}
	return reply, err
}

// unlocked lets go of the machine's lock for a wait, and fails if the power has gone meanwhile.
func (h *helper) unlocked(wait func()) error {
	h.mu.Unlock()
	wait()
	h.mu.Lock()
	if h.boot.Err() != nil {
		return errPowerless
	}
	return nil
}

// beginWork waits for the session's other changes and observations. The caller has to endWork, even after an error.
func (h *helper) beginWork() error {
	select {
	case h.working <- struct{}{}:
		return nil
	default:
		return h.unlocked(func() { h.working <- struct{}{} })
	}
}

func (h *helper) endWork() { <-h.working }

// unit returns that of a daemon. It is kept only once the daemon has been claimed.
func (h *helper) unit(daemon string) *unit {
	if u := h.units[daemon]; u != nil {
		return u
	}
	return &unit{
		machine: h.Machine, name: daemon, dir: h.path("daemons", daemon), systemd: h.hello.Supervisor == wire.Systemd,
		journal: new(journal), down: wire.Status{State: wire.Stopped},
	}
}

func (h *helper) roundTrip(r wire.Request) (*wire.Report, error) {
	var unfinished []wire.Unfinished
	if r.Batch != nil {
		unlock, err := h.raiseFence(r.Fence)
		if err != nil {
			return nil, err
		}
		unfinished, err = h.apply(*r.Batch)
		unlock()
		if err != nil {
			return nil, err
		}
	}
	report, err := h.observe(*r.Query)
	report.Unfinished = unfinished
	return &report, err
}

var facts = wire.Facts{OS: "Simulated", Arch: "amd64", CPUs: 64, Memory: 256 << 30}

func (h *helper) survey() (*wire.Survey, error) {
	_, err := h.storedFence()
	return &wire.Survey{Dir: h.hello.Dir, Supervisor: h.hello.Supervisor, Machine: h.bootID(), Free: 1 << 40, Clock: time.Now(), Facts: facts}, err
}

func (h *helper) bootID() string { return fmt.Sprint(h.cfg.Name, " ", h.boots) }
