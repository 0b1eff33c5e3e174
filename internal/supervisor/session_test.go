package supervisor

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/helper/builds"
	"github.com/orchd/orchd/internal/hostapi"
	"github.com/orchd/orchd/internal/hostapi/wire"
	"github.com/orchd/orchd/internal/sandbox/simulated"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/sshexec"
)

// helperPIDs lists the processes that run a program from the host's folder.
func (r *rig) helperPIDs() (pids []int) {
	links, _ := filepath.Glob("/proc/[0-9]*/exe")
	for _, link := range links {
		program, _ := os.Readlink(link) // the process may have ended
		commandLine, _ := os.ReadFile(filepath.Join(filepath.Dir(link), "cmdline"))
		if strings.HasPrefix(program, r.Path("root/helper")) && bytes.Contains(commandLine, []byte("--session")) {
			pid, _ := strconv.Atoi(strings.Split(link, "/")[2])
			pids = append(pids, pid)
		}
	}
	return pids
}

func (r *rig) helperPID(t *testing.T) int {
	t.Helper()
	var pids []int
	// A child that is being started looks like the helper until its exec.
	require.Eventually(t, func() bool { pids = r.helperPIDs(); return len(pids) == 1 }, time.Minute, time.Millisecond)
	return pids[0]
}

func (r *rig) awaitNews(t *testing.T) {
	t.Helper()
	select {
	case <-r.news:
	case <-time.After(time.Minute):
		require.Fail(t, "the helper said nothing")
	}
}

func observe(t *testing.T, h *Host, query hostapi.Query) hostapi.Report {
	t.Helper()
	report, err := h.Observe(t.Context(), query)
	require.NoError(t, err)
	return report
}

func requireNoLoss(t *testing.T, err error, says string) {
	t.Helper()
	require.ErrorContains(t, err, says)
	require.False(t, errors.Is(err, sshexec.ErrInterrupted) || errors.Is(err, sshexec.ErrUnreachable), "the host answers")
}

func TestTheHelperIsSentOnceAndOlderCopiesGo(t *testing.T) {
	r := newBareRig(t)
	older := r.Path("root/helper", strings.Repeat("0", 64))
	require.NoError(t, os.MkdirAll(older, 0o700))
	file := HelperPath(r.Path("root"), helperBuild(t))

	h := r.leader("c", 1, 1)
	observe(t, h, hostapi.Query{})
	assert.DirExists(t, older, "the host may be another cluster's")
	apply(t, h, hostapi.Batch{})
	assert.NoDirExists(t, older)

	sent, err := os.Stat(file)
	require.NoError(t, err)
	apply(t, r.leader("c", 1, 2), hostapi.Batch{})
	kept, err := os.Stat(file)
	require.NoError(t, err)
	assert.True(t, os.SameFile(sent, kept))
}

func TestADamagedCopyNeverRuns(t *testing.T) {
	r := newBareRig(t)
	file := HelperPath(r.Path("root"), helperBuild(t))
	require.NoError(t, os.MkdirAll(filepath.Dir(file), 0o700))
	require.NoError(t, os.WriteFile(file, []byte("#!/bin/sh\ntouch \"$HOME/ran\"\n"), 0o700)) //nolint:gosec // it has to be executable
	observe(t, r.leader("c", 1, 1), hostapi.Query{})
	assert.NoFileExists(t, r.Path("ran"))
}

func TestACopyThatIsCutShortNeverRuns(t *testing.T) {
	r := newBareRig(t)
	// What arrives is a script that would run, had the rest of it been there.
	const start = "#!/bin/sh\ntouch \"$HOME/ran\"\n"
	r.helpers = func(string) (builds.Build, error) { return builds.FromBytes([]byte(start + "exit\n")), nil }
	r.Program(t, "head", "/usr/bin/head \"$@\" | /usr/bin/head -n 2")
	_, err := r.leader("c", 1, 1).Observe(t.Context(), hostapi.Query{})
	requireNoLoss(t, err, "the helper was damaged on its way")
	assert.NoFileExists(t, r.Path("ran"))
	left, err := os.ReadDir(r.Path("root/helper"))
	require.NoError(t, err)
	assert.Empty(t, left)
}

func TestAHostThatCannotHaveAHelperSaysWhy(t *testing.T) {
	for says, prepare := range map[string]func(*rig){
		"no helper for mips":                          func(r *rig) { r.Program(r.t, "uname", "echo Linux mips"); r.helpers = builds.Own },
		"it runs FreeBSD, and orchd manages only":     func(r *rig) { r.Program(r.t, "uname", "echo FreeBSD amd64") },
		"cannot run /bin/sh as ops: no shell for you": refuseShell,
		"the helper has ended: libc is too old": func(r *rig) {
			r.helpers = func(string) (builds.Build, error) {
				return builds.FromBytes([]byte("#!/bin/sh\necho libc is too old >&2\n")), nil
			}
		},
	} {
		t.Run(says, func(t *testing.T) {
			r := newBareRig(t)
			prepare(r)
			_, err := r.leader("c", 1, 1).Observe(t.Context(), hostapi.Query{})
			requireNoLoss(t, err, says)
		})
	}
}

