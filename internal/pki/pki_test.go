package pki

import (
	"bytes"
	"crypto/ed25519"
	"crypto/tls"
	"encoding/pem"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"
)

func newIdentity(t *testing.T, now func() time.Time) *Identity {
	t.Helper()
	id, err := NewIdentity(newCredentials(t, 0), "s1", "", nil, now)
	require.NoError(t, err)
	return id
}

func handshake(t *testing.T, server, client *tls.Config) error {
	t.Helper()
	listener, err := tls.Listen("tcp", "127.0.0.1:0", server)
	require.NoError(t, err)
	defer listener.Close()
	go func() {
		if conn, err := listener.Accept(); err == nil {
			_, _ = conn.Write([]byte{1})
			conn.Close()
		}
	}()
	conn, err := tls.DialWithDialer(&net.Dialer{Timeout: time.Minute}, "tcp", listener.Addr().String(), client)
	if err != nil {
		return err
	}
	defer conn.Close()
	_, err = conn.Read(make([]byte, 1))
	return err
}

func TestSealedDataOpensOnlyWithItsKeyAndPurpose(t *testing.T) {
	key := NewSealingKey()
	sealed := key.Seal("a", []byte("hunter2"))
	assert.NotContains(t, string(sealed), "hunter2")
	data, err := key.Open("a", sealed)
	require.NoError(t, err)
	assert.Equal(t, "hunter2", string(data))

	_, err = key.Open("b", sealed)
	require.ErrorIs(t, err, ErrWrongKey)
	_, err = NewSealingKey().Open("a", sealed)
	require.ErrorIs(t, err, ErrWrongKey)
	_, err = key.Open("a", sealed[:3])
	require.ErrorIs(t, err, ErrWrongKey)
}

func TestOnlyTheClustersOwnCertificatesAreTrusted(t *testing.T) {
	ours, theirs := newIdentity(t, time.Now), newIdentity(t, time.Now)
	require.NoError(t, handshake(t, ours.ServerTLS(), ours.PeerTLS()))
	require.NoError(t, handshake(t, ours.ServerTLS(), PinnedTLS(Pin(ours.issuers[0].ca.cert))))
	require.Error(t, handshake(t, theirs.ServerTLS(), ClientTLS(ours.issuers[0].ca.cert)))
	require.ErrorContains(t, handshake(t, theirs.ServerTLS(), PinnedTLS(Pin(ours.issuers[0].ca.cert))), "join token pins")

	foreignPeer := theirs.PeerTLS()
	foreignPeer.VerifyConnection = ours.PeerTLS().VerifyConnection
	require.Error(t, handshake(t, ours.ServerTLS(), foreignPeer))

	// Showing the pinned CA beside a certificate that it did not sign proves nothing.
	theirs.issuers[0].cert.Certificate[1] = ours.issuers[0].ca.cert.Raw
	require.ErrorContains(t, handshake(t, theirs.ServerTLS(), PinnedTLS(Pin(ours.issuers[0].ca.cert))), "unknown authority")
}

func TestACertificateIsRenewedBeforeItExpires(t *testing.T) {
	now := time.Now()
	id := newIdentity(t, func() time.Time { return now })
	first := id.issuers[0].cert.Leaf.NotAfter
	now = first.Add(-certLifetime / 3)
	cert, err := id.certificateFrom(id.issuers[0])
	require.NoError(t, err)
	assert.True(t, cert.Leaf.NotAfter.After(first))
}

func TestJoinTokens(t *testing.T) {
	token := JoinToken{Servers: []string{"a:1"}, CAPin: "pin", Secret: "s"}
	parsed, err := ParseJoinToken(token.Encode() + "\r\n")
	require.NoError(t, err)
	assert.Equal(t, token, parsed)
	_, err = ParseJoinToken(token.Encode()[:30])
	assert.ErrorContains(t, err, "cut short")
}

func TestKeyFilesAsPeopleSaveThem(t *testing.T) {
	public, private, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	sshPublic, err := ssh.NewPublicKey(public)
	require.NoError(t, err)
	plain, err := encodeSSHKey(private)
	require.NoError(t, err)
	locked, err := ssh.MarshalPrivateKeyWithPassphrase(private, "", []byte("pw"))
	require.NoError(t, err)

	for name, file := range map[string][]byte{
		"BOM and CRLF": append([]byte("\ufeff"), bytes.ReplaceAll(plain, []byte("\n"), []byte("\r\n"))...),
		"indented":     bytes.ReplaceAll(plain, []byte("\n"), []byte(" \n  ")),
		"passphrase":   pem.EncodeToMemory(locked),
	} {
		clean, err := ReadSSHKeyFile(file, []byte("pw"))
		require.NoError(t, err, name)
		key, err := SealSSHKey(NewSealingKey(), clean)
		require.NoError(t, err, name)
		assert.Equal(t, AuthorizedKey(sshPublic), key.Public, name)
	}
	_, err = ReadSSHKeyFile(pem.EncodeToMemory(locked), nil)
	require.ErrorIs(t, err, ErrPassphrase)
	_, err = ReadSSHKeyFile(ssh.MarshalAuthorizedKey(sshPublic), nil)
	assert.ErrorContains(t, err, "this is a public key")
}
