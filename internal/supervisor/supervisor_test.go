package supervisor

import (
	"context"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"github.com/orchd/orchd/internal/helper/builds"
	"github.com/orchd/orchd/internal/helper/builds/buildstest"
	"github.com/orchd/orchd/internal/hostapi"
	"github.com/orchd/orchd/internal/hostapi/wire"
	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/pki"
	"github.com/orchd/orchd/internal/sandbox/sandboxtest"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/sshexec"
)

// hunterMask takes "hunter-two" for every daemon's secret.
type hunterMask struct{}

func (hunterMask) MaskOutput(_, output string) string {
	return strings.ReplaceAll(output, "hunter-two", "***")
}
func (hunterMask) Quote(_, output string) string { return output }

// rig is a sandbox host with the real helper and the process supervisor.
type rig struct {
	*sandboxtest.Host
	t          *testing.T
	key        ssh.Signer
	helpers    builds.Source
	sudo       bool
	roundTrips atomic.Int64
	// news has a value once a leader has been told that its report may be out of date.
	news chan struct{}
}

// newRig has the helper on the host already.
func newRig(t *testing.T) *rig {
	t.Helper()
	r := newBareRig(t)
	build := helperBuild(t)
	program, err := io.ReadAll(build.Open())
	require.NoError(t, err)
	file := HelperPath(r.Path("root"), build)
	require.NoError(t, os.MkdirAll(filepath.Dir(file), 0o700))
	require.NoError(t, os.WriteFile(file, program, 0o700)) //nolint:gosec // it has to be executable
	return r
}

func newBareRig(t *testing.T) *rig {
	t.Helper()
	t.Parallel()
	key := sandboxtest.NewKey(t)
	r := &rig{Host: sandboxtest.Start(t, key.PublicKey()), t: t, key: key, helpers: buildstest.Source, news: make(chan struct{}, 1)}
	t.Cleanup(func() {
		if _, err := os.Stat(r.Path("root/daemons")); err == nil {
			assert.NoError(t, r.leader("c", 0, 0).Halt(context.Background()))
		}
	})
	return r
}

func helperBuild(t *testing.T) builds.Build {
	t.Helper()
	build, err := buildstest.Source(runtime.GOARCH)
	require.NoError(t, err)
	return build
}

// leader has a connection of its own.
func (r *rig) leader(cluster string, generation, term uint64) *Host {
	target := sshexec.Target{Endpoint: r.Addr().String(), User: "ops", HostKey: pki.AuthorizedKey(r.Key()), Sudo: r.sudo}
	conn := sshexec.NewConn(target, func() ([]ssh.Signer, error) { return []ssh.Signer{r.key}, nil })
	r.t.Cleanup(conn.Close)
	return NewHost(Config{
		Runner: conn, Helpers: r.helpers, Fence: &Fence{Cluster: cluster, Generation: generation, Term: term}, Masker: hunterMask{},
		Host: inventory.Host{
			Name: "h1", Addr: "127.0.0.1", Dir: r.Path("root"), Supervisor: inventory.Process, SSH: inventory.SSH{User: "ops", Port: 22, NoSudo: true},
		},
		OnRoundTrip: func(time.Duration, error) { r.roundTrips.Add(1) },
		OnNews: func() {
			select {
			case r.news <- struct{}{}:
			default:
			}
		},
	})
}

func newProcessRig(t *testing.T) (*rig, *Host) {
	t.Helper()
	r := newRig(t)
	return r, r.leader("c", 1, 1)
}

func (r *rig) read(t *testing.T, parts ...string) string {
	t.Helper()
	data, err := os.ReadFile(r.Path(parts...))
	require.NoError(t, err)
	return string(data)
}

func install(id spec.DaemonID, name string, command ...string) hostapi.Install {
	p := spec.Process{Command: command}
	return hostapi.Install{Daemon: spec.Daemon{ID: id, Name: name, Service: "web"}, Process: p, Digest: DigestOf(p, ManifestFormat), Format: ManifestFormat, Unpack: true, Start: true}
}

func remove(in hostapi.Install) hostapi.Batch {
	return hostapi.Batch{Remove: []spec.Volume{{ID: in.Daemon.ID, Daemon: in.Daemon.Name}}}
}

func apply(t *testing.T, h *Host, batch hostapi.Batch) hostapi.Report {
	t.Helper()
	report, err := h.Apply(t.Context(), batch, hostapi.Query{})
	require.NoError(t, err)
	return report
}

func TestABatchTakesOneRoundTripAndOneFailureSparesTheRest(t *testing.T) {
	r, h := newProcessRig(t)
	c := install(3, "c", "sleep", "600")
	report := apply(t, h, hostapi.Batch{Install: []hostapi.Install{install(1, "a", "sleep", "600"), install(2, "b", "no-such"), c}})

	assert.EqualValues(t, 1, r.roundTrips.Load())
	assert.Equal(t, map[string]hostapi.Failure{"b": {Step: "find the program", Message: "no-such is not installed"}}, report.Failures)
	assert.Len(t, report.Daemons, 2)
	pid := report.Daemons["c"].PID
	assert.Equal(t, hostapi.Observed{ID: 3, Service: "web", Stateless: true, Format: ManifestFormat, Digest: c.Digest, Enabled: true, State: hostapi.Running, PID: pid}, report.Daemons["c"])
	assert.True(t, runs(pid))
	assert.NoDirExists(t, r.Path("root/daemons/b"))
}

