// Package supervisor installs, observes and removes daemons on a host, under systemd or as plain processes.
package supervisor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"path"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/orchd/orchd/internal/hostapi"
	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/sshexec"
)

const (
	// observeTimeout allows for the slowest health command.
	observeTimeout = 25 * time.Second
	// changeTimeout allows for a wait on the host's lock, and for copying artifacts.
	changeTimeout = 5 * time.Minute
	siteTimeout   = 90 * time.Second
	// maxHooks bounds the hooks that run at once, so that the connection has sessions left for other work.
	maxHooks = 3

	// SystemUnits is where systemd reads the units.
	SystemUnits = "/etc/systemd/system"
	siteCheck   = "maintenance-check"
)

// Runner reaches one host.
type Runner interface {
	Run(ctx context.Context, script sshexec.Script) (sshexec.Reply, error)
	Dial(ctx context.Context, address string) (net.Conn, error)
	Upload(ctx context.Context, path string, content io.Reader) error
}

// Fence is one leader's authority. A host refuses a change whose generation,
// term and sequence number are not above those of the last that it took.
type Fence struct {
	Cluster    string
	Generation uint64
	Term       uint64
	// seq is shared by all hosts, so that it keeps rising for one that is removed and added again.
	seq atomic.Uint64
}

func (f *Fence) raise() string {
	return sshexec.Call("raise_fence", f.Cluster, fmt.Sprint(f.Generation), fmt.Sprint(f.Term), fmt.Sprint(f.seq.Add(1)))
}

func (f *Fence) check() string { return f.call("check_fence") }

func (f *Fence) call(function string) string {
	return sshexec.Call(function, f.Cluster, fmt.Sprint(f.Generation), fmt.Sprint(f.Term))
}

// Config is what a Host works with.
type Config struct {
	Runner Runner
	Host   inventory.Host
	Units  string
	Fence  *Fence
	Masker Masker
}

// Masker takes secrets out of whatever a daemon, its check or its hook prints.
type Masker interface {
	// MaskOutput is for the daemon with the name, or without one, for what the host itself says.
	MaskOutput(daemon, output string) string
	// Quote marks output that has been masked and is to end a message, if not everyone may read it.
	Quote(daemon, output string) string
}

// Host works on one host on behalf of one leader.
type Host struct {
	cfg Config
	// changing and driving make changes reach the host in the order of their sequence numbers.
	changing, driving sync.Mutex
	hooks             chan struct{}
}

// NewHost returns the supervisor of a host.
func NewHost(cfg Config) *Host { return &Host{cfg: cfg, hooks: make(chan struct{}, maxHooks)} }

// Observe reports the host's daemons. A command from before may still be on
// its way, so only the report of Apply proves that a daemon is absent.
func (h *Host) Observe(ctx context.Context, query hostapi.Query) (hostapi.Report, error) {
	reply, err := h.Read(ctx, sshexec.Script{Functions: probeFunction() + h.functions("observe"), Body: queryCalls(query, h.cfg.Fence.Cluster), Timeout: observeTimeout, Returns: true})
	return h.report(ctx, query, reply, err)
}

// Apply raises the fence, carries out the batch and observes, in one round
// trip. It is safe to repeat, and stops only the daemons that the batch says to.
func (h *Host) Apply(ctx context.Context, batch hostapi.Batch, query hostapi.Query) (hostapi.Report, error) {
	reply, err := h.change(ctx, &h.changing, "", sshexec.Script{
		Functions: probeFunction() + h.functions("data", "install", "remove", "observe"), Body: h.batchCalls(batch) + queryCalls(query, h.cfg.Fence.Cluster),
		Timeout: changeTimeout, Returns: true,
	})
	return h.report(ctx, query, reply, err)
}

// Halt stops every daemon of the process supervisor, whatever the fence says. It is for a sandbox that shuts down.
func (h *Host) Halt(ctx context.Context) error {
	return h.succeeded(h.Read(ctx, sshexec.Script{Functions: h.functions("install", "remove"), Body: sshexec.Call("halt_all"), Timeout: changeTimeout}))
}

// ClearFence frees the host for another cluster.
func (h *Host) ClearFence(ctx context.Context) error {
	return h.succeeded(h.change(ctx, &h.changing, "", sshexec.Script{Body: sshexec.Call("clear_fence"), Timeout: changeTimeout}))
}

// RunMaintenanceCheck runs the host's own maintenance check with the names of all the hosts
// that are to go down. It returns the check's path, or "" if there is none.
func (h *Host) RunMaintenanceCheck(ctx context.Context, hosts []string) (asked string, err error) {
	program := path.Join("/etc/orchd", siteCheck)
	if !h.cfg.Host.SSH.Root() {
		program = path.Join(h.cfg.Host.Dir, siteCheck)
	}
	reply, err := h.Read(ctx, sshexec.Script{
		Functions: scripts("check"), Body: sshexec.Call("ask_site", append([]string{program}, hosts...)...), Timeout: siteTimeout,
	})
	if errors.Is(err, sshexec.ErrUnreachable) || err == nil && reply.Stdout == "" {
		program = ""
	}
	return program, h.succeeded(reply, err)
}

// Read runs a script that changes nothing.
func (h *Host) Read(ctx context.Context, script sshexec.Script) (sshexec.Reply, error) {
	script.Functions = scripts("fence") + script.Functions
	script.Body = sshexec.Call("setup", h.cfg.Host.Dir, h.cfg.Units) + script.Body
	return h.cfg.Runner.Run(ctx, script)
}

// Change runs a driver's script behind the fence. Such scripts run one at a time, but do not wait for Apply.
func (h *Host) Change(ctx context.Context, script sshexec.Script) (sshexec.Reply, error) {
	return h.change(ctx, &h.driving, h.cfg.Fence.call("drivers_lane"), script)
}

// change runs a script under one of the host's locks, which its children do not inherit.
func (h *Host) change(ctx context.Context, order *sync.Mutex, lane string, script sshexec.Script) (sshexec.Reply, error) {
	order.Lock()
	defer order.Unlock()
	script.Body = lane + h.cfg.Fence.raise() + "{\n" + script.Body + "} 9>&-\n"
	return h.Read(ctx, script)
}

// functions returns the named scripts, after those that all work on daemons needs.
func (h *Host) functions(names ...string) string {
	return scripts("daemon", string(h.cfg.Host.Supervisor)) + scripts(names...)
}

func (h *Host) succeeded(reply sshexec.Reply, err error) error { return h.succeededFor("", reply, err) }

// succeededFor is for a script that passes on what the daemon's own programs print.
func (h *Host) succeededFor(daemon string, reply sshexec.Reply, err error) error {
	if err != nil || reply.Status == 0 {
		return err
	}
	lastLine := sshexec.LastLine(h.cfg.Masker.MaskOutput(daemon, reply.Stderr))
	return errors.New(cmp.Or(h.cfg.Masker.Quote(daemon, lastLine), fmt.Sprint("it exited with status ", reply.Status)))
}

func seconds(d time.Duration) string { return strconv.Itoa(int((d + time.Second - 1) / time.Second)) }
