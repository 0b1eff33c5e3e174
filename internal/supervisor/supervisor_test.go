package supervisor

import (
	"cmp"
	"context"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"github.com/orchd/orchd/internal/hostapi"
	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/pki"
	"github.com/orchd/orchd/internal/sandbox/sandboxtest"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/sshexec"
)

// fakeSystemctl logs its calls, and says that every unit runs with the text that is on disk.
const fakeSystemctl = `echo "$*" >>"$HOME/calls"
case $* in
"show -p Environment"*) cat "$HOME"/units/*.service ;;
"show -p Id"*) shift 4; gap=; for u; do
	printf "${gap}MainPID=7\nId=$u\nActiveState=active\nSubState=running\nNRestarts=0\nJob=\n"; gap='\n'
	grep -s ^Environment= "$HOME/units/$u" || :
done ;;
esac`

// hunterMask takes "hunter-two" for every daemon's secret.
type hunterMask struct{}

func (hunterMask) MaskOutput(_, output string) string {
	return strings.ReplaceAll(output, "hunter-two", "***")
}
func (hunterMask) Quote(_, output string) string { return output }

type rig struct {
	*sandboxtest.Host
	*sshexec.Conn
	keys       sshexec.Keys
	roundTrips int
	supervisor inventory.Supervisor
}

func newRig(t *testing.T) *rig {
	t.Helper()
	key := sandboxtest.NewKey(t)
	r := &rig{Host: sandboxtest.Start(t, key.PublicKey())}
	r.Program(t, "systemctl", fakeSystemctl)
	require.NoError(t, os.Mkdir(r.Path("units"), 0o700))
	target := sshexec.Target{Endpoint: r.Addr().String(), User: "root", HostKey: pki.AuthorizedKey(r.Key())}
	r.keys = func() ([]ssh.Signer, error) { return []ssh.Signer{key}, nil }
	r.Conn = sshexec.NewConn(target, r.keys, func() {})
	t.Cleanup(r.Close)
	return r
}

func (r *rig) Run(ctx context.Context, script sshexec.Script) (sshexec.Reply, error) {
	r.roundTrips++
	return r.Conn.Run(ctx, script)
}

func (r *rig) leader(cluster string, generation, term uint64) *Host {
	return NewHost(Config{
		Runner: r, Host: inventory.Host{Addr: "127.0.0.1", Dir: r.Path("root"), Supervisor: cmp.Or(r.supervisor, inventory.Systemd)}, Units: r.Path("units"),
		Fence: &Fence{Cluster: cluster, Generation: generation, Term: term}, Masker: hunterMask{},
	})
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
	r := newRig(t)
	report := apply(t, r.leader("c", 1, 1), hostapi.Batch{Install: []hostapi.Install{install(1, "a", "true"), install(2, "b", "no-such"), install(3, "c", "true")}})

	assert.Equal(t, 1, r.roundTrips)
	assert.Equal(t, map[string]hostapi.Failure{"b": {Step: "find the program", Message: "no-such is not installed"}}, report.Failures)
	assert.Len(t, report.Daemons, 2)
	assert.Equal(t, hostapi.Observed{ID: 3, Service: "web", Stateless: true, Format: ManifestFormat, Digest: install(3, "c", "true").Digest, Enabled: true, State: hostapi.Running, PID: 7}, report.Daemons["c"])
	assert.Contains(t, r.read(t, "calls"), "start -- orchd-a.service orchd-c.service\n")
	assert.NotContains(t, r.read(t, "calls"), "daemon-reload")
	assert.NoDirExists(t, r.Path("root/daemons/b"))
}

func TestAFolderThatIsDeletedInMidBatchFailsNoOtherDaemon(t *testing.T) {
	r := newRig(t)
	r.Program(t, "sync", `case $* in *daemons/a/.orchd*) rm -rf "$HOME/root/daemons/a" ;; esac; ls -d "$@" >/dev/null`)
	report := apply(t, r.leader("c", 1, 1), hostapi.Batch{Install: []hostapi.Install{install(1, "a", "true"), install(2, "b", "true")}})
	assert.Len(t, report.Failures, 1)
	assert.Contains(t, report.Failures, "a")
	assert.Contains(t, r.read(t, "calls"), "start -- orchd-b.service\n")
	assert.NotContains(t, r.read(t, "calls"), "daemon-reload")
}

func TestTextReachesTheProcessByteForByteAndNotTheUnit(t *testing.T) {
	r := newRig(t)
	const text = "a 'b' \"c\" $HOME %i `id`;\nExecStart=é"
	d := install(1, "a", "sh", "-c", `printf '%s|%s' "$1" "$V"`, "sh", text)
	d.Process.Env = []spec.EnvVar{{Name: "V", Value: text}}
	d.Process.Files = []spec.File{{Path: "key", Content: text, Mode: 0o640}}
	apply(t, r.leader("c", 1, 1), hostapi.Batch{Install: []hostapi.Install{d}})

	out, err := exec.CommandContext(t.Context(), "sh", r.Path("root/daemons/a", runFile)).Output()
	require.NoError(t, err)
	assert.Equal(t, text+"|"+text, string(out))
	assert.Equal(t, text, r.read(t, "root/daemons/a/key"))
	info, err := os.Stat(r.Path("root/daemons/a/key"))
	require.NoError(t, err)
	assert.EqualValues(t, 0o640, info.Mode())
	assert.NotContains(t, r.read(t, "units/orchd-a.service"), "$HOME")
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
	_, err := r.leader("other", 1, 1).Check(t.Context())
	require.ErrorContains(t, err, "belongs to orchd cluster c")
	apply(t, r.leader("c", 2, 10), hostapi.Batch{})
	apply(t, r.leader("c", 3, 1), hostapi.Batch{})
}