func refuseShell(r *rig) {
	r.Program(r.t, "sudo", "echo no shell for you >&2; exit 1")
	r.sudo = true
}

func TestATrialLeavesNothingOnAHostThatIsNotEnrolled(t *testing.T) {
	r := newBareRig(t)
	found, err := r.leader("c", 1, 1).Check(t.Context(), true)
	require.NoError(t, err)
	assert.Equal(t, r.Path("root"), found.Dir)
	assert.NoDirExists(t, r.Path("root"))
}

func TestKillingOrDeletingTheHelperDisturbsNoDaemon(t *testing.T) {
	r, h := newProcessRig(t)
	a := install(1, "a", "sh", "-c", "while :; do echo alive; sleep 0.1; done")
	before := apply(t, h, hostapi.Batch{Install: []hostapi.Install{a}}).Daemons

	require.NoError(t, os.RemoveAll(r.Path("root/helper")))
	b := install(2, "b", "sleep", "600")
	assert.Equal(t, hostapi.Running, apply(t, h, hostapi.Batch{Install: []hostapi.Install{b}}).Daemons["b"].State, "it needs no file to start a daemon")
	apply(t, h, remove(b))

	require.NoError(t, syscall.Kill(r.helperPID(t), syscall.SIGKILL))
	r.awaitNews(t)
	logged := len(r.read(t, "root/run/a:log"))
	require.Eventually(t, func() bool { return len(r.read(t, "root/run/a:log")) > logged }, time.Minute, 10*time.Millisecond)
	assert.Equal(t, before, observe(t, h, hostapi.Query{}).Daemons)
}

func TestAHelperThatIsKilledInARequestIsNoLossOfTheHost(t *testing.T) {
	_, h := newProcessRig(t)
	_, err := h.Read(t.Context(), sshexec.Script{Body: "kill -KILL $PPID", Timeout: time.Minute})
	requireNoLoss(t, err, "the helper has ended")
	observe(t, h, hostapi.Query{})
}

func TestTheHelperEndsWithItsSession(t *testing.T) {
	r, h := newProcessRig(t)
	a := install(1, "a", "sleep", "600")
	a.Process.Health = spec.Check{Command: []string{"sh", "-c", "echo $$ >check; exec sleep 600"}, Timeout: spec.Duration(time.Hour)}
	apply(t, h, hostapi.Batch{})
	pid := apply(t, h, hostapi.Batch{Install: []hostapi.Install{a}}).Daemons["a"].PID
	check := r.awaitPID(t, "root/daemons/a/check")

	h.cfg.Runner.(*sshexec.Conn).Close()
	require.Eventually(t, func() bool { return len(r.helperPIDs()) == 0 }, time.Minute, 10*time.Millisecond)
	assert.False(t, runs(check))
	assert.True(t, runs(pid))
}

func TestALaterLeaderEndsAHelperThatIsFrozenWithTheLock(t *testing.T) {
	r, old := newProcessRig(t)
	hash := send(t, old, "not an archive")
	// The helper runs tar in the middle of a change.
	r.Program(t, "tar", `echo $PPID >"$HOME/frozen"; kill -STOP $PPID`)
	a := install(1, "a", "sleep", "600")
	a.Process.Artifacts = []spec.Artifact{{SHA256: hash, Path: "x", Extract: true}}
	failed := make(chan error, 1)
	go func() {
		_, err := old.Apply(t.Context(), hostapi.Batch{Install: []hostapi.Install{a}}, hostapi.Query{})
		failed <- err
	}()
	frozen := r.awaitPID(t, "frozen")

	assert.Empty(t, apply(t, r.leader("c", 1, 2), hostapi.Batch{}).Daemons)
	requireNoLoss(t, <-failed, "the helper has ended")
	assert.False(t, runs(frozen))
	assert.NoDirExists(t, r.Path("root/daemons/.new-a"))
}

func send(t *testing.T, h *Host, content string) (hash string) {
	t.Helper()
	build := builds.FromBytes([]byte(content))
	require.NoError(t, h.Send(t.Context(), build.Hash, build.Open()))
	return build.Hash
}

// awaitPID reads a file that a program on the host is going to write.
func (r *rig) awaitPID(t *testing.T, file string) (pid int) {
	t.Helper()
	require.Eventually(t, func() bool {
		text, _ := os.ReadFile(r.Path(file))
		pid, _ = strconv.Atoi(strings.TrimSpace(string(text)))
		return pid != 0
	}, time.Minute, 10*time.Millisecond)
	return pid
}

