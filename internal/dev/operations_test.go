package dev

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/cli/clitest"
)

func TestARolloutGoesRackByRackAndCanBeTakenBack(t *testing.T) {
	f := newFleet(t, 4)
	f.apply(noting("a", "4", "one", quick)).OK(t)
	f.notes()
	dry := f.apply(noting("a", "4", "two", quick), "--dry-run").OK(t)
	assert.Regexp(t, `\n- +V: one\n\+ +V: two\n`, dry)
	assert.Equal(t, 4, strings.Count(dry, "revision 2 replaces 1"))

	f.apply(noting("a", "4", "two", quick)).OK(t)
	assert.Equal(t, []string{"-h1 one", "+h1 two", "-h4 one", "+h4 two", "-h2 one", "+h2 two", "-h3 one", "+h3 two"}, f.notes())
	f.apply(noting("a", "3 h*", "two", quick), "--yes").OK(t)
	assert.Equal(t, []string{"-h4 two"}, f.notes(), "count and placement restart nothing")

	f.ok("service rollback a")
	assert.Equal(t, []string{"-h1 two", "+h1 one", "-h2 two", "+h2 one", "-h3 two", "+h3 one"}, f.notes())
	assert.Regexp(t, `\n1 .* 3 +current, good\n2 .* 0 +good\n`, f.ok("service history a"))
	f.fails("service rollback a --to 7", 2, "no revision 7")
	f.ok("service restart a")
	assert.Equal(t, []string{"-h1 one", "+h1 one", "-h2 one", "+h2 one", "-h3 one", "+h3 one"}, f.notes())
}

func TestABrokenRevisionReachesOneDaemon(t *testing.T) {
	f := newFleet(t, 3)
	f.apply(noting("a", "3", "one", "")).OK(t)
	f.notes()
	f.apply(noting("a", "3", "broken", "")).Fails(t, 1, "revision 2 of a failed, and is rolled back to 1", "exited with status 1", "no good")
	assert.Equal(t, []string{"-h1 one", "+h1 one"}, f.notes())
	assert.Equal(t, "Running", string(f.service("a").State))
	assert.Contains(t, f.ok("export"), "V: one")

	const manual = "update: {auto_rollback: false}"
	f.apply(noting("a", "3", "broken", manual)).Fails(t, 1, "a is Failed", "no good")
	assert.Contains(t, f.ok("status"), "orchctl daemon logs a.h1.0, or orchctl service rollback a")
	f.fails("daemon restart a.h2.1", 3, "max_unavailable is 1")
	f.apply(noting("a", "3", "three", manual)).OK(t)
	assert.Equal(t, []string{"-h1 one", "+h1 three", "-h2 one", "+h2 three", "-h3 one", "+h3 three"}, f.notes())
}

func TestADrainStartsEachReplacementFirstAndSaysWhatBlocksIt(t *testing.T) {
	f := newFleet(t, 4)
	f.apply(noting("a", "{count: 3, max_per_host: 1}", "1", quick)).OK(t)
	f.notes()
	f.ok("host drain h1")
	assert.Equal(t, []string{"+h4 1", "-h1 1"}, f.notes())
	f.fails("rack drain r2", 3, "a.h2.1", "nowhere to go")
	f.fails("host rm h2", 2, "still has a.h2.1")
	f.fails("host rm --offline h2 --yes", 2, "answers")
	f.ok("host uncordon h1")
	assert.Equal(t, []string{"+h1 1", "-h2 1"}, f.notes())
	f.ok("host rm h2")
}

