package sshexec

import (
	"context"
	"fmt"
	"net"
	"sync/atomic"
	"time"

	"golang.org/x/crypto/ssh"
)

// A connection is pinged once nothing has come over it for pingAfter, which a helper's heartbeat forestalls.
// It is closed if nothing comes within pingTimeout more.
const (
	pingAfter   = 6 * time.Second
	pingTimeout = 7 * time.Second
)

var errSilent = fmt.Errorf("%w: it has not answered for %v", ErrUnreachable, pingAfter+pingTimeout)

// client is one login.
type client struct {
	*ssh.Client
	tcp *heardConn
	// silent is set once it has been closed for not answering.
	silent atomic.Bool
}

// heardConn notes when it was last read from.
type heardConn struct {
	net.Conn
	// at is the time since clockStart.
	at atomic.Int64
}

// clockStart lets a time of the monotonic clock be kept as a number.
var clockStart = time.Now()

func (c *heardConn) Read(buffer []byte) (int, error) {
	n, err := c.Conn.Read(buffer)
	c.at.Store(int64(time.Since(clockStart)))
	return n, err
}

func (c *heardConn) silence() time.Duration {
	return time.Since(clockStart) - time.Duration(c.at.Load())
}

// keepAlive closes a client that stops answering, which also fails whatever waits on it. It runs no goroutine while the client is idle.
func (c *Conn) keepAlive(open *client) {
	stop := context.AfterFunc(c.open, func() { open.Close() })
	var check func()
	check = func() {
		if open.tcp.silence() >= pingAfter && open.pingOrClose() != nil {
			stop()
			c.drop(open)
			return
		}
		time.AfterFunc(pingAfter-open.tcp.silence(), check)
	}
	time.AfterFunc(pingAfter, check)
}

// pingOrClose waits on while other data arrives, since the answer may be queued behind that.
func (c *client) pingOrClose() error {
	answered := make(chan error, 1)
	go func() { answered <- c.ping() }()
	for {
		select {
		case err := <-answered:
			return err
		case <-time.After(pingTimeout):
		}
		if c.tcp.silence() >= pingTimeout {
			c.silent.Store(true)
			c.Close()
		}
	}
}

func (c *client) ping() error {
	_, _, err := c.SendRequest("keepalive@openssh.com", true, nil)
	return err
}
