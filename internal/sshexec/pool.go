package sshexec

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"time"

	"github.com/orchd/orchd/internal/inventory"
)

const (
	// A jump host that has failed is left alone for a while, however many hosts ask for it.
	minBackoff = time.Second
	maxBackoff = 30 * time.Second
	// maxScans stays well below sshd's default MaxStartups of 10.
	maxScans = 4
)

// JumpError is trouble with a jump host, which says nothing of the hosts behind it. So it does not wrap its cause.
type JumpError struct {
	Target Target
	Cause  error
}

func (e *JumpError) Error() string {
	return fmt.Sprintf("jump host %s: %v", e.Target.Endpoint, e.Cause)
}

// Route is the jump hosts, the nearest first, and then the host itself.
type Route []Target

// RouteTo returns the way to a host.
func RouteTo(h inventory.Host) (route Route) {
	for _, hop := range h.Hops() {
		route = append(route, Target{Endpoint: hop.Endpoint(), User: hop.User, HostKey: hop.HostKey})
	}
	host := &route[len(route)-1]
	host.Name = h.Name
	host.Sudo = h.SSH.Sudo()
	return route
}

// Pool shares one connection to each jump host among all the hosts behind it.
type Pool struct {
	keys  Keys
	mu    sync.Mutex
	jumps map[jumpID]*jump
	// scans has a limiter for each endpoint, which admits maxScans at once.
	scans map[string]chan struct{}
}

type jumpID struct {
	via    *jump
	target Target
}

// jump is the connection to a jump host. A nil *jump means that a host is dialled directly.
type jump struct {
	conn *Conn
	// users is guarded by the pool.
	users int

	mu       sync.Mutex
	failure  error
	backoff  time.Duration
	failedAt time.Time
}

// NewPool logs in with the keys.
func NewPool(keys Keys) *Pool {
	return &Pool{keys: keys, jumps: map[jumpID]*jump{}, scans: map[string]chan struct{}{}}
}

// Conn is NewConn for the last of the route.
func (p *Pool) Conn(route Route) *Conn { return p.ConnWith(route, p.keys) }

// ConnWith offers other keys to the last of the route.
func (p *Pool) ConnWith(route Route, keys Keys) *Conn {
	via, release := p.hold(route[:len(route)-1])
	c := newConn(context.Background(), route[len(route)-1], via, keys)
	context.AfterFunc(c.open, release)
	return c
}

// hold takes a reference to each jump host, and returns the last. Each is closed when its last reference is released.
func (p *Pool) hold(route Route) (last *jump, release func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	var held []jumpID
	for _, target := range route {
		id := jumpID{last, target}
		if p.jumps[id] == nil {
			p.jumps[id] = &jump{conn: newConn(context.Background(), target, last, p.keys)}
		}
		last = p.jumps[id]
		held = append(held, id)
		last.users++
	}
	return last, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		for _, id := range held {
			if p.jumps[id].users--; p.jumps[id].users == 0 {
				p.jumps[id].conn.Close()
				delete(p.jumps, id)
			}
		}
	}
}

// connect does not take the caller's context, since others wait for the same login.
func (j *jump) connect() (open *client, fresh bool, err error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if time.Since(j.failedAt) < j.backoff {
		return nil, false, j.failure
	}
	if open, fresh, err = j.conn.connect(j.conn.open); err == nil {
		j.backoff = 0
		return open, fresh, nil
	}
	// Only a refusal counts toward a ban.
	j.failedAt = time.Now()
	j.backoff = min(max(2*j.backoff, minBackoff), maxBackoff)
	if errors.Is(err, ErrUnreachable) {
		j.backoff = minBackoff
	}
	if _, nearer := errors.AsType[*JumpError](err); nearer {
		j.backoff = 0
	} else {
		err = &JumpError{j.conn.target, err}
	}
	j.failure = err
	return nil, false, err
}

// dial connects to the endpoint as the jump host sees it, or without one, directly.
func (j *jump) dial(ctx context.Context, endpoint string) (net.Conn, error) {
	if j == nil {
		tcp, err := (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, "tcp", endpoint)
		if err != nil {
			return nil, fmt.Errorf("%w: %w", ErrUnreachable, err)
		}
		return tcp, nil
	}
	for {
		client, fresh, err := j.connect()
		if err != nil {
			return nil, err
		}
		briefly, cancel := context.WithTimeout(ctx, dialTimeout)
		channel, err := forward(briefly, client.Client, endpoint)
		cancel()
		switch {
		case err == nil:
			return detached(channel), nil
		case errors.Is(err, ErrNoForwarding):
			return nil, &JumpError{j.conn.target, err}
		case !errors.Is(err, ErrInterrupted):
			return nil, fmt.Errorf("%w from jump host %s: %w", ErrUnreachable, j.conn.target.Endpoint, err)
		}
		// The connection died while it was idle.
		if j.conn.drop(client); fresh {
			return nil, &JumpError{j.conn.target, err}
		}
	}
}

// blame returns the jump host's trouble, if it has any, in place of an error that would count as the loss of a host behind it.
func (j *jump) blame(err error) error {
	if j == nil || !errors.Is(err, ErrUnreachable) && !errors.Is(err, ErrInterrupted) {
		return err
	}
	for {
		client, fresh, failure := j.connect()
		if failure != nil || fresh {
			return cmp.Or(failure, err)
		}
		if client.ping() == nil {
			return err
		}
		j.conn.drop(client)
	}
}

// detached returns a connection whose Close ends its reads at once. A channel's own waits for the other side.
func detached(channel net.Conn) net.Conn {
	near, far := net.Pipe()
	go func() {
		defer far.Close()
		_, _ = io.Copy(far, channel) // the near end learns of any failure by its closing
	}()
	go func() {
		defer channel.Close()
		_, _ = io.Copy(channel, far)
	}()
	return near
}
