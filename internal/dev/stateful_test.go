package dev

import (
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/cli/clitest"
)

// cluster is stateful. Each hook writes down what it sees, and fails while NOTES has a file of its name.
func cluster(count int, hooks ...string) string {
	text := fmt.Sprintf(`service_type: db
placement: %d
update: {min_ready: 200ms, deadline: 4s}
spec:
  stateful: true
  command: [sh, -c, 'echo "start {{.Ordinal}} $(cat "$ORCH_DATA_DIR"/* 2>/dev/null)" >>NOTES/log; echo old >"$ORCH_DATA_DIR/f"; exec sleep 600']
  hooks:
`, count)
	for _, hook := range hooks {
		text += fmt.Sprintf(`    %s: [sh, -c, '! cat NOTES/%[1]s 2>/dev/null && echo "%[1]s {{.Ordinal}} peers={{range .Peers}}{{.Ordinal}}{{end}} {{.Bootstrap}} in ${PWD##*/}" >>NOTES/log']
`, hook)
	}
	return text
}

func TestMembersJoinAndLeaveOneAtATime(t *testing.T) {
	f := newFleet(t, 3)
	f.apply(cluster(3, "before_add", "before_remove", "ok_to_stop")).OK(t)
	assert.Equal(t, []string{
		"before_add 0 peers=0 true in db.h1.0", "start 0 ",
		"before_add 1 peers=01 false in db.h2.1", "start 1 ",
		"before_add 2 peers=012 false in db.h3.2", "start 2 ",
	}, f.notes())

	f.ok("service update db --count 1")
	assert.Equal(t, []string{
		"ok_to_stop 2 peers=012 false in db.h3.2", "before_remove 2 peers=012 false in db.h3.2",
		"ok_to_stop 1 peers=01 false in db.h2.1", "before_remove 1 peers=01 false in db.h2.1",
	}, f.notes())
	aside, _ := filepath.Glob(f.path("h2", "data/db.1.removed-*/f"))
	require.Len(t, aside, 1)

	f.ok("service update db --count 2")
	assert.Equal(t, []string{"before_add 1 peers=01 false in db.h2.1", "start 1 "}, f.notes(), "the ordinal is free, and its data is not reused")

	f.fails("daemon rm db.h2.1 --purge --yes", 2, "also names data of an earlier one", "h2:db.1.removed-")
	f.ok("daemon rm h2:" + filepath.Base(filepath.Dir(aside[0])) + " --purge --yes")
	assert.NoFileExists(t, aside[0])
	f.ok("daemon restart db.h1.0")
	assert.Equal(t, []string{"ok_to_stop 0 peers=01 false in db.h1.0", "start 0 old"}, f.notes(), "the first member bootstraps no more")

	// With nobody to survive, the cluster is stopped, not taken apart.
	f.ok("service update db --count 0")
	f.ok("service update db --count 2")
	assert.ElementsMatch(t, []string{"start 0 old", "start 1 old"}, f.notes())

	f.ok("service rm db --purge --yes")
	left, _ := filepath.Glob(f.path("*", "data/*"))
	assert.Empty(t, left)
}

func TestARetiredOrdinalReturnsToItsDataAndSkipsBeforeAdd(t *testing.T) {
	f := newFleet(t, 4)
	f.apply(cluster(2, "before_add")).OK(t)
	f.ok("daemon rm db.h1.0")
	f.notes()
	f.ok("host cordon h1")
	f.ok("service update db --count 2")
	assert.Equal(t, []string{"before_add 2 peers=12 false in db.h4.2", "start 2 "}, f.notes())
	f.ok("host uncordon h1")
	f.ok("service update db --count 3")
	assert.Equal(t, []string{"start 0 old"}, f.notes())

	f.apply("service_type: db\nplacement: 3\nspec: {command: [sleep, 1]}").Fails(t, 2, "stateful and data_dir cannot change")
	f.fails("host drain h1", 3, "its data is there")
	f.ok("daemon replace db.h1.0")
	assert.Equal(t, []string{"db.h2.1", "db.h4.2", "db.h3.3"}, f.names("db"))
	assert.Equal(t, "set-aside", string(f.service("db").Data[0].Fate))
	f.ok("daemon rm db.h1.0 --purge --yes")
	assert.Empty(t, f.service("db").Data)
}

