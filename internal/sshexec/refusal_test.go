package sshexec

import (
	"io"
	"net"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"github.com/orchd/orchd/internal/pki"
	"github.com/orchd/orchd/internal/sandbox/sandboxtest"
)

// serveEach returns the address of a server that closes each connection once serve returns.
func serveEach(t *testing.T, serve func(net.Conn)) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			serve(conn)
			conn.Close()
		}
	}()
	return listener.Addr().String()
}

func TestAnSSHDThatAnswersAndRefusesIsNotUnreachable(t *testing.T) {
	key := sandboxtest.NewKey(t)
	says := func(text string) func(net.Conn) {
		return func(conn net.Conn) { _, _ = io.WriteString(conn, text) }
	}
	offers := func(algorithms ssh.Config) func(net.Conn) {
		config := &ssh.ServerConfig{Config: algorithms, NoClientAuth: true}
		config.AddHostKey(key)
		return func(conn net.Conn) { _, _, _, _ = ssh.NewServerConn(conn, config) }
	}
	bastion := sandboxtest.Start(t, key.PublicKey())
	jump := Target{Endpoint: bastion.Addr().String(), User: "ops", HostKey: pki.AuthorizedKey(bastion.Key())}
	login := func(route ...Target) error {
		conn := NewPool(func() ([]ssh.Signer, error) { return []ssh.Signer{key}, nil }).Conn(route)
		defer conn.Close()
		return conn.Login(t.Context())
	}
	target := func(serve func(net.Conn)) Target {
		return Target{Endpoint: serveEach(t, serve), User: "ops", HostKey: pki.AuthorizedKey(key.PublicKey())}
	}

	for want, serve := range map[string]func(net.Conn){
		"Not allowed at this time": says("Not allowed at this time\r\n"),
		"Exceeded MaxStartups":     says("Exceeded MaxStartups\r\n"),
		"handshake":                says("SSH-2.0-OpenSSH_9.8\r\n"),
		"key exchange":             offers(ssh.Config{KeyExchanges: []string{ssh.InsecureKeyExchangeDH1SHA1}}),
		"cipher":                   offers(ssh.Config{Ciphers: []string{ssh.InsecureCipherTripleDESCBC}}),
	} {
		refusing := target(serve)
		for _, route := range []Route{{refusing}, {jump, refusing}, {refusing, jump}} {
			err := login(route...)
			assert.ErrorContains(t, err, want)
			assert.NotErrorIs(t, err, ErrUnreachable, want)
		}
	}

	// A proxy in front of a dead host accepts, and closes without a word.
	mute := target(says(""))
	assert.ErrorIs(t, login(mute), ErrUnreachable)
	assert.ErrorIs(t, login(jump, mute), ErrUnreachable)
}