func TestTextReachesTheProcessByteForByteAndNotTheUnit(t *testing.T) {
	r, h := newProcessRig(t)
	const text = "a 'b' \"c\" $HOME %i `id`;\nExecStart=é\xff"
	d := install(1, "a", "sh", "-c", `printf '%s|%s' "$1" "$V"`, "sh", text)
	d.Process.Env = []spec.EnvVar{{Name: "V", Value: text}}
	d.Process.Files = []spec.File{{Path: "key", Content: text + "\x00", Mode: 0o640}}
	apply(t, h, hostapi.Batch{Install: []hostapi.Install{d}})

	out, err := exec.CommandContext(t.Context(), "sh", r.Path("root/daemons/a", wire.RunFile)).Output()
	require.NoError(t, err)
	assert.Equal(t, text+"|"+text, string(out))
	assert.Equal(t, text+"\x00", r.read(t, "root/daemons/a/key"))
	info, err := os.Stat(r.Path("root/daemons/a/key"))
	require.NoError(t, err)
	assert.EqualValues(t, 0o640, info.Mode())
	unit, _ := unitText(d.Daemon, h.cfg.Host, d.Process, false, nil)
	assert.NotContains(t, unit, "$HOME")
}

func TestALateCommandDoesNothing(t *testing.T) {
	r := newRig(t)
	current := r.leader("c", 2, 5)
	apply(t, current, hostapi.Batch{})
	apply(t, current, hostapi.Batch{})
	for name, late := range map[string]*Host{
		"an earlier term":       r.leader("c", 2, 4),
		"an earlier generation": r.leader("c", 1, 99),
		"an earlier sequence":   r.leader("c", 2, 5),
		"another cluster":       r.leader("other", 9, 9),
	} {
		_, err := late.Apply(t.Context(), hostapi.Batch{Install: []hostapi.Install{install(1, "a", "true")}}, hostapi.Query{})
		require.Error(t, err, name)
		require.NoDirExists(t, r.Path("root/daemons/a"), name)
	}
	require.ErrorContains(t, r.leader("c", 2, 4).RunHook(t.Context(), spec.Daemon{Name: "a"}, spec.Hook{}, time.Second), "fenced")
	_, err := r.leader("other", 1, 1).Check(t.Context(), false)
	require.ErrorContains(t, err, "belongs to orchd cluster c")
	apply(t, r.leader("c", 2, 10), hostapi.Batch{})
	apply(t, r.leader("c", 3, 1), hostapi.Batch{})
}

func TestChildrenDoNotInheritTheLock(t *testing.T) {
	r := newRig(t)
	reply, err := r.leader("c", 1, 1).Change(t.Context(), sshexec.Script{
		Body: `ls -l /proc/self/fd/; flock -n "$HOME/root/lock-drivers" true || echo held` + "\n", Timeout: time.Minute,
	})
	require.NoError(t, err)
	assert.NotContains(t, reply.Stdout, "root/lock")
	assert.Contains(t, reply.Stdout, "held")
}

func TestRemovalTakesOnlyItsOwnAssignment(t *testing.T) {
	r := newRig(t)
	h, a := r.leader("c", 1, 1), install(1, "a", "true")
	apply(t, h, hostapi.Batch{Install: []hostapi.Install{a}})

	namesake := install(2, "a", "true")
	assert.Contains(t, apply(t, h, remove(namesake)).Daemons, "a")
	assert.Contains(t, apply(t, h, hostapi.Batch{Install: []hostapi.Install{namesake}}).Failures["a"].Message, "belongs to another daemon")

	for range 2 {
		report := apply(t, h, remove(a))
		assert.Equal(t, hostapi.Report{Machine: report.Machine, Facts: report.Facts, Daemons: map[string]hostapi.Observed{}}, report)
	}
	left, err := exec.CommandContext(t.Context(), "find", r.Path("root/daemons"), r.Path("root/run"), "-mindepth", "1").Output()
	require.NoError(t, err)
	assert.Empty(t, string(left))
}

func TestAnInstallThatFailsHalfwayLeavesNothing(t *testing.T) {
	r := newRig(t)
	broken := install(1, "a", "true")
	broken.Process.Files = []spec.File{{Path: "key", Content: "hunter-two", Mode: 0o600}, {Path: strings.Repeat("x", 300), Mode: 0o644}}
	// An earlier one was cut short.
	for _, folder := range []string{"root/daemons/.new-b", "root/new/b"} {
		require.NoError(t, os.MkdirAll(r.Path(folder, ".orchd"), 0o700))
		require.NoError(t, os.WriteFile(r.Path(folder, "stale"), nil, 0o600))
	}
	report := apply(t, r.leader("c", 1, 1), hostapi.Batch{Install: []hostapi.Install{broken, install(2, "b", "true")}})

	assert.Contains(t, report.Failures["a"].Step, "write xxx")
	assert.Equal(t, []string{"b"}, slices.Collect(maps.Keys(report.Daemons)))
	assert.Empty(t, report.Daemons["b"].Drift)
	assert.NoDirExists(t, r.Path("root/daemons/.new-a"))
	assert.NoDirExists(t, r.Path("root/new"))
	assert.NoFileExists(t, r.Path("root/daemons/b/stale"))
	for file, mode := range map[string]int{"": 0o755, ".orchd": 0o755, wire.RunFile: 0o400, ".orchd/manifest": 0o600} {
		info, err := os.Stat(r.Path("root/daemons/b", file))
		require.NoError(t, err)
		assert.EqualValues(t, mode, info.Mode().Perm(), file)
	}
}
