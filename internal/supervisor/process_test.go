package supervisor

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/hostapi"
	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/pki"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/sshexec"
)

func newProcessRig(t *testing.T) (*rig, *Host) {
	r := newRig(t)
	r.supervisor = inventory.Process
	h := r.leader("c", 1, 1)
	t.Cleanup(func() { assert.NoError(t, h.Halt(context.Background())) })
	return r, h
}

func TestAPidThatIsUsedAgainIsNeverSignalled(t *testing.T) {
	r, h := newProcessRig(t)
	a := install(1, "a", "true")
	apply(t, h, hostapi.Batch{Install: []hostapi.Install{a}})
	bystander := exec.CommandContext(t.Context(), "setsid", "sleep", "600")
	require.NoError(t, bystander.Start())
	t.Cleanup(func() { _ = bystander.Wait() })
	forged := fmt.Sprint(bystander.Process.Pid, " (sh) S", strings.Repeat(" 1", 30), "\n")
	require.NoError(t, os.WriteFile(r.Path("root/run/a:pid"), []byte(forged), 0o600))

	assert.Equal(t, hostapi.Dead, apply(t, h, hostapi.Batch{}).Daemons["a"].State)
	assert.Empty(t, apply(t, h, remove(a)).Daemons)
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", bystander.Process.Pid))
	require.NoError(t, err)
	assert.NotContains(t, string(status), "zombie")
}

func TestAStopForABackOffSparesADaemonThatHasComeUp(t *testing.T) {
	_, h := newProcessRig(t)
	a := install(1, "a", "sleep", "600")
	before := apply(t, h, hostapi.Batch{Install: []hostapi.Install{a}}).Daemons["a"]

	a.Stop, a.IfDown = true, true
	report := apply(t, h, hostapi.Batch{Install: []hostapi.Install{a}})
	assert.True(t, report.PutOff["a"])
	assert.Equal(t, before, report.Daemons["a"])
}

func TestTheLogIsBoundedAndKeepsItsEnd(t *testing.T) {
	r, h := newProcessRig(t)
	a := install(1, "a", "sh", "-c", "yes a line of a log | head -n 2000000; printf 'the end'; exec sleep 600")
	apply(t, h, hostapi.Batch{Install: []hostapi.Install{a}})
	awaitLastLines(t, h, a, "a line of a log", "the end")
	logs, _ := filepath.Glob(r.Path("root/run/a:log*"))
	require.Len(t, logs, 2)
	for _, log := range logs {
		info, err := os.Stat(log)
		require.NoError(t, err)
		assert.LessOrEqual(t, info.Size(), int64(6<<20))
	}
}

// startLateWriter starts a daemon with a detached child, which prints "last words" a moment after the daemon has ended.
func startLateWriter(t *testing.T, h *Host) hostapi.Install {
	t.Helper()
	const outlive = `echo begun; while grep -qs ') [^Z]' /proc/$0/stat; do sleep 0.05; done; sleep 0.3; echo last words`
	a := install(1, "a", "sh", "-c", `setsid sh -c "$0" $$ & exec sleep 600`, outlive)
	apply(t, h, hostapi.Batch{Install: []hostapi.Install{a}})
	awaitLastLines(t, h, a, "begun")
	return a
}

func awaitLastLines(t *testing.T, h *Host, in hostapi.Install, want ...string) {
	t.Helper()
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		lines, _, err := h.Logs(t.Context(), in.Daemon, len(want), "")
		assert.NoError(c, err)
		assert.Equal(c, want, lines)
	}, time.Minute, 50*time.Millisecond)
}

// keepers returns the command lines of the processes that may still write a log in the rig.
func keepers(t *testing.T, r *rig) (found []string) {
	t.Helper()
	files, err := filepath.Glob("/proc/[0-9]*/cmdline")
	require.NoError(t, err)
	for _, file := range files {
		commandLine, _ := os.ReadFile(file) // the process may have ended
		if strings.Contains(string(commandLine), r.Path("root/run/a")) {
			found = append(found, string(commandLine))
		}
	}
	return found
}

func TestNothingIsWrittenAfterAHalt(t *testing.T) {
	r, h := newProcessRig(t)
	startLateWriter(t, h)
	require.NoError(t, h.Halt(t.Context()))
	assert.Contains(t, r.read(t, "root/run/a:log"), "last words\n")
}