func TestMaintenanceAsksTheSiteAndTheGateAndKeepsTheSlots(t *testing.T) {
	f := newFleet(t, 4)
	f.apply(noting("a", "4", "1", quick+"\nreplace_after: 1s")).OK(t)
	f.notes()
	check := f.path("h4", "maintenance-check")
	require.NoError(t, os.WriteFile(check, []byte("#!/bin/sh\necho \"OSDs on $* are needed\"; exit 1\n"), 0o700)) //nolint:gosec // it has to be executable
	f.fails("rack maintenance enter r1", 3, "on h4 refuses: OSDs on h1 h4 are needed")
	require.NoError(t, os.Remove(check))
	f.fails("rack maintenance enter r1 r2 r3", 3, "a would have no ready daemon left")
	require.Empty(t, f.notes())

	addr := f.hosts[2].Addr()
	f.ok("daemon rm a.h3.2")
	f.ok("host rm h3")
	f.ok(fmt.Sprintf("host add dev %s --port %d --user %s --no-sudo", addr.Addr(), addr.Port(), login))
	assert.Contains(t, f.ok("host maintenance enter dev --dry-run"), "orchd server dev is on dev")
	names := f.names("a")
	f.notes()

	f.ok("host cordon h4")
	entered := f.Run("rack", "maintenance", "enter", "r1")
	entered.OK(t)
	assert.Contains(t, entered.Stderr, "not checked: what orchd does not run")
	assert.ElementsMatch(t, []string{"-h1 1", "-h4 1"}, f.notes())
	assert.Contains(t, f.ok("status"), "orchctl host maintenance exit h1")
	f.fails("service restart a", 3, "max_unavailable")

	f.ok("rack maintenance exit r1")
	assert.Subset(t, f.notes(), []string{"+h1 1", "+h4 1"})
	assert.Equal(t, names, f.names("a"))
	assert.Equal(t, "cordoned", clitest.JSON[apiv1.Host](t, f.Ctl, "host", "show", "h4").Status)
}

func TestAPauseHoldsChangesAndObservationGoesOn(t *testing.T) {
	f := newFleet(t, 3)
	f.apply(noting("a", "1", "1", quick) + "---\n" + noting("b", "0", "1", quick)).OK(t)
	f.ok("service pause a")
	f.fails("service update a --count 2", 3, "orchctl service resume a")
	f.ok("service update b --count 1")
	f.ok("pause")
	f.ok("service resume b")
	require.NoError(t, syscall.Kill(f.Daemons(t, "b")[0].PID, syscall.SIGKILL))
	clitest.Eventually(t, func(c *assert.CollectT) {
		assert.Contains(c, f.Daemons(c, "b")[0].Reason, "it has ended, and changes are paused")
	})
	assert.Contains(t, f.ok("status"), "orchctl resume")

	f.ok("resume")
	assert.Len(t, f.pids(t, "b"), 1)
	assert.Len(t, f.pids(t, "a"), 1)
	f.ok("service resume a")
	assert.Len(t, f.pids(t, "a"), 2)
}

func TestADeadHostIsRetiredAndAnotherReleasedWithItsDaemonRunning(t *testing.T) {
	f := newFleet(t, 4)
	f.apply(noting("a", "3", "1", quick)).OK(t)
	before := f.pids(t, "a")
	f.hosts[1].Close()
	clitest.Eventually(t, func(c *assert.CollectT) { assert.Contains(c, f.Run("status").Stdout, "orchctl daemon replace a.h2.1") })
	f.fails("host rm --offline --rack r2", 2, "would give up a.h2.1", "--yes")
	f.ok("host rm --offline --rack r2 --yes")
	assert.Len(t, f.pids(t, "a"), 3)
	f.fails("host show h2", 2, "unknown host")
	require.True(t, alive(before["a.h2.1"], "a.h2.1"))
	f.reconnect(1)
	clitest.Eventually(t, func(c *assert.CollectT) {
		assert.False(c, alive(before["a.h2.1"], "a.h2.1"), "the stale copy goes if the host returns")
	})

	require.FileExists(t, f.path("h3", "fence"))
	f.ok("host release h3 --yes")
	assert.Equal(t, 2, f.service("a").Wanted)
	assert.NoFileExists(t, f.path("h3", "fence"))
	assert.True(t, alive(before["a.h3.2"], "a.h3.2"))
}

func TestAnUnmanagedServiceChangesOnlyByAddAndRm(t *testing.T) {
	f := newFleet(t, 3)
	f.apply(noting("a", "3", "1", quick+"\nunmanaged: true")).OK(t)
	assert.Empty(t, f.names("a"))
	f.ok("daemon add a --host h2")
	f.apply(noting("a", "3", "2", quick+"\nunmanaged: true")).OK(t)
	f.ok("daemon rm a.h2.0")
	assert.Equal(t, []string{"+h2 1", "-h2 1"}, f.notes())
}

func TestARevisionThatCrashesOnlyAfterItWasReadyIsRolledBackToo(t *testing.T) {
	f := newFleet(t, 6)
	f.apply(noting("a", "6", "one", quick)).OK(t)
	f.apply("service_type: a\nplacement: 6\nspec: {command: [sh, -c, 'sleep 3; echo boom; exit 7']}").Fails(t, 1, "is rolled back to 1", "boom")
	assert.Regexp(t, `\n1 .* 6 +current`, f.ok("service history a"))
}
