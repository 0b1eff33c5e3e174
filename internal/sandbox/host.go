// Package sandbox serves SSH on loopback and runs real shells, so that orchd can be tried without machines.
package sandbox

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"errors"
	"io"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"

	"golang.org/x/crypto/ssh"
)

// HostConfig describes one embedded host.
type HostConfig struct {
	// Listen must be a loopback address. Port 0 picks a free one.
	Listen netip.AddrPort
	// Listener, if it is set, is used in place of Listen. Only this machine may be able to reach it.
	Listener *net.TCPListener
	// Home is the folder in which commands start, and Env their whole environment.
	Home string
	Env  []string
	// Authorized is written to Home's .ssh/authorized_keys if there is no such file. Its keys may log in as any user.
	Authorized ssh.PublicKey
	// NoForwarding refuses direct-tcpip channels, as sshd can be set to.
	NoForwarding bool
	// Serve, if it is set, takes each command's session in place of a shell.
	Serve func(user string, session io.ReadWriter)
	// ServeSFTP, if it is set, takes each SFTP session in place of Serve or the real files.
	ServeSFTP func(session io.ReadWriteCloser)
}

// Host is an SSH server whose commands run as the calling user.
type Host struct {
	config   HostConfig
	key      ssh.Signer
	listener *net.TCPListener
	open     context.Context
	shut     context.CancelFunc
	serving  sync.WaitGroup
	logins   atomic.Int64
}

// StartHost listens with a new host key.
func StartHost(config HostConfig) (*Host, error) {
	if config.Listener == nil && !config.Listen.Addr().IsLoopback() {
		return nil, errors.New("a sandbox host listens on loopback only")
	}
	if err := authorize(config); err != nil {
		return nil, err
	}
	_, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, err
	}
	h := &Host{config: config, listener: config.Listener}
	if h.key, err = ssh.NewSignerFromKey(private); err != nil {
		return nil, err
	}
	if h.listener == nil {
		if h.listener, err = net.ListenTCP("tcp", net.TCPAddrFromAddrPort(config.Listen)); err != nil {
			return nil, err
		}
	}
	h.open, h.shut = context.WithCancel(context.Background())
	h.serving.Go(h.accept)
	return h, nil
}

const authorizedKeys = ".ssh/authorized_keys"

func authorize(config HostConfig) error {
	path := filepath.Join(config.Home, authorizedKeys)
	if _, err := os.Stat(path); err == nil {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, ssh.MarshalAuthorizedKey(config.Authorized), 0o600)
}

func (h *Host) admits(offered ssh.PublicKey) bool {
	text, err := os.ReadFile(filepath.Join(h.config.Home, authorizedKeys))
	for err == nil {
		var key ssh.PublicKey
		if key, _, _, text, err = ssh.ParseAuthorizedKey(text); err == nil && bytes.Equal(key.Marshal(), offered.Marshal()) {
			return true
		}
	}
	return false
}

// Addr is where the host listens.
func (h *Host) Addr() netip.AddrPort { return netip.MustParseAddrPort(h.listener.Addr().String()) }

// Key is the host key.
func (h *Host) Key() ssh.PublicKey { return h.key.PublicKey() }

// Logins counts the successful logins so far.
func (h *Host) Logins() int { return int(h.logins.Load()) }

// Close drops every connection and kills the commands that are still running.
func (h *Host) Close() {
	h.shut()
	h.stopListening()
	h.serving.Wait()
}

// stopListening frees the port at once. Closing alone would not, while a child that has just been forked shares the socket.
func (h *Host) stopListening() {
	// Each of these fails only if the listener is closed already.
	if raw, err := h.listener.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { _ = syscall.Shutdown(int(fd), syscall.SHUT_RDWR) })
	}
	h.listener.Close()
}

func (h *Host) accept() {
	config := &ssh.ServerConfig{PublicKeyCallback: func(_ ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
		if !h.admits(key) {
			return nil, errors.New("unknown key")
		}
		return &ssh.Permissions{}, nil
	}}
	config.AddHostKey(h.key)
	for {
		tcp, err := h.listener.Accept()
		if err != nil {
			return
		}
		h.serving.Go(func() { h.serveConn(tcp, config) })
	}
}

func (h *Host) serveConn(tcp net.Conn, config *ssh.ServerConfig) {
	defer tcp.Close()
	defer context.AfterFunc(h.open, func() { tcp.Close() })()
	conn, channels, requests, err := ssh.NewServerConn(tcp, config)
	if err != nil {
		return
	}
	h.logins.Add(1)
	h.serving.Go(func() { ssh.DiscardRequests(requests) })
	for channel := range channels {
		switch kind := channel.ChannelType(); {
		case kind == "session":
			h.serving.Go(func() { h.serveSession(conn.User(), channel) })
		case kind == "direct-tcpip" && !h.config.NoForwarding:
			h.serving.Go(func() { h.forward(channel) })
		default:
			_ = channel.Reject(ssh.Prohibited, "not served here")
		}
	}
}
