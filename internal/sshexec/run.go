package sshexec

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"
)

// maxReply bounds each of a script's output streams.
const maxReply = 8 << 20

var (
	errTimeout  = errors.New("timed out")
	errNoRoom   = errors.New("sshd allows no more sessions on the connection")
	errTooLarge = fmt.Errorf("the host printed more than %d MiB", maxReply>>20)
)

// Run runs a script in one round trip. A script that ran and failed is no error: see Reply.Status.
func (c *Conn) Run(ctx context.Context, script Script) (Reply, error) {
	var reply Reply
	ctx, cancel := context.WithTimeoutCause(ctx, script.Timeout, fmt.Errorf("%w after %v", errTimeout, script.Timeout))
	defer cancel()
	err := c.withSession(ctx, func(session *ssh.Session) (err error) {
		reply, err = c.exchange(session, script)
		return err
	})
	if err != nil {
		return Reply{}, err
	}
	return reply, nil
}

// withSession returns when ctx ends even if use does not, since no call on a
// frozen connection can be interrupted. The keepalive ends those in time.
func (c *Conn) withSession(ctx context.Context, use func(*ssh.Session) error) error {
	select {
	case c.sessions <- struct{}{}:
	case <-ctx.Done():
		return fmt.Errorf("%w: %w", ErrInterrupted, context.Cause(ctx))
	}
	done := make(chan error, 1)
	go func() {
		defer func() { <-c.sessions }()
		err := c.session(ctx, use)
		for spare := c; errors.Is(err, errNoRoom); err = spare.session(ctx, use) {
			spare = spare.spare()
		}
		done <- c.via.blame(err)
	}()
	select {
	case err := <-done:
		if ctx.Err() == nil || !errors.Is(err, ErrInterrupted) {
			return err
		}
	case <-ctx.Done():
	}
	return fmt.Errorf("%w: %w", ErrInterrupted, context.Cause(ctx))
}

// session runs use in a session of this very connection, or returns errNoRoom.
func (c *Conn) session(ctx context.Context, use func(*ssh.Session) error) error {
	client, session, err := c.takeSession(ctx)
	if err != nil {
		return err
	}
	defer c.active.Add(-1)
	defer session.Close()
	// sshd keeps an abandoned session's slot until its command ends, so a timeout costs the connection.
	defer context.AfterFunc(ctx, func() {
		if errors.Is(context.Cause(ctx), errTimeout) {
			c.drop(client)
		}
		session.Close()
	})()
	if ctx.Err() != nil {
		return ErrInterrupted
	}
	return use(session)
}

// takeSession counts the session as active, until the caller takes that back.
func (c *Conn) takeSession(ctx context.Context) (open *client, session *ssh.Session, err error) {
	others := c.active.Add(1) - 1
	if room := c.room.Load(); room > 0 && others >= room {
		err = errNoRoom
	} else {
		open, session, err = c.newSession(ctx)
	}
	if err != nil {
		c.active.Add(-1)
	}
	return open, session, err
}

// openSession asks again a few times, since sshd frees a slot a moment after its session has closed.
func openSession(client *client) (session *ssh.Session, refused bool, err error) {
	for pause := time.Millisecond; ; pause *= 4 {
		session, err = client.NewSession()
		_, refused = errors.AsType[*ssh.OpenChannelError](err)
		if !refused || pause > 100*time.Millisecond {
			return session, refused, err
		}
		time.Sleep(pause)
	}
}

// newSession dials again if the pooled connection died while idle. Nothing has been sent by then.
func (c *Conn) newSession(ctx context.Context) (*client, *ssh.Session, error) {
	for {
		client, fresh, err := c.connect(ctx)
		if err != nil {
			return nil, nil, err
		}
		session, refused, err := openSession(client)
		if err == nil {
			return client, session, nil
		}
		if others := c.active.Load() - 1; refused && others > 0 {
			if room := c.room.Load(); room == 0 || others < room {
				c.room.Store(others)
			}
			return nil, nil, errNoRoom
		}
		c.drop(client)
		if client.silent.Load() {
			return nil, nil, errSilent
		}
		if fresh && refused {
			return nil, nil, fmt.Errorf("%w as %s: sshd refuses to open a session", ErrShell, c.target.User)
		}
		if fresh {
			return nil, nil, fmt.Errorf("%w: open a session: %w", ErrUnreachable, err)
		}
	}
}

func (c *Conn) exchange(session *ssh.Session, script Script) (Reply, error) {
	marker := "orchd-" + rand.Text()
	stdout := &bounded{session: session}
	stderr := &bounded{session: session}
	session.Stdin = strings.NewReader(script.frame(marker))
	session.Stdout = stdout
	session.Stderr = stderr
	err := session.Run(c.target.shellCommand())
	if stdout.overflowed || stderr.overflowed {
		return Reply{}, errTooLarge
	}
	if reply, complete := unframe(marker, stdout.text.String(), stderr.text.String()); complete {
		return reply, nil
	}
	_, exited := errors.AsType[*ssh.ExitError](err)
	if (err == nil || exited) && !strings.Contains(stdout.text.String(), marker) {
		return Reply{}, c.target.noShell(stdout.text.String(), stderr.text.String())
	}
	return Reply{}, fmt.Errorf("%w: the connection or the shell ended in mid-command", ErrInterrupted)
}

func (t Target) shellCommand() string {
	if t.Sudo {
		return "sudo -n /bin/sh -s"
	}
	return "/bin/sh -s"
}

// noShell is the error for a login that ended before its script began.
func (t Target) noShell(stdout, stderr string) error {
	return fmt.Errorf("%w as %s: %s", ErrShell, t.User, cmp.Or(LastLine(stderr), LastLine(stdout), "the login ended without a word"))
}

// bounded collects a stream, and ends the session if it grows past maxReply.
type bounded struct {
	session    *ssh.Session
	text       strings.Builder
	overflowed bool
}

func (b *bounded) Write(p []byte) (int, error) {
	if b.text.Len()+len(p) > maxReply {
		b.overflowed = true
		b.session.Close()
		return 0, errTooLarge
	}
	return b.text.Write(p)
}
