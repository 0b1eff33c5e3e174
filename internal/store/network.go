package store

import (
	"context"
	"crypto/tls"
	"net"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/raft"

	"github.com/orchd/orchd/internal/pki"
)

// Protocol is the ALPN name by which Raft shares the API's port.
const Protocol = "orchd-raft/1"

// Network carries Raft over mutual TLS. It implements raft.StreamLayer.
type Network struct {
	address  advertised
	incoming chan net.Conn
	open     context.Context
	shut     context.CancelFunc

	mu  sync.Mutex
	tls *tls.Config
	// dialled ends the connections that were made with tls.
	dialled context.Context
	hangUp  context.CancelFunc
	// emptyPool has Raft forget its idle connections.
	emptyPool func()
}

// NewNetwork dials peers with peerTLS, and tells them to find this server at address.
func NewNetwork(address string, peerTLS *tls.Config) *Network {
	n := &Network{address: advertised(address), incoming: make(chan net.Conn), hangUp: func() {}, emptyPool: func() {}}
	n.open, n.shut = context.WithCancel(context.Background())
	n.Redial(peerTLS)
	return n
}

// Redial closes the connections that this server has made, and makes the next ones with peerTLS.
func (n *Network) Redial(peerTLS *tls.Config) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.tls = peerTLS.Clone()
	n.tls.NextProtos = []string{Protocol}
	n.hangUp()
	n.emptyPool()
	n.dialled, n.hangUp = context.WithCancel(n.open)
}

// Serve hands Raft a connection that chose Protocol, if it comes from a server
// of this cluster. It returns when the caller should close the connection.
func (n *Network) Serve(conn *tls.Conn) {
	if state := conn.ConnectionState(); !pki.IsPeer(&state) {
		return
	}
	closed := make(chan struct{})
	select {
	case n.incoming <- &watchedConn{Conn: conn, onClose: sync.OnceFunc(func() { close(closed) })}:
	case <-n.open.Done():
	}
	select {
	case <-closed:
	case <-n.open.Done():
	}
}

// Accept returns the next connection given to Serve.
func (n *Network) Accept() (net.Conn, error) {
	select {
	case conn := <-n.incoming:
		return conn, nil
	case <-n.open.Done():
		return nil, net.ErrClosed
	}
}

// target is what Dial takes. Raft pools its connections by it, so one to a server is never reused for another at the same address.
// It is neither sent nor stored.
func target(id raft.ServerID, address raft.ServerAddress) raft.ServerAddress {
	return raft.ServerAddress(id) + "@" + address
}

// Dial connects to a target, and fails if another server answers at its address.
func (n *Network) Dial(to raft.ServerAddress, timeout time.Duration) (net.Conn, error) {
	name, address, _ := strings.Cut(string(to), "@")
	n.mu.Lock()
	config, dialled := pki.OnlyTo(name, n.tls), n.dialled
	n.mu.Unlock()
	ctx, cancel := context.WithTimeout(dialled, timeout)
	defer cancel()
	conn, err := (&tls.Dialer{Config: config}).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	// Closing with the network keeps a frozen peer from delaying a shutdown.
	release := context.AfterFunc(dialled, func() { conn.Close() })
	return &watchedConn{Conn: conn, onClose: func() { release() }}, nil
}

// Close ends every connection.
func (n *Network) Close() error {
	n.shut()
	return nil
}

// Addr is the address that peers dial.
func (n *Network) Addr() net.Addr { return n.address }

type advertised string

func (advertised) Network() string  { return "tcp" }
func (a advertised) String() string { return string(a) }

type watchedConn struct {
	net.Conn
	onClose func()
}

func (c *watchedConn) Close() error {
	defer c.onClose()
	return c.Conn.Close()
}
