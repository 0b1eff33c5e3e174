package supervisor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync/atomic"
	"time"

	"github.com/orchd/orchd/internal/hostapi"
	"github.com/orchd/orchd/internal/hostapi/wire"
	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/sshexec"
)

// session is one run of the helper.
type session struct {
	client *wire.Client
	// ended closes once cause is set.
	ended chan struct{}
	// cause is an error of sshexec's if the host no longer answers. A helper that fails on a host that does is no loss of the host.
	cause error
	// told is set once a caller has been given the cause.
	told atomic.Bool
}

// overdueError is for a request that takes too long although the helper's heartbeat goes on.
type overdueError time.Duration

func (e overdueError) Error() string {
	return fmt.Sprintf("it has not answered a request within %v", time.Duration(e))
}

// connect returns the session, and whether it had to be started.
func (h *Host) connect(ctx context.Context) (s *session, fresh bool, err error) {
	select {
	case h.connecting <- struct{}{}:
		defer func() { <-h.connecting }()
	case <-ctx.Done():
		return nil, false, asInterruption(context.Cause(ctx))
	}
	if last := h.session; last != nil {
		if last.client.Context().Err() == nil {
			return last, false, nil
		}
		<-last.ended
		h.session = nil
		// A host that has gone silent would take as long again to fail a new login.
		if errors.Is(last.cause, sshexec.ErrUnreachable) && !last.told.Load() {
			return nil, false, last.cause
		}
	}
	shell, err := h.startHelper(ctx)
	if err != nil {
		return nil, false, err
	}
	host := h.cfg.Host
	if !host.SSH.Root() {
		host.Supervisor = inventory.Process
	}
	hello := wire.Hello{Cluster: h.cfg.Fence.Cluster, Dir: dirOf(host), Supervisor: string(host.Supervisor), Addr: host.Addr, NoSudo: !host.SSH.Root()}
	s = &session{client: wire.NewClient(shell, hello, h.hear), ended: make(chan struct{})}
	context.AfterFunc(s.client.Context(), func() {
		s.cause = h.closeSession(shell, context.Cause(s.client.Context()))
		close(s.ended)
		h.cfg.OnNews()
	})
	h.session = s
	return s, true, nil
}

// closeSession returns why the session has ended.
func (h *Host) closeSession(shell sshexec.Shell, cause error) error {
	lost := shell.Lost()
	shell.Close()
	switch {
	case lost != nil:
		return lost
	case errors.Is(cause, io.EOF) || errors.Is(cause, io.ErrUnexpectedEOF):
		firstWords := firstLine(h.cfg.Masker.MaskOutput("", shell.Stderr()))
		return fmt.Errorf("the helper has ended: %s", cmp.Or(h.cfg.Masker.Quote("", firstWords), "it may have been killed"))
	}
	return fmt.Errorf("the helper has failed: %s", clip(cause.Error()))
}

// hear takes in what the helper sends unasked.
func (h *Host) hear(news wire.Reply) {
	h.keepUsage(news.Usage)
	if news.Changed {
		h.cfg.OnNews()
	}
}

func (h *Host) keepUsage(usage []hostapi.Usage) {
	if len(usage) > 0 {
		slices.SortFunc(usage, func(a, b hostapi.Usage) int { return cmp.Compare(a.PID, b.PID) })
		h.usage.Store(&usage)
	}
}

// Usage returns what the daemon with this main process was last measured to take.
func (h *Host) Usage(pid int) (usage hostapi.Usage, known bool) {
	all := h.usage.Load()
	if all == nil {
		return usage, false
	}
	at, known := slices.BinarySearchFunc(*all, pid, func(u hostapi.Usage, pid int) int { return cmp.Compare(u.PID, pid) })
	if !known {
		return usage, false
	}
	return (*all)[at], true
}

// call makes one round trip. The limit does not count the start of a session.
func (h *Host) call(ctx context.Context, request wire.Request, limit time.Duration) (wire.Reply, error) {
	began := time.Now()
	reply, err := h.deliver(ctx, request, limit)
	h.cfg.OnRoundTrip(time.Since(began), err)
	if err == nil && reply.Error != "" {
		err = errors.New(h.cfg.Masker.Quote("", clip(h.cfg.Masker.MaskOutput("", reply.Error))))
	}
	h.keepUsage(reply.Usage)
	return reply, err
}

// deliver repeats an observation if the connection turns out to have ended while it was idle.
func (h *Host) deliver(ctx context.Context, request wire.Request, limit time.Duration) (wire.Reply, error) {
	for {
		s, fresh, err := h.connect(ctx)
		if err != nil {
			return wire.Reply{}, err
		}
		reply, err := s.call(ctx, request, limit)
		onlyObserves := request.Query != nil && request.Batch == nil
		if fresh || !onlyObserves || !errors.Is(err, sshexec.ErrInterrupted) || ctx.Err() != nil {
			return reply, err
		}
	}
}

// call ends the session if an observation is overdue, since every later one would wait behind it.
func (s *session) call(ctx context.Context, request wire.Request, limit time.Duration) (wire.Reply, error) {
	limited, cancel := context.WithTimeoutCause(ctx, limit, overdueError(limit))
	defer cancel()
	reply, err := s.client.Call(limited, request)
	switch {
	case err == nil:
		return reply, nil
	case ctx.Err() != nil:
		return reply, asInterruption(err)
	case errors.Is(err, wire.ErrEnded):
	case request.Query == nil:
		return reply, fmt.Errorf("the helper has failed: %w", err)
	default:
		s.client.End(err)
	}
	<-s.ended
	s.told.Store(true)
	return reply, s.cause
}
