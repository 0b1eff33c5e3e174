package sshexec

import (
	"io"
	"net"
	"strings"
	"sync"
)

// maxGreeting is the longest line that SSH allows before the key exchange.
const maxGreeting = 255

// greetingConn keeps the first bytes that a server sends. They tell an sshd that refuses us from a host that is gone.
type greetingConn struct {
	net.Conn

	mu    sync.Mutex
	first []byte
	wrote bool
}

func (c *greetingConn) Read(buffer []byte) (int, error) {
	n, err := c.Conn.Read(buffer)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.first = append(c.first, buffer[:min(n, maxGreeting-len(c.first))]...)
	return n, err
}

// Write reads the greeting of a server that closed before the client's first write, since the SSH library then reads nothing.
func (c *greetingConn) Write(data []byte) (int, error) {
	n, err := c.Conn.Write(data)
	c.mu.Lock()
	isFirst := !c.wrote
	c.wrote = true
	c.mu.Unlock()
	if err != nil && isFirst {
		_, _ = io.CopyN(io.Discard, c, maxGreeting) // Read keeps what there is
	}
	return n, err
}

// greeting returns the server's first line, and whether it has sent anything at all.
func (c *greetingConn) greeting() (line string, answered bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	line, _, _ = strings.Cut(string(c.first), "\n")
	return strings.TrimSpace(line), len(c.first) > 0
}
