package sshexec

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"time"

	"github.com/pkg/sftp"
	"golang.org/x/crypto/ssh"

	"github.com/orchd/orchd/internal/stall"
)

// stallTimeout ends an upload that makes no progress. A slow one may take as long as it needs.
const stallTimeout = time.Minute

// Why a jump host made no connection.
var (
	// ErrNoForwarding means that sshd does not allow it.
	ErrNoForwarding = errors.New("sshd does not forward connections")
	// errConnect means that the host tried, and could not connect.
	errConnect = errors.New("cannot connect")
)

func forward(ctx context.Context, client *ssh.Client, address string) (net.Conn, error) {
	conn, err := client.DialContext(ctx, "tcp", address)
	refusal, refused := errors.AsType[*ssh.OpenChannelError](err)
	switch {
	case err == nil || ctx.Err() != nil:
		return conn, err
	case !refused:
		return nil, fmt.Errorf("%w: %w", ErrInterrupted, err)
	// OpenSSH 9 gives a forward that its settings forbid the same code as a failed one, but no cause.
	case refusal.Reason != ssh.ConnectionFailed || refusal.Message == "open failed":
		return nil, ErrNoForwarding
	}
	return nil, fmt.Errorf("%w to %s: %s", errConnect, address, strings.ToLower(LastLine(refusal.Message)))
}

// Upload streams content to a file, as the user who logs in: by SFTP, or where that does not start, through cat.
func (c *Conn) Upload(ctx context.Context, path string, content io.Reader) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stalled := stall.After(stallTimeout, func() { cancel(fmt.Errorf("%w: no progress for %v", errTimeout, stallTimeout)) })
	defer stalled.Stop()
	content = stalled.Watch(content)
	err := c.withSession(ctx, func(session *ssh.Session) error { return uploadBySFTP(session, path, content) })
	if errors.Is(err, errNoSFTP) {
		err = c.withSession(ctx, func(session *ssh.Session) error { return uploadByCat(session, path, content) })
	}
	return err
}

// errNoSFTP means that SFTP did not start. None of the content has been read, so it can be sent another way.
var errNoSFTP = errors.New("cannot use SFTP")

func uploadBySFTP(session *ssh.Session, path string, content io.Reader) error {
	client, err := startSFTP(session)
	if err != nil {
		return errNoSFTP
	}
	defer client.Close()
	file, err := client.Create(path)
	if err != nil {
		return errNoSFTP // it may be confined to another folder
	}
	_, err = file.ReadFromWithConcurrency(content, 0)
	return errors.Join(err, file.Close())
}

// uploadByCat sends the path as the first line, so that the command is fixed and any login shell reads it alike.
func uploadByCat(session *ssh.Session, path string, content io.Reader) error {
	stderr := &bounded{session: session}
	session.Stdin = io.MultiReader(strings.NewReader(path+"\n"), content)
	session.Stderr = stderr
	if err := session.Run(`/bin/sh -c 'IFS= read -r path && exec cat >"$path"'`); err != nil {
		return fmt.Errorf("write %s: %s", path, cmp.Or(LastLine(stderr.text.String()), err.Error()))
	}
	return nil
}

func startSFTP(session *ssh.Session) (*sftp.Client, error) {
	in, err := session.StdinPipe()
	if err != nil {
		return nil, err
	}
	out, err := session.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := session.RequestSubsystem("sftp"); err != nil {
		return nil, err
	}
	return sftp.NewClientPipe(out, in)
}
