// Package sshexec logs in to hosts, and runs shells there over pooled SSH connections.
package sshexec

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/crypto/ssh"
)

const (
	dialTimeout = 10 * time.Second
	// maxSessions leaves room for a Shell within sshd's default of 10.
	maxSessions = 9
)

// Why a script did not run to its end. Only ErrUnreachable and ErrInterrupted
// suggest that the host is lost, and only after ErrInterrupted may the script
// have run, or still be running.
var (
	ErrUnreachable = errors.New("unreachable")
	ErrInterrupted = errors.New("no complete reply")
	ErrHostKey     = errors.New("the host key has changed")
	ErrLogin       = errors.New("login refused")
	ErrHandshake   = errors.New("the host answers, but the SSH handshake fails")
	ErrShell       = errors.New("cannot run /bin/sh")
)

var errNoSuchKey = fmt.Errorf("%w: the host has no key or certificate of the pinned type", ErrHostKey)

// ed25519Error is an ErrLogin while the cluster's own key is of that type.
type ed25519Error struct{ error }

func (e *ed25519Error) Unwrap() error { return e.error }

// Target is a host to log in to.
type Target struct {
	Endpoint string
	User     string
	// HostKey is the only key accepted, in authorized_keys form. With "cert-authority"
	// in front, it has to have signed a certificate for the endpoint's host or for Name.
	HostKey string
	Name    string
	// Sudo runs scripts under sudo -n.
	Sudo bool
}

// Keys returns the keys to offer at a login, with the cluster's own first.
type Keys func() ([]ssh.Signer, error)

// Conn is one host's connection. It is dialled when needed and shared by all callers.
type Conn struct {
	target Target
	// via is the connection to the jump host through which this one is dialled, if there is one.
	via  *jump
	keys Keys
	open context.Context
	shut context.CancelFunc

	sessions chan struct{}
	// room is how many sessions sshd has turned out to allow at once, or 0. Any more use the spare connection.
	room, active atomic.Int32
	spare        func() *Conn

	dialing sync.Mutex
	client  *client
}

// NewConn does not dial yet.
func NewConn(target Target, keys Keys) *Conn { return newConn(context.Background(), target, nil, keys) }

func newConn(parent context.Context, target Target, via *jump, keys Keys) *Conn {
	c := &Conn{target: target, via: via, keys: keys, sessions: make(chan struct{}, maxSessions)}
	c.open, c.shut = context.WithCancel(parent)
	c.spare = sync.OnceValue(func() *Conn { return newConn(c.open, target, via, keys) })
	return c
}

// Close ends the connection for good.
func (c *Conn) Close() { c.shut() }

// Login connects, and runs nothing.
func (c *Conn) Login(ctx context.Context) error {
	_, _, err := c.connect(ctx)
	return err
}

// connect returns the open client, and whether it had to be dialled.
func (c *Conn) connect(ctx context.Context) (open *client, fresh bool, err error) {
	c.dialing.Lock()
	defer c.dialing.Unlock()
	if c.client != nil {
		return c.client, false, nil
	}
	config, err := c.target.verifying()
	if err != nil {
		return nil, false, err
	}
	signers, err := c.keys()
	if err != nil {
		return nil, false, err
	}
	config.User = c.target.User
	config.Auth = []ssh.AuthMethod{ssh.PublicKeys(signers...)}
	c.client, err = dial(ctx, c.via, c.target.Endpoint, config)
	if errors.Is(err, errNoSuchKey) {
		// This fails too, and finds out which key the host has now.
		config.HostKeyAlgorithms = anyKey()
		c.client, err = dial(ctx, c.via, c.target.Endpoint, config)
	}
	ownIsEd25519 := len(signers) > 0 && strings.HasPrefix(signers[0].PublicKey().Type(), ssh.KeyAlgoED25519)
	if _, atJump := errors.AsType[*JumpError](err); !atJump && errors.Is(err, ErrLogin) && ownIsEd25519 {
		err = &ed25519Error{err}
	}
	if err != nil {
		return nil, false, err
	}
	c.keepAlive(c.client)
	return c.client, true, nil
}

func (c *Conn) drop(client *client) {
	client.Close()
	c.dialing.Lock()
	defer c.dialing.Unlock()
	if c.client == client {
		c.client = nil
	}
}

func dial(ctx context.Context, via *jump, endpoint string, config *ssh.ClientConfig) (*client, error) {
	tcp, err := via.dial(ctx, endpoint)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	// The library puts no deadline on the handshake.
	keep := context.AfterFunc(ctx, func() { tcp.Close() })
	heard := &heardConn{Conn: tcp}
	server := &greetingConn{Conn: heard}
	conn, channels, requests, err := ssh.NewClientConn(server, endpoint, config)
	if !keep() {
		return nil, fmt.Errorf("%w: %s accepted the connection but did not finish the SSH handshake", ErrUnreachable, endpoint)
	}
	if err != nil {
		return nil, explainHandshake(err, config.User, server)
	}
	go refuseAll(channels, requests)
	// ssh.NewClient would start three goroutines, for what only a client that takes connections needs.
	return &client{Client: &ssh.Client{Conn: conn}, tcp: heard}, nil
}

// refuseAll answers whatever the server asks for, until the connection ends.
func refuseAll(channels <-chan ssh.NewChannel, requests <-chan *ssh.Request) {
	for channels != nil || requests != nil {
		// An answer fails only with the connection.
		select {
		case channel, open := <-channels:
			if !open {
				channels = nil
			} else {
				_ = channel.Reject(ssh.Prohibited, "orchd takes no channels")
			}
		case request, open := <-requests:
			if !open {
				requests = nil
			} else {
				_ = request.Reply(false, nil)
			}
		}
	}
}

func explainHandshake(err error, user string, server *greetingConn) error {
	if mismatch, ok := errors.AsType[*HostKeyError](err); ok {
		return mismatch
	}
	if invalid, ok := errors.AsType[*certificateError](err); ok {
		return invalid
	}
	if negotiation, ok := errors.AsType[*ssh.AlgorithmNegotiationError](err); ok && negotiation.What == "host key" {
		return errNoSuchKey
	}
	// The library has no error types for these.
	if text := err.Error(); strings.Contains(text, "unable to authenticate") || strings.Contains(text, "authentication failures") {
		return fmt.Errorf("%w for user %s", ErrLogin, user)
	}
	greeting, answered := server.greeting()
	switch {
	case !answered:
		// A proxy in front of a dead host also accepts a connection and closes it.
		return fmt.Errorf("%w: %w", ErrUnreachable, err)
	case !strings.HasPrefix(greeting, "SSH-"):
		return fmt.Errorf("%w: it says %q", ErrHandshake, greeting)
	}
	return fmt.Errorf("%w: %s", ErrHandshake, LastLine(strings.TrimPrefix(err.Error(), "ssh: handshake failed: ")))
}
