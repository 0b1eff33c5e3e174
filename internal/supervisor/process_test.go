package supervisor

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/hostapi"
	"github.com/orchd/orchd/internal/spec"
)

// runs is false for a zombie.
func runs(pid int) bool {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return err == nil && !strings.Contains(string(stat), ") Z ")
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

// startLateWriter starts a daemon with a detached child, which ignores the stop signal and prints "last words" a moment after the daemon has ended.
func startLateWriter(t *testing.T, h *Host) hostapi.Install {
	t.Helper()
	const outlive = `trap "" TERM; echo begun; while grep -qs ') [^Z]' /proc/$0/stat; do sleep 0.05; done; sleep 0.3; echo last words`
	a := install(1, "a", "sh", "-c", `setsid sh -c "$0" $$ & exec sleep 600`, outlive)
	apply(t, h, hostapi.Batch{Install: []hostapi.Install{a}})
	awaitLastLines(t, h, a, "begun")
	return a
}

func awaitLastLines(t *testing.T, h *Host, in hostapi.Install, want ...string) {
	t.Helper()
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		log, err := h.Logs(t.Context(), in.Daemon, hostapi.LogQuery{Last: len(want)})
		assert.NoError(c, err)
		assert.Equal(c, want, log.Lines)
	}, time.Minute, 50*time.Millisecond)
}

// keepers returns the command lines of the processes that may still write a log in the rig.
func keepers(t *testing.T, r *rig) (found []string) {
	t.Helper()
	files, err := filepath.Glob("/proc/[0-9]*/cmdline")
	require.NoError(t, err)
	for _, file := range files {
		commandLine, _ := os.ReadFile(file) // the process may have ended
		folder, _ := os.Readlink(filepath.Join(filepath.Dir(file), "cwd"))
		if folder == r.Path("root") && strings.Contains(string(commandLine), "run/a") {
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

// startWithOrphan returns the pid of a child that has left the daemon's session and its parent, and keeps nothing of them open.
func startWithOrphan(t *testing.T, r *rig, h *Host, prelude string) (in hostapi.Install, main, orphan int) {
	t.Helper()
	in = install(1, "a", "sh", "-c", `(setsid env -i sh -c "$0" >/dev/null 2>&1 &); exec sleep 600`, prelude+`echo $$ >pid; exec sleep 600`)
	in.Process.Stop.Timeout = spec.Duration(time.Second)
	main = apply(t, h, hostapi.Batch{Install: []hostapi.Install{in}}).Daemons["a"].PID
	require.Positive(t, main)
	return in, main, r.awaitPID(t, "root/daemons/a/pid")
}

func TestDetachedChildrenEndWithTheirDaemon(t *testing.T) {
	for name, prelude := range map[string]string{"at the stop signal": "", "at the stop timeout": `trap "" TERM; `} {
		t.Run(name, func(t *testing.T) {
			r, h := newProcessRig(t)
			a, _, orphan := startWithOrphan(t, r, h, prelude)
			// Another helper knows nothing of them but what is on the host.
			next := r.leader("c", 1, 2)
			require.Eventually(t, func() bool { return len(apply(t, next, remove(a)).Daemons) == 0 }, time.Minute, time.Millisecond)
			assert.False(t, runs(orphan))
		})
	}
	t.Run("at a crash with no helper there", func(t *testing.T) {
		r, h := newProcessRig(t)
		_, main, orphan := startWithOrphan(t, r, h, `trap "" TERM; `)
		require.NoError(t, syscall.Kill(r.helperPID(t), syscall.SIGKILL))
		require.NoError(t, syscall.Kill(main, syscall.SIGKILL))
		require.Eventually(t, func() bool { return !runs(orphan) }, time.Minute, 10*time.Millisecond)
	})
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