func TestAHookThatKeepsFailingStopsTheChange(t *testing.T) {
	f := newFleet(t, 3)
	f.apply(cluster(1, "before_add", "before_remove", "ok_to_stop")).OK(t)
	f.notes()
	f.sh("echo no room >before_add").OK(t)
	f.fails("service update db --count 3", 1, "Failed", "before_add fails on h2: no room")
	assert.Empty(t, f.notes())
	assert.Regexp(t, `HookFailed .*no room \(\d times\)`, f.ok("events"))
	f.sh("echo nor this >before_remove").OK(t)
	f.fails("service update db --count 1", 1, "db.h2.1 stays", "nor this")
	assert.Empty(t, f.notes())
	f.sh("rm before_add before_remove").OK(t)
	f.ok("service update db --count 3")
	three := f.pids(t, "db")

	f.sh("echo not now >ok_to_stop").OK(t)
	f.fails("daemon rm db.h3.2", 3, "not now", "--accept-downtime")
	f.sh("mv ok_to_stop before_remove").OK(t)
	f.fails("service update db --count 1", 1, "db.h3.2 stays", "before_remove fails on h3: not now")
	assert.Contains(t, f.ok("status"), "orchctl daemon rm db.h3.2 --skip-hooks")
	f.ok("service update db --count 3")
	assert.Equal(t, three, f.pids(t, "db"))
	f.fails("daemon replace db.h3.2", 1, "db.h3.2 stays", "not now")
	f.ok("daemon rm db.h3.2 --skip-hooks")
	assert.Len(t, f.pids(t, "db"), 2)
}

func TestAnUnreachableMemberIsReplacedOnlyOnceItIsFenced(t *testing.T) {
	f := newFleet(t, 4)
	f.apply(cluster(3, "before_add", "before_remove") + "replace_after: 1s").OK(t)
	old := f.Daemons(t, "db")[2]
	f.notes()
	f.hosts[2].Close()
	clitest.Eventually(t, func(c *assert.CollectT) {
		assert.Contains(c, f.Run("status").Stdout, "db.h3.2 is misplaced: h3 has been unreachable for longer than replace_after")
	})
	f.fails("daemon replace db.h3.2", 2, "--host-is-fenced")
	f.fails("host rm --offline h3 --yes", 2, "--host-is-fenced")
	f.ok("daemon replace db.h3.2 --host-is-fenced")
	assert.Equal(t, []string{"before_remove 2 peers=012 false in db.h1.0", "before_add 3 peers=013 false in db.h4.3", "start 3 "}, f.notes())

	require.True(t, alive(old.PID, old.Name))
	f.reconnect(2)
	clitest.Eventually(t, func(c *assert.CollectT) {
		data := clitest.JSON[apiv1.ServiceDetail](c, f.Ctl, "service", "explain", "db").Data
		require.Len(c, data, 1)
		assert.FileExists(c, data[0].Path+"/f")
		assert.Equal(c, "set-aside", string(data[0].Fate))
	})
	assert.False(t, alive(old.PID, old.Name))
}

func TestMembershipReachesFilesAsTheySayAndTheCommandOnlyAtTheNextStart(t *testing.T) {
	f := newFleet(t, 3)
	const peers = `"{{range members \"a\"}}{{.Ordinal}}{{end}}"`
	f.apply(`service_type: a
spec: {command: [sleep, "60{{len .Peers}}"], files: [{path: f, content: ` + peers + `}]}
---
service_type: b
spec: {command: [sleep, 600], files: [{path: f, on_change: restart, content: ` + peers + `}]}`).OK(t)
	a, b := f.Daemons(t, "a")[0], f.Daemons(t, "b")[0]
	assert.Regexp(t, "update +"+b.Name+" .*on_change", f.ok("service update a --count 2 --dry-run"))
	f.ok("service update a --count 2")
	clitest.Eventually(t, func(c *assert.CollectT) {
		now := f.Daemons(c, "b")[0]
		assert.True(c, now.State == "Running" && now.PID != b.PID)
	})
	assert.Equal(t, "01sleep\x00601\x00", f.sh(fmt.Sprintf("cat /proc/%d/cwd/f /proc/%[1]d/cmdline", a.PID)).OK(t))
	f.ok("daemon restart " + a.Name)
	assert.Equal(t, "sleep\x00602\x00", f.sh(fmt.Sprintf("cat /proc/%d/cmdline", f.Daemons(t, "a")[0].PID)).OK(t))
}

func TestAHookEndsWithItsDaemon(t *testing.T) {
	f := newFleet(t, 1)
	f.apply("service_type: a\nspec: {command: [sleep, 600], hooks: {before_add: [sh, -c, 'echo $$ >NOTES/pid; exec sleep 600']}}", "--detach").OK(t)
	var pid int
	clitest.Eventually(t, func(c *assert.CollectT) { pid = clitest.Decode[int](c, f.sh("cat pid").OK(c)) })
	require.True(t, alive(pid, "a.h1.0"))
	f.ok("service rm a --yes")
	require.Eventually(t, func() bool { return !alive(pid, "a.h1.0") }, time.Minute, 50*time.Millisecond)
}
