package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"time"

	"github.com/orchd/orchd/internal/hostapi/wire"
	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/pki"
	"github.com/orchd/orchd/internal/sandbox/simulated"
	"github.com/orchd/orchd/internal/sshexec"
)

// These are as in package sshexec.
const (
	dialTimeout  = 10 * time.Second
	silenceLimit = 13 * time.Second
)

var (
	errSilent = fmt.Errorf("%w: it has not answered for %v", sshexec.ErrUnreachable, silenceLimit)
	errReset  = fmt.Errorf("%w: the connection has ended", sshexec.ErrInterrupted)
)

// conn stands in for a leader's SSH connection to a host. It implements supervisor.Runner.
type conn struct {
	from   *serverProcess
	to     *host
	pinned string
	open   context.Context
	shut   context.CancelFunc
}

func (p *serverProcess) newConn(h inventory.Host) *conn {
	c := &conn{from: p, to: p.world.host(h.Name), pinned: h.SSH.HostKey}
	c.open, c.shut = context.WithCancel(p.alive)
	return c
}

func (c *conn) Close() { c.shut() }

func (*conn) Upload(context.Context, string, io.Reader) error { return errors.ErrUnsupported }

// dial waits for the way to the host.
func (p *serverProcess) dial(ctx context.Context, to *host) error {
	network := p.world.network
	reached := network.await(ctx, dialTimeout, func() bool { return network.connects(p.name, to.name) && to.isOn() })
	if !reached || !sleep(ctx, min(10*network.latency(), dialTimeout)) || !to.isOn() || p.alive.Err() != nil {
		return fmt.Errorf("%w: %w", sshexec.ErrUnreachable, errTimedOut)
	}
	return nil
}

func (p *serverProcess) scanKey(ctx context.Context, route sshexec.Route, trust sshexec.Trust) (string, error) {
	addr, _, _ := net.SplitHostPort(route[0].Endpoint)
	h := p.world.hosts[slices.IndexFunc(p.world.hosts, func(h *host) bool { return h.addr == addr })]
	if err := p.dial(ctx, h); err != nil {
		return "", err
	}
	if offered := pki.Fingerprint(h.key); len(trust.Keys) > 0 && !slices.Contains(trust.Keys, offered) {
		return "", &sshexec.HostKeyError{Expected: trust.Keys[0], Offered: offered}
	}
	return h.key, nil
}

func (c *conn) OpenShell(ctx context.Context) (sshexec.Shell, error) {
	switch err := c.from.dial(ctx, c.to); {
	case err != nil:
		return nil, err
	case c.pinned != c.to.key:
		return nil, &sshexec.HostKeyError{Expected: pki.Fingerprint(c.pinned), Offered: pki.Fingerprint(c.to.key)}
	case c.to.refusing > 0:
		return nil, sshexec.ErrLogin
	}
	s := &session{conn: c, boot: c.to.Boot()}
	s.toHost, s.toLeader = newStream(s), newStream(s)
	s.open, s.end = context.WithCancelCause(c.open)
	c.to.sessions = append(c.to.sessions, s)
	go s.serve()
	go s.keepAlive()
	return s, nil
}

// session is one shell on a host. As the leader has it, it implements sshexec.Shell.
type session struct {
	conn *conn
	// boot is the host's, and open ends with the leader's side of the connection.
	boot, open       context.Context
	end              context.CancelCauseFunc
	toHost, toLeader *stream
}

func (s *session) getsThrough() bool {
	return s.boot.Err() == nil && s.conn.from.world.network.connects(s.conn.from.name, s.conn.to.name)
}

// keepAlive ends a session that has been silent for too long, or whose host has booted again.
func (s *session) keepAlive() {
	network := s.conn.from.world.network
	defer s.toHost.close()
	defer s.toLeader.close()
	for {
		select {
		case <-s.open.Done():
			return
		case <-network.changed:
		}
		answers := network.await(s.open, silenceLimit, func() bool { return s.getsThrough() || s.boot.Err() != nil && s.conn.to.isOn() })
		switch {
		case !answers:
			s.end(errSilent)
		case s.boot.Err() != nil:
			s.end(errReset)
		}
	}
}

// serve is the host's side. What the leader has sent may still reach it after the leader has given up.
func (s *session) serve() {
	defer s.end(errReset)
	stream := struct {
		io.Reader
		io.Writer
	}{s.toHost.reader(s.boot), s.toLeader}
	if simulated.Greet(stream) == nil {
		_ = wire.Serve(s.boot, stream, stream, s.conn.to.openHelper) // how it ended is the leader's business
	}
	// The end has to get through too.
	s.conn.from.world.network.await(s.open, time.Hour, s.getsThrough)
}

func (s *session) Read(buffer []byte) (int, error) { return s.toLeader.read(s.open, buffer) }

func (s *session) Write(data []byte) (int, error) {
	if s.open.Err() != nil {
		return 0, io.ErrClosedPipe
	}
	return s.toHost.Write(data)
}

// Lost waits as a ping would.
func (s *session) Lost() error {
	if s.open.Err() == nil && s.conn.from.world.network.await(s.open, silenceLimit, s.getsThrough) {
		return nil
	}
	if s.open.Err() == nil || errors.Is(context.Cause(s.open), errSilent) {
		return errSilent
	}
	return errReset
}

func (s *session) Close()                { s.end(errReset) }
func (*session) Stderr() string          { return "" }
func (*session) NotStarted(string) error { return sshexec.ErrShell }

// stream is one direction of a session. Its bytes wait while the way is blocked, as TCP's do.
type stream struct {
	session *session
	waiting []byte
	closed  bool
	written chan struct{}
}

func newStream(s *session) *stream { return &stream{session: s, written: make(chan struct{}, 1)} }

func (s *stream) Write(data []byte) (int, error) {
	s.waiting = append(s.waiting, data...)
	s.wake()
	return len(data), nil
}

func (s *stream) close() {
	s.closed = true
	s.wake()
}

func (s *stream) wake() {
	select {
	case s.written <- struct{}{}:
	default:
	}
}

func (s *stream) read(reading context.Context, buffer []byte) (int, error) {
	for reading.Err() == nil {
		switch through := s.session.getsThrough(); {
		case through && len(s.waiting) > 0:
			n := copy(buffer, s.waiting)
			s.waiting = s.waiting[n:]
			return n, nil
		case through && s.closed:
			return 0, io.EOF
		}
		select {
		case <-s.written:
		case <-s.session.conn.from.world.network.changed:
		case <-reading.Done():
		}
	}
	return 0, io.EOF
}

func (s *stream) reader(reading context.Context) io.Reader { return streamReader{s, reading} }

type streamReader struct {
	stream  *stream
	reading context.Context
}

func (r streamReader) Read(buffer []byte) (int, error) { return r.stream.read(r.reading, buffer) }
