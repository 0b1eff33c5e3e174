package simhost

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"time"

	"github.com/orchd/orchd/internal/hostapi/wire"
)

const (
	home     = "/home/ops"
	lockWait = time.Minute
)

var (
	baseEnv      = []string{"HOME=" + home, "PATH=/usr/bin"}
	errPowerless = errors.New("the power has gone")
)

// helper is one session's. It implements wire.Host.
type helper struct {
	*Machine
	hello wire.Hello
	// boot is the one in which the session began, and session ends with either.
	boot, session context.Context
	pokes         chan struct{}

	// The machine's lock guards the rest.
	checks map[string]*checker
	// reported is the last report, with its query. It is nil once the leader has heard that it is out of date.
	reported *baseline
	// busy counts the changes that are under way, during which nothing is reported unasked.
	busy    int
	greeted bool
}

// OpenHelper is a wire.OpenHost.
func (m *Machine) OpenHelper(ctx context.Context, hello wire.Hello, changed func()) wire.Host {
	hello.Dir = resolve(home, hello.Dir)
	hello.Supervisor = cmp.Or(hello.Supervisor, wire.Systemd)
	h := &helper{Machine: m, hello: hello, boot: m.Boot(), pokes: make(chan struct{}, 1), checks: map[string]*checker{}}
	session, end := context.WithCancel(h.boot)
	context.AfterFunc(ctx, end)
	h.session = session
	go h.watch(changed)
	return h
}

func (h *helper) path(parts ...string) string { return path.Join(h.hello.Dir, path.Join(parts...)) }

func (h *helper) readManifest(daemon string) manifest {
	text := h.Files.Text(h.path("daemons", daemon, ManifestFile))
	if u := h.units[daemon]; u != nil && u.manifest.text == text {
		return u.manifest
	}
	return parseManifest(text)
}

// Handle implements wire.Host. It takes no notice of the end of its session, so only the fence can stop a late change.
func (h *helper) Handle(_ context.Context, r wire.Request) (reply wire.Reply, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case h.boot.Err() != nil:
		err = errPowerless
	case r.Query != nil:
		reply.Report, err = h.roundTrip(r)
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
	case r.Release:
		err = h.release(r.Fence)
	default:
		err = errors.New("a simulated host cannot do that")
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

// storedFence refuses a host that another cluster has changed.
func (h *helper) storedFence() (last wire.Fence, err error) {
	var cluster string
	_, _ = fmt.Sscan(h.Files.Text(h.path("fence")), &cluster, &last.Generation, &last.Term, &last.Seq) // with no file, all is zero
	if cluster != "" && cluster != h.hello.Cluster {
		return last, fmt.Errorf("it belongs to orchd cluster %s", cluster)
	}
	return last, nil
}

// checkFence fails if a later leader has been here.
func (h *helper) checkFence(fence wire.Fence) error {
	last, err := h.storedFence()
	if err == nil && fence.IsDeposedBy(last) {
		h.cfg.OnEvent(Event{Kind: Fenced, Detail: fence.String()})
		return errors.New("fenced: a later leader has changed this host")
	}
	return err
}

// raiseFence takes the host's lock, and fails unless the fence is above every one before it.
func (h *helper) raiseFence(fence wire.Fence) (unlock func(), err error) {
	lock, taken := h.changing, false
	err = h.unlocked(func() {
		select {
		case lock <- struct{}{}:
			taken = true
		case <-time.After(lockWait):
		}
	})
	if !taken {
		return nil, errors.New("an earlier command still holds the lock")
	}
	unlock = func() { <-lock }
	if err = cmp.Or(err, h.advanceFence(fence)); err != nil {
		unlock()
	}
	return unlock, err
}

func (h *helper) advanceFence(fence wire.Fence) error {
	last, err := h.storedFence()
	switch {
	case err != nil || h.boot.Err() != nil:
		return err
	case !fence.IsAbove(last):
		h.cfg.OnEvent(Event{Kind: Fenced, Detail: fence.String()})
		return fmt.Errorf("fenced: a later command (%s) came before this one (%s)", last, fence)
	}
	return h.Files.put(h.path("fence"), fmt.Appendln(nil, h.hello.Cluster, fence.Generation, fence.Term, fence.Seq), 0o600)
}

func (h *helper) release(fence wire.Fence) error {
	unlock, err := h.raiseFence(fence)
	if err != nil {
		return err
	}
	defer unlock()
	h.Files.RemoveAll(h.path("fence"))
	return nil
}

var facts = wire.Facts{OS: "Simulated", Arch: "amd64", CPUs: 64, Memory: 256 << 30}

func (h *helper) survey() (*wire.Survey, error) {
	_, err := h.storedFence()
	return &wire.Survey{Dir: h.hello.Dir, Supervisor: h.hello.Supervisor, Machine: h.bootID(), Free: 1 << 40, Clock: time.Now(), Facts: facts}, err
}

func (h *helper) bootID() string { return fmt.Sprint(h.cfg.Name, " ", h.boots) }