func TestChildrenDoNotInheritTheLock(t *testing.T) {
	r := newRig(t)
	reply, err := r.leader("c", 1, 1).Change(t.Context(), sshexec.Script{
		Body: `ls -l /proc/self/fd/; flock -n "$root/lock-drivers" true || echo held` + "\n", Timeout: time.Minute,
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
		assert.Equal(t, hostapi.Report{Machine: report.Machine, Daemons: map[string]hostapi.Observed{}, Failures: map[string]hostapi.Failure{}, PutOff: map[string]bool{}, Artifacts: map[string]bool{}, Data: map[string]hostapi.FolderState{}}, report)
	}
	left, err := exec.CommandContext(t.Context(), "find", r.Path("root/daemons"), r.Path("units"), "-mindepth", "1").Output()
	require.NoError(t, err)
	assert.Equal(t, r.Path("units/multi-user.target.wants"), strings.TrimSpace(string(left)))
}

func TestADaemonThatWillNotStopKeepsItsFiles(t *testing.T) {
	r := newRig(t)
	h, a := r.leader("c", 1, 1), install(1, "a", "true")
	apply(t, h, hostapi.Batch{Install: []hostapi.Install{a}})
	r.Program(t, "systemctl", `case $* in stop*) exit 1 ;; "show -p ActiveState"*) echo ActiveState=active; echo Job=; exit ;; esac`+"\n"+fakeSystemctl)

	report := apply(t, h, remove(a))
	assert.Equal(t, "cannot stop the unit: it is active", report.Failures["a"].String())
	assert.True(t, report.Daemons["a"].Enabled)
	assert.NotEmpty(t, report.Daemons["a"].Digest.All)
}

func TestAnInstallThatWasCutShortIsSeenAsNotWhole(t *testing.T) {
	r := newRig(t)
	h := r.leader("c", 1, 1)
	r.Program(t, "ln", "echo 'No space left on device' >&2; exit 1")
	report := apply(t, h, hostapi.Batch{Install: []hostapi.Install{install(1, "a", "true")}})
	assert.Equal(t, "cannot enable the unit: No space left on device", report.Failures["a"].String())
	assert.EqualValues(t, 1, report.Daemons["a"].ID)
	assert.False(t, report.Daemons["a"].Enabled)
}

func TestGarbageFromAHostMakesNoDaemon(t *testing.T) {
	report, err := newRig(t).leader("c", 1, 1).report(t.Context(), hostapi.Query{}, sshexec.Reply{Stdout: "\n\t\t\nstate\tx\trunning\ndaemon\ty\tNaN\nlog\ndaemon\t../x\t5\ndaemon\tz\t4\th\n" + strings.Repeat("log\tz\tline\n", 99)}, nil)
	require.NoError(t, err)
	assert.Len(t, report.Daemons, 1)
	assert.Len(t, report.Daemons["z"].Log, maxLogLines)
}

func TestAnInstallThatFailsHalfwayLeavesNothing(t *testing.T) {
	r := newRig(t)
	broken := install(1, "a", "true")
	broken.Process.Files = []spec.File{{Path: "key", Content: "hunter-two", Mode: 0o600}, {Path: strings.Repeat("x", 300), Mode: 0o644}}
	// An earlier one was cut short.
	require.NoError(t, os.MkdirAll(r.Path("root/new/b/.orchd"), 0o700))
	require.NoError(t, os.WriteFile(r.Path("root/new/b/stale"), nil, 0o600))
	report := apply(t, r.leader("c", 1, 1), hostapi.Batch{Install: []hostapi.Install{broken, install(2, "b", "true")}})

	assert.Contains(t, report.Failures["a"].Step, "write xxx")
	assert.Equal(t, []string{"b"}, slices.Collect(maps.Keys(report.Daemons)))
	assert.Empty(t, report.Daemons["b"].Drift)
	assert.NoDirExists(t, r.Path("root/new/a"))
	assert.NoFileExists(t, r.Path("root/daemons/b/stale"))
	for file, mode := range map[string]int{"": 0o755, ".orchd": 0o755, runFile: 0o400, manifestFile: 0o600, "../../../units/orchd-b.service": 0o644} {
		info, err := os.Stat(r.Path("root/daemons/b", file))
		require.NoError(t, err)
		assert.EqualValues(t, mode, info.Mode().Perm(), file)
	}
}