func TestTheHelperSaysWhatHasChanged(t *testing.T) {
	for name, disturb := range map[string]func(r *rig, pid int) error{
		"an edit":      func(r *rig, _ int) error { return os.WriteFile(r.Path("root/daemons/a/etc/key"), nil, 0o600) },
		"a mode":       func(r *rig, _ int) error { return os.Chmod(r.Path("root/daemons/a/etc/key"), 0o640) }, //nolint:gosec // that is the fault
		"a deletion":   func(r *rig, _ int) error { return os.Remove(r.Path("root/daemons/a/etc/key")) },
		"a death":      func(_ *rig, pid int) error { return syscall.Kill(pid, syscall.SIGKILL) },
		"a new folder": func(r *rig, _ int) error { return os.Mkdir(r.Path("data"), 0o700) },
		"a new program": func(r *rig, _ int) error {
			r.Program(r.t, "newcomer", "")
			return nil
		},
		"a replacement": func(r *rig, _ int) error {
			return errors.Join(os.WriteFile(r.Path("other"), nil, 0o600), os.Rename(r.Path("other"), r.Path("root/daemons/a/etc/key")))
		},
	} {
		t.Run(name, func(t *testing.T) {
			r, h := newProcessRig(t)
			a := install(1, "a", "sleep", "600")
			a.Process.Files = []spec.File{{Path: "etc/key", Content: "right", Mode: 0o600}}
			query := hostapi.Query{Programs: []string{"newcomer"}, Data: map[string]string{"a": r.Path("data")}}
			before, err := h.Apply(t.Context(), hostapi.Batch{Install: []hostapi.Install{a}}, query)
			require.NoError(t, err)
			require.Empty(t, r.news)
			require.Positive(t, before.Daemons["a"].PID)

			require.NoError(t, disturb(r, before.Daemons["a"].PID))
			r.awaitNews(t)
			assert.NotEqual(t, before, observe(t, h, query))
		})
	}
}

func TestAFileThatHasBeenWrittenAgainIsStillWatched(t *testing.T) {
	r, h := newProcessRig(t)
	a := install(1, "a", "sleep", "600")
	a.Process.Files = []spec.File{{Path: "conf", Content: "right", Mode: 0o600}}
	for range 5 {
		require.Empty(t, apply(t, h, hostapi.Batch{Install: []hostapi.Install{a}}).Daemons["a"].Drift)
		require.NoError(t, os.WriteFile(r.Path("root/daemons/a/conf"), nil, 0o600))
		r.awaitNews(t)
	}
}

func TestAHostReportsItsFactsAndEachDaemonsUsage(t *testing.T) {
	_, h := newProcessRig(t)
	began := time.Now().Add(-2 * time.Second)
	busy := install(1, "busy", "sh", "-c", `sh -c 'ballast=$(printf %020000000d 0); while :; do :; done'; :`)
	report := apply(t, h, hostapi.Batch{Install: []hostapi.Install{busy, install(2, "idle", "sleep", "600")}})
	assert.Positive(t, report.Facts.CPUs)
	assert.Positive(t, report.Facts.Memory)
	assert.Same(t, report.Facts, observe(t, h, hostapi.Query{}).Facts)

	require.EventuallyWithT(t, func(c *assert.CollectT) {
		observe(t, h, hostapi.Query{})
		child, _ := h.Usage(report.Daemons["busy"].PID)
		assert.Greater(c, child.Memory, int64(20_000_000))
		assert.Positive(c, child.MilliCPU)
		idle, _ := h.Usage(report.Daemons["idle"].PID)
		assert.Zero(c, idle.MilliCPU)
		assert.Less(c, idle.Memory, int64(10_000_000))
		assert.WithinRange(c, time.Unix(idle.Started, 0), began, time.Now())
	}, time.Minute, 200*time.Millisecond)
}

func TestAClockThatIsOffIsWarnedOf(t *testing.T) {
	r := newBareRig(t)
	machine := simulated.NewMachine("h1")
	r.Config.Serve = func(_ string, session io.ReadWriter) { machine.ServeAs(session, fastClock{machine}) }
	r.Reinstall(t)
	found, err := r.leader("c", 1, 1).Check(t.Context(), false)
	require.NoError(t, err)
	require.Len(t, found.Warnings, 1)
	assert.Regexp(t, "clock is (59m|1h0m).* ahead", found.Warnings[0])
}

// fastClock is a host whose clock is an hour ahead.
type fastClock struct{ wire.Host }

func (c fastClock) Handle(ctx context.Context, r wire.Request) (wire.Reply, error) {
	reply, err := c.Host.Handle(ctx, r)
	reply.Survey.Clock = reply.Survey.Clock.Add(time.Hour)
	return reply, err
}

func TestALaterLeaderEndsAHelperThatIsFrozenAtRest(t *testing.T) {
	r, old := newProcessRig(t)
	apply(t, old, hostapi.Batch{})
	frozen := r.helperPID(t)
	require.NoError(t, syscall.Kill(frozen, syscall.SIGSTOP))
	t.Cleanup(func() { _ = syscall.Kill(frozen, syscall.SIGCONT) })

	apply(t, r.leader("c", 1, 2), hostapi.Batch{})
	require.Eventually(t, func() bool { return !runs(frozen) }, 20*time.Second, 10*time.Millisecond)
}
