// Package supervisor is the leader's side of a host. It starts the helper there, tells it what to install, observe and
// remove, and believes of its answers only what is bounded and masked.
package supervisor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/orchd/orchd/internal/helper/builds"
	"github.com/orchd/orchd/internal/hostapi"
	"github.com/orchd/orchd/internal/hostapi/wire"
	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/sshexec"
)

const (
	// observeTimeout allows for the slowest health check, and for a disk that does not answer.
	observeTimeout = 25 * time.Second
	// changeTimeout allows for a wait on the host's lock, and for copying artifacts.
	changeTimeout = 5 * time.Minute
)

// errIncomplete is for a reply that lacks what was asked for.
var errIncomplete = errors.New("the helper's answer is incomplete")

// Runner reaches one host.
type Runner interface {
	OpenShell(ctx context.Context) (sshexec.Shell, error)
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

// next is for a change that takes one of the host's locks.
func (f *Fence) next() wire.Fence {
	return wire.Fence{Generation: f.Generation, Term: f.Term, Seq: f.seq.Add(1)}
}

// leader is for work that takes no lock, and is refused only once a later leader has been there.
func (f *Fence) leader() wire.Fence { return wire.Fence{Generation: f.Generation, Term: f.Term} }

// Config is what a Host works with.
type Config struct {
	Runner  Runner
	Helpers builds.Source
	Host    inventory.Host
	Fence   *Fence
	Masker  Masker
	// OnNews, if it is set, hears that the last report may no longer hold: the helper says so, or has gone. It must not block.
	OnNews func()
	// OnRoundTrip, if it is set, hears how long each request took, and why no reply came.
	OnRoundTrip func(took time.Duration, err error)
}

// Masker takes secrets out of whatever a daemon, its check or its hook prints.
type Masker interface {
	// MaskOutput is for the daemon with the name, or without one, for what the host itself says.
	MaskOutput(daemon, output string) string
	// Quote marks output that has been masked and is to end a message, if not everyone may read it.
	Quote(daemon, output string) string
}

// Host works on one host on behalf of one leader. Its helper ends when the Runner is closed.
type Host struct {
	cfg Config
	// changing and driving make changes reach the host in the order of their sequence numbers.
	changing, driving sync.Mutex

	// connecting guards session. It is a channel, so that a wait for it can be given up.
	connecting chan struct{}
	session    *session

	// usage is in order of pid.
	usage  atomic.Pointer[[]hostapi.Usage]
	facts  atomic.Pointer[hostapi.Facts]
	relays atomic.Uint64
}

// NewHost returns the supervisor of a host.
func NewHost(cfg Config) *Host {
	if cfg.OnNews == nil {
		cfg.OnNews = func() {}
	}
	if cfg.OnRoundTrip == nil {
		cfg.OnRoundTrip = func(time.Duration, error) {}
	}
	return &Host{cfg: cfg, connecting: make(chan struct{}, 1)}
}

// Observe reports the host's daemons. A command from before may still be on
// its way, so only the report of Apply proves that a daemon is absent.
func (h *Host) Observe(ctx context.Context, query hostapi.Query) (hostapi.Report, error) {
	reply, err := h.call(ctx, wire.Request{Query: queryMessage(query)}, observeTimeout)
	return h.report(ctx, query, reply, err)
}

// Apply raises the fence, carries out the batch and observes, in one round
// trip. It is safe to repeat, and stops only the daemons that the batch says to.
func (h *Host) Apply(ctx context.Context, batch hostapi.Batch, query hostapi.Query) (hostapi.Report, error) {
	reply, err := h.change(ctx, &h.changing, wire.Request{Batch: h.batchMessage(batch), Query: queryMessage(query)}, changeTimeout)
	return h.report(ctx, query, reply, err)
}

// Halt stops every daemon, whatever the fence says. It is for a sandbox that shuts down.
func (h *Host) Halt(ctx context.Context) error {
	_, err := h.call(ctx, wire.Request{Halt: true}, changeTimeout)
	return err
}

// ClearFence frees the host for another cluster, and takes the helper off it.
func (h *Host) ClearFence(ctx context.Context) error {
	_, err := h.change(ctx, &h.changing, wire.Request{Release: true}, changeTimeout)
	return err
}

// change makes a request that runs under one of the host's locks.
func (h *Host) change(ctx context.Context, order *sync.Mutex, request wire.Request, limit time.Duration) (wire.Reply, error) {
	order.Lock()
	defer order.Unlock()
	request.Fence = h.cfg.Fence.next()
	return h.call(ctx, request, limit)
}

// failureOf passes on the last line of a program that has failed. A daemon is named if the program is that daemon's own.
func (h *Host) failureOf(daemon string, output wire.Output, limit time.Duration) error {
	switch {
	case output.TimedOut:
		return fmt.Errorf("it did not end within %ss", seconds(limit))
	case output.Status == 0:
		return nil
	}
	lastLine := sshexec.LastLine(h.cfg.Masker.MaskOutput(daemon, string(output.Stderr)))
	return errors.New(cmp.Or(h.cfg.Masker.Quote(daemon, lastLine), fmt.Sprint("it exited with status ", output.Status)))
}

func seconds(d time.Duration) string { return strconv.Itoa(int(wholeSeconds(d) / time.Second)) }

func wholeSeconds(d time.Duration) time.Duration { return (d + time.Second - 1).Truncate(time.Second) }
