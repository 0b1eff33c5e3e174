package dev

import (
	"fmt"
	"io"
	"net/netip"
	"os"
	"sync"
	"testing"

	"github.com/pkg/sftp"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/cli/clitest"
	"github.com/orchd/orchd/internal/hostapi/wire"
	"github.com/orchd/orchd/internal/pki"
	"github.com/orchd/orchd/internal/sandbox"
	"github.com/orchd/orchd/internal/sandbox/simhost"
	"github.com/orchd/orchd/internal/sandbox/simulated"
	"github.com/orchd/orchd/internal/supervisor/contract"
)

func TestTheSimulatedHostKeepsTheContract(t *testing.T) {
	t.Parallel()
	// A contract runs all of its cases at once. Two together can starve orchctl's TLS handshakes under the race detector.
	var turn sync.Mutex
	for supervisor, flags := range map[string][]string{
		wire.Systemd: {"--user", "root"},
		wire.Process: {"--user", "ops", "--no-sudo"},
	} {
		t.Run(supervisor, func(t *testing.T) {
			f := newFleet(t, 0)
			turn.Lock()
			defer turn.Unlock()
			machine := simhost.New(simhost.Config{Name: "h1"})
			t.Cleanup(machine.PowerOff)
			host := f.serveMachine(machine)
			add := []string{
				"host", "add", "h1", host.Addr().Addr().String(), "--yes", "--rack", "r1", "--ssh-config", "none", "--known-hosts", os.DevNull,
				"--port", fmt.Sprint(host.Addr().Port()), "--host-key", pki.AuthorizedKey(host.Key()),
			}
			f.Run(append(add, flags...)...).OK(t)
			require.EqualValues(t, supervisor, clitest.JSON[apiv1.Host](t, f.Ctl, "host", "show", "h1").Supervisor)

			contract.Run(t, contract.Rig{Ctl: f.Ctl, Host: "h1", Sh: func(script string) clitest.Result {
				stdout, stderr, status := machine.Sh(script)
				return clitest.Result{Stdout: stdout, Stderr: stderr, Code: status}
			}})
		})
	}
}

// serveMachine puts an SSH server in front of a simulated host.
func (f *fleet) serveMachine(machine *simhost.Machine) *sandbox.Host {
	keys, err := f.server.SSHKeys()
	require.NoError(f.t, err)
	// How a session has ended is the leader's business.
	host, err := sandbox.StartHost(sandbox.HostConfig{
		Listen: netip.MustParseAddrPort("127.0.0.1:0"), Home: f.t.TempDir(), Authorized: keys[0].PublicKey(),
		Serve: func(_ string, session io.ReadWriter) {
			if simulated.Greet(session) == nil {
				_ = wire.Serve(f.t.Context(), session, session, machine.OpenHelper)
			}
		},
		ServeSFTP: func(session io.ReadWriteCloser) {
			_ = sftp.NewRequestServer(session, sftp.Handlers{FilePut: uploads{machine.Files}}).Serve()
		},
	})
	require.NoError(f.t, err)
	f.t.Cleanup(host.Close)
	return host
}

// uploads puts the files that SFTP writes on a simulated host.
type uploads struct{ files *simhost.Files }

func (u uploads) Filewrite(request *sftp.Request) (io.WriterAt, error) {
	return &upload{files: u.files, path: request.Filepath}, nil
}

// upload gathers one file, whose pieces come in any order.
type upload struct {
	files *simhost.Files
	path  string

	mu      sync.Mutex
	content []byte
}

func (u *upload) WriteAt(piece []byte, offset int64) (int, error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	missing := max(int(offset)+len(piece)-len(u.content), 0)
	u.content = append(u.content, make([]byte, missing)...)
	return copy(u.content[offset:], piece), nil
}

func (u *upload) Close() error {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.files.WriteFile(u.path, u.content, 0o644)
}
