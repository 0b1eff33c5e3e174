// Package supervisor installs, observes and removes daemons on a host.
package supervisor

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"path"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/sshexec"
)

const (
	observeTimeout = 20 * time.Second
	// changeTimeout allows for a wait on the host's lock and a daemon that has to be killed.
	changeTimeout = 3 * time.Minute
)

var (
	//go:embed scripts/fence.sh
	fenceScript string
	//go:embed scripts/check.sh
	checkScript string
	//go:embed scripts/folder.sh
	folderScript string
	//go:embed scripts/systemd.sh
	systemdScript string
)

// Runner runs scripts on one host.
type Runner interface {
	Run(ctx context.Context, script sshexec.Script) (sshexec.Reply, error)
}

// Paths says where orchd writes on a host.
type Paths struct {
	// Root holds the fence, the lock and the daemons' folders.
	Root  string
	Units string
}

// SystemPaths is apart from a server's data folder, since a server may be a host too.
var SystemPaths = Paths{Root: "/var/lib/orchd-host", Units: "/etc/systemd/system"}

// Fence is one leader's authority. A host refuses a change whose generation,
// term and sequence number are not above those of the last that it took.
type Fence struct {
	Cluster    string
	Generation uint64
	Term       uint64
	// seq is shared by all hosts, so that it keeps rising for one that is removed and added again.
	seq atomic.Uint64
}

func (f *Fence) next() string {
	number := func(n uint64) string { return strconv.FormatUint(n, 10) }
	return sshexec.Call("raise_fence", f.Cluster, number(f.Generation), number(f.Term), number(f.seq.Add(1)))
}

// Host works on one host on behalf of one leader.
type Host struct {
	runner Runner
	paths  Paths
	fence  *Fence
	// changing makes changes reach the host in the order of their sequence numbers.
	changing sync.Mutex
}

// NewHost returns the supervisor of the host that runner reaches.
func NewHost(runner Runner, paths Paths, fence *Fence) *Host {
	return &Host{runner: runner, paths: paths, fence: fence}
}

// Dir is the daemon's own folder.
func (h *Host) Dir(d spec.Daemon) string { return path.Join(h.paths.Root, "daemons", d.Name) }

// Check says why the host is unusable, if it is. It changes nothing.
func (h *Host) Check(ctx context.Context) error {
	script := sshexec.Script{Functions: checkScript, Body: sshexec.Call("check_host", h.fence.Cluster), Timeout: observeTimeout}
	return succeeded(h.Read(ctx, script))
}

// Observe reports the host's daemons. A command from before may still be on
// its way, so only the report of Apply proves that a daemon is absent.
func (h *Host) Observe(ctx context.Context, query Query) (Report, error) {
	return parseReport(h.Read(ctx, sshexec.Script{
		Functions: folderScript + systemdScript, Body: query.calls(h.fence.Cluster), Timeout: observeTimeout,
	}))
}

// Apply raises the fence, carries out the batch and observes, in one round
// trip. It is safe to repeat, and never restarts a daemon that runs.
func (h *Host) Apply(ctx context.Context, batch Batch, query Query) (Report, error) {
	return parseReport(h.Change(ctx, sshexec.Script{
		Functions: folderScript + systemdScript, Body: h.batchCalls(batch) + query.calls(h.fence.Cluster), Timeout: changeTimeout,
	}))
}

// Read runs a script that changes nothing.
func (h *Host) Read(ctx context.Context, script sshexec.Script) (sshexec.Reply, error) {
	script.Functions = fenceScript + script.Functions
	script.Body = sshexec.Call("setup", h.paths.Root, h.paths.Units) + script.Body
	return h.runner.Run(ctx, script)
}

// Change runs a script behind the fence and under the host's lock, which its children do not inherit.
func (h *Host) Change(ctx context.Context, script sshexec.Script) (sshexec.Reply, error) {
	h.changing.Lock()
	defer h.changing.Unlock()
	script.Body = h.fence.next() + "{\n" + script.Body + "} 9>&-\n"
	return h.Read(ctx, script)
}

func succeeded(reply sshexec.Reply, err error) error {
	if err == nil && reply.Status != 0 {
		err = errors.New(cmp.Or(sshexec.LastLine(reply.Stderr), fmt.Sprint("the script ended with status ", reply.Status)))
	}
	return err
}
