package sshexec

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"golang.org/x/crypto/ssh"
)

// Shell is a /bin/sh on a host, under sudo where needed, whose standard input and output stay open.
type Shell interface {
	io.ReadWriter
	// Close ends the connection too. Closing the channel alone would leave its command running, in a slot that sshd keeps.
	Close()
	// Lost is for a shell that has ended or gone quiet. It returns nil if the host still answers, and otherwise why it does not.
	Lost() error
	// Stderr returns what a shell that has been closed printed there.
	Stderr() string
	// NotStarted is the error for a closed shell that ran none of its commands, given what the login printed.
	NotStarted(stdout string) error
}

// sessionShell is a Shell in an SSH session.
type sessionShell struct {
	io.Reader
	io.Writer
	stderr io.Reader
	conn   *Conn
	client *client
	once   sync.Once
}

// OpenShell starts one. It takes its commands from what is written to it.
func (c *Conn) OpenShell(ctx context.Context) (Shell, error) {
	for conn := c; ; conn = conn.spare() {
		shell, err := conn.openShell(ctx)
		if !errors.Is(err, errNoRoom) {
			return shell, c.via.blame(err)
		}
	}
}

func (c *Conn) openShell(ctx context.Context) (Shell, error) {
	client, session, err := c.takeSession(ctx)
	if err != nil {
		return nil, err
	}
	shell := &sessionShell{conn: c, client: client}
	if err := shell.start(session); err != nil {
		defer shell.Close()
		if client.ping() == nil {
			return nil, c.target.noShell("", err.Error())
		}
		return nil, shell.loss()
	}
	return shell, nil
}

func (s *sessionShell) start(session *ssh.Session) error {
	// These fail only once the session has been started.
	s.Writer, _ = session.StdinPipe()
	s.Reader, _ = session.StdoutPipe()
	s.stderr, _ = session.StderrPipe()
	return session.Start(s.conn.target.shellCommand())
}

func (s *sessionShell) Close() {
	s.once.Do(func() {
		s.conn.drop(s.client)
		s.conn.active.Add(-1)
	})
}

func (s *sessionShell) Lost() error {
	if s.client.ping() == nil {
		return nil
	}
	if s.conn.open.Err() != nil {
		return s.loss()
	}
	return s.conn.via.blame(s.loss())
}

func (s *sessionShell) loss() error {
	if s.client.silent.Load() {
		return errSilent
	}
	return fmt.Errorf("%w: the connection has ended", ErrInterrupted)
}

// Stderr is bounded by SSH's window.
func (s *sessionShell) Stderr() string {
	text, _ := io.ReadAll(s.stderr) // it ends with the connection
	return string(text)
}

func (s *sessionShell) NotStarted(stdout string) error {
	return s.conn.target.noShell(stdout, s.Stderr())
}
