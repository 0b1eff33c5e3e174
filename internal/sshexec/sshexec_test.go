package sshexec

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"net"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"golang.org/x/crypto/ssh"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/pki"
	"github.com/orchd/orchd/internal/sandbox/sandboxtest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func connect(t *testing.T) (*sandboxtest.Host, *Conn) {
	t.Helper()
	key := sandboxtest.NewKey(t)
	host := sandboxtest.Start(t, key.PublicKey())
	target := Target{Endpoint: host.Addr().String(), User: "ops", HostKey: pki.AuthorizedKey(host.Key())}
	conn := NewConn(target, func() ([]ssh.Signer, error) { return []ssh.Signer{sandboxtest.NewKey(t), key}, nil })
	t.Cleanup(conn.Close)
	return host, conn
}

func run(t *testing.T, conn *Conn, body string) (Reply, error) {
	t.Helper()
	return conn.Run(t.Context(), Script{Body: body, Timeout: time.Minute})
}

func TestArgumentsArriveByteForByte(t *testing.T) {
	_, conn := connect(t)
	text := "a 'b' \"c\" $HOME `id` ; %s \\ \n}\n é \xff"
	reply, err := run(t, conn, Call("printf", "%s", text)+"cat; echo oops >&2; exit 7")
	require.NoError(t, err)
	assert.Equal(t, Reply{Stdout: text, Stderr: "oops\n", Status: 7}, reply)
}

func TestManyScriptsShareOneLogin(t *testing.T) {
	host, conn := connect(t)
	var callers sync.WaitGroup
	for range 3 * maxSessions {
		callers.Go(func() {
			_, err := run(t, conn, "")
			assert.NoError(t, err)
		})
	}
	callers.Wait()
	assert.Equal(t, 1, host.Logins())

	conn.client.Close()
	_, err := run(t, conn, "")
	require.NoError(t, err, "a connection that died while idle is dialled again")
}

func TestSudoNoiseIsDroppedAndItsRefusalIsShown(t *testing.T) {
	host, conn := connect(t)
	conn.target.Sudo = true
	host.Program(t, "sudo", `printf welcome; echo motd >&2; shift; "$@"; echo bye`)
	reply, err := run(t, conn, "echo hi")
	require.NoError(t, err)
	assert.Equal(t, Reply{Stdout: "hi\n"}, reply)

	host.Program(t, "sudo", `echo "sudo: a password is required" >&2; exit 1`)
	_, err = run(t, conn, "echo hi")
	require.ErrorIs(t, err, ErrShell)
	assert.ErrorContains(t, err, "a password is required")
}

func TestAScriptThatIsCutShortDoesNothing(t *testing.T) {
	witness := filepath.Join(t.TempDir(), "ran")
	framed := strings.TrimSpace(Script{Body: Call("touch", witness)}.frame("m"))
	for cut := range len(framed) + 1 {
		sh := exec.CommandContext(t.Context(), "/bin/sh", "-s")
		sh.Stdin = strings.NewReader(framed[:cut])
		_ = sh.Run()
		if cut < len(framed) {
			require.NoFileExists(t, witness, "cut after %d bytes", cut)
		}
	}
	assert.FileExists(t, witness)
}

func TestAChangedHostKeyIsRefusedWithBothFingerprints(t *testing.T) {
	host, conn := connect(t)
	old := ssh.FingerprintSHA256(host.Key())
	host.Reinstall(t)
	want := &HostKeyError{Expected: old, Offered: ssh.FingerprintSHA256(host.Key())}

	_, err := run(t, conn, "")
	assert.Equal(t, want, err)
	_, err = NewPool(nil).Scan(t.Context(), Route{conn.target}, Trust{Keys: []string{old}})
	assert.Equal(t, want, err)
	key, err := NewPool(nil).Scan(t.Context(), Route{conn.target}, Trust{})
	require.NoError(t, err)
	assert.Equal(t, want.Offered, pki.Fingerprint(key))
	assert.Zero(t, host.Logins())
}

func TestOnlyTheClustersOwnKeyDecidesTheAdviceOnFIPS(t *testing.T) {
	_, conn := connect(t)
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	ecdsaKey, err := ssh.NewSignerFromKey(private)
	require.NoError(t, err)
	ed25519Key := sandboxtest.NewKey(t)
	advice := func(own, imported ssh.Signer) string {
		stranger := NewConn(conn.target, func() ([]ssh.Signer, error) { return []ssh.Signer{own, imported}, nil })
		defer stranger.Close()
		_, err := run(t, stranger, "")
		require.ErrorIs(t, err, ErrLogin)
		return Advise(inventory.Host{Name: "h1"}, err).Error()
	}
	assert.Contains(t, advice(ed25519Key, ecdsaKey), "FIPS")
	assert.NotContains(t, advice(ecdsaKey, ed25519Key), "FIPS")
}

func TestEachKindOfTroubleHasItsOwnError(t *testing.T) {
	host, conn := connect(t)
	_, err := conn.Run(t.Context(), Script{Body: "sleep 600", Timeout: 200 * time.Millisecond})
	require.ErrorIs(t, err, ErrInterrupted)
	_, err = run(t, conn, "kill -9 $$")
	require.ErrorIs(t, err, ErrInterrupted)
	_, err = run(t, conn, "yes")
	require.ErrorIs(t, err, errTooLarge)

	stranger := NewConn(conn.target, func() ([]ssh.Signer, error) { return []ssh.Signer{sandboxtest.NewKey(t)}, nil })
	defer stranger.Close()
	_, err = run(t, stranger, "")
	require.ErrorIs(t, err, ErrLogin)

	host.Close()
	_, err = run(t, conn, "")
	require.ErrorIs(t, err, ErrUnreachable)
}

func TestAServerThatNeverSpeaksDoesNotHangTheCaller(t *testing.T) {
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer silent.Close()
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	_, err = NewPool(nil).Scan(ctx, Route{{Endpoint: silent.Addr().String()}}, Trust{})
	assert.ErrorIs(t, err, ErrUnreachable)
}
