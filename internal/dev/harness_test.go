package dev

import (
	"bytes"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/cli/clitest"
	"github.com/orchd/orchd/internal/helper/builds/buildstest"
	"github.com/orchd/orchd/internal/inventory"
)

// fleet is a sandbox in a folder whose name needs quoting, with a notebook that daemons and hooks write to.
type fleet struct {
	*Fleet
	clitest.Ctl
	t        *testing.T
	cfg      Config
	notebook string
	// otherConfigs are orchctl config files that follow the server to another port, as the fleet's own does.
	otherConfigs []string
}

func newFleet(t *testing.T, hosts int) *fleet {
	t.Parallel()
	f := &fleet{t: t, notebook: t.TempDir()}
	f.cfg = Config{Dir: filepath.Join(t.TempDir(), "it's a $dir"), Hosts: hosts, Racks: 3, Helpers: buildstest.Source, Log: slog.New(slog.DiscardHandler)}
	f.start()
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(f.Run("ps").Stdout, f.Run("events").Stdout)
		}
		assert.NoError(t, f.Close())
	})
	return f
}

func (f *fleet) start() {
	started, err := Start(f.t.Context(), f.cfg)
	require.NoError(f.t, err)
	f.Fleet = started
	f.Ctl = clitest.Ctl(f.Config())
}

func (f *fleet) ok(command string) string {
	f.t.Helper()
	return f.Run(strings.Fields(command)...).OK(f.t)
}

func (f *fleet) fails(command string, code int, parts ...string) {
	f.t.Helper()
	f.Run(strings.Fields(command)...).Fails(f.t, code, parts...)
}

// apply replaces NOTES with the notebook's folder.
func (f *fleet) apply(specs string, flags ...string) clitest.Result {
	return f.Apply(strings.ReplaceAll(specs, "NOTES", f.notebook), flags...)
}

// notes returns the lines written to NOTES/log since the last call.
func (f *fleet) notes() []string {
	data, _ := os.ReadFile(filepath.Join(f.notebook, "log")) // nothing may have been written
	require.NoError(f.t, os.RemoveAll(filepath.Join(f.notebook, "log")))
	return strings.FieldsFunc(string(data), func(r rune) bool { return r == '\n' })
}

func (f *fleet) sh(script string) clitest.Result {
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(f.t.Context(), "sh", "-ec", script)
	cmd.Dir, cmd.Stdout, cmd.Stderr = f.notebook, &stdout, &stderr
	_ = cmd.Run() // the exit code says it all
	return clitest.Result{Stdout: stdout.String(), Stderr: stderr.String(), Code: cmd.ProcessState.ExitCode()}
}

// path is below orchd's folder on a host.
func (f *fleet) path(host, below string) string {
	return filepath.Join(f.dir, "hosts", host, inventory.UserDir, below)
}

// pids has each daemon of the service whose process really runs.
func (f *fleet) pids(t require.TestingT, service string) map[string]int {
	pids := map[string]int{}
	for _, d := range f.Daemons(t, service) {
		if alive(d.PID, d.Name) {
			pids[d.Name] = d.PID
		}
	}
	return pids
}

func alive(pid int, daemon string) bool {
	env, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid)) // a process that is gone has none
	return bytes.Contains(env, []byte("ORCH_DAEMON="+daemon+"\x00"))
}

func (f *fleet) names(service string) (names []string) {
	for _, d := range f.Daemons(f.t, service) {
		names = append(names, d.Name)
	}
	return names
}

func (f *fleet) service(name string) apiv1.ServiceDetail {
	return clitest.JSON[apiv1.ServiceDetail](f.t, f.Ctl, "service", "explain", name)
}

// noting is a service whose daemons write down their starts and stops. A version of "broken" does not start.
func noting(name, placement, version, more string) string {
	return fmt.Sprintf(`service_type: %s
placement: %s
spec:
  env: {V: %s}
  command:
    - sh
    - -c
    - |
      [ $V != broken ] || { echo no good; exit 1; }
      echo "+$ORCH_HOST $V" >>NOTES/log
      trap 'echo "-$ORCH_HOST $V" >>NOTES/log; exit' TERM
      sleep 600 & wait
%s
`, name, placement, version, more)
}

const quick = "update: {min_ready: 300ms}"

// reconnect starts the SSH server of a host again, after its Close.
func (f *fleet) reconnect(i int) {
	keys, err := f.server.SSHKeys()
	require.NoError(f.t, err)
	require.NoError(f.t, f.startHost(i, keys[0].PublicKey()))
	require.NoError(f.t, f.enrol(f.t.Context(), i, fmt.Sprint("r", i%f.cfg.Racks+1)))
}