func TestNothingIsWrittenAfterARemoval(t *testing.T) {
	r, h := newProcessRig(t)
	a := startLateWriter(t, h)
	require.NotEmpty(t, keepers(t, r))

	apply(t, h, remove(a))
	assert.Empty(t, keepers(t, r))
	left, err := os.ReadDir(r.Path("root/run"))
	require.NoError(t, err)
	assert.Empty(t, left)
}

func TestALogIsCompleteBeforeTheNextProcessStarts(t *testing.T) {
	r, h := newProcessRig(t)
	startLateWriter(t, h)

	next := install(1, "a", "sh", "-c", "echo next; exec sleep 600")
	next.Stop = true
	apply(t, h, hostapi.Batch{Install: []hostapi.Install{next}})
	awaitLastLines(t, h, next, "next")
	assert.Equal(t, "begun\nlast words\nnext\n", r.read(t, "root/run/a:log"))
}

func TestAChildThatKeepsTheLogOpenDoesNotPreventARemoval(t *testing.T) {
	r, h := newProcessRig(t)
	// The child ends when the test's folder is deleted.
	const linger = `echo begun; while [ -d "$0" ]; do sleep 0.1; done`
	a := install(1, "a", "sh", "-c", `setsid sh -c "$0" "$1" & exec sleep 600`, linger, r.Path("root"))
	apply(t, h, hostapi.Batch{Install: []hostapi.Install{a}})
	awaitLastLines(t, h, a, "begun")

	assert.Empty(t, apply(t, h, remove(a)).Daemons)
}

func TestAnArtifactThatArrivesDamagedIsNotKept(t *testing.T) {
	_, h := newProcessRig(t)
	apply(t, h, hostapi.Batch{})
	hash := fmt.Sprintf("%x", sha256.Sum256([]byte("right")))
	require.ErrorContains(t, h.Send(t.Context(), hash, strings.NewReader("wrong")), "it arrived with sha256")
	assert.Empty(t, apply(t, h, hostapi.Batch{}).Artifacts)
	require.NoError(t, h.Send(t.Context(), hash, strings.NewReader("right")))
	assert.True(t, apply(t, h, hostapi.Batch{}).Artifacts[hash])
	assert.Empty(t, apply(t, h, hostapi.Batch{Prune: []string{hash}}).Artifacts)
}

func TestAHookIsCutOffAndItsOutputMasked(t *testing.T) {
	_, h := newProcessRig(t)
	a := install(1, "a", "sleep", "600")
	apply(t, h, hostapi.Batch{Install: []hostapi.Install{a}})
	run := func(script string) error {
		return h.RunHook(t.Context(), a.Daemon, spec.Hook{Command: []string{"sh", "-c", script}, Env: []spec.EnvVar{{Name: "P", Value: "hunter-two"}}}, time.Second)
	}
	require.EqualError(t, run("cat; echo wrong password $P; exit 1"), "wrong password ***")
	require.EqualError(t, run("sleep 600"), "it did not end within 1s")
	require.NoError(t, run("test -f .orchd/manifest"))
}

func TestChecks(t *testing.T) {
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/moved":
			http.Redirect(w, r, "/sick", http.StatusFound)
		case "/sick":
			w.WriteHeader(http.StatusServiceUnavailable)
		case "/hangs":
			<-r.Context().Done()
		}
	}))
	defer web.Close()
	for _, noForwarding := range []bool{false, true} {
		r := newRig(t)
		r.Config.NoForwarding = noForwarding
		r.Reinstall(t)
		r.Conn = sshexec.NewConn(sshexec.Target{Endpoint: r.Addr().String(), User: "root", HostKey: pki.AuthorizedKey(r.Key())}, r.keys, func() {})
		t.Cleanup(r.Close)
		h := r.leader("c", 1, 1)
		for _, c := range []struct {
			check   spec.Check
			failure string
		}{
			{spec.Check{HTTP: web.URL + "/moved"}, ""},
			{spec.Check{TCP: web.Listener.Addr().String()}, ""},
			{spec.Check{HTTP: web.URL + "/sick"}, "answered 503"},
			{spec.Check{HTTP: web.URL + "/hangs", Timeout: spec.Duration(time.Second)}, "did not answer within 1s"},
			{spec.Check{TCP: "127.0.0.1:1"}, "refused"},
		} {
			got := h.probe(t.Context(), "a", c.check)
			assert.Equal(t, hostapi.Health{Known: true, Passed: c.failure == "", Detail: got.Detail}, got)
			assert.Contains(t, got.Detail, c.failure)
		}
	}
}
