package dev

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/orchd/orchd/internal/cli/clitest"
)

// quorum has members that keep a file in NOTES while they run, and do not end while NOTES/slow exists.
// Its ok_to_stop writes down who runs, and agrees while more than floor do.
func quorum(count, budget, floor int) string {
	return fmt.Sprintf(`service_type: db
placement: %d
update: {min_ready: 200ms, max_unavailable: %d}
spec:
  stateful: true
  command:
    - sh
    - -c
    - |
      trap 'while [ -e NOTES/slow ]; do sleep 0.1; done; sleep 0.3; rm NOTES/up-$ORCH_ORDINAL; exit' TERM
      : >NOTES/up-$ORCH_ORDINAL
      sleep 600 & wait
  hooks:
    ok_to_stop: [sh, -c, 'cd NOTES; set -- up-*; echo "$ORCH_ORDINAL: $*" >>log; [ $# -gt %d ] || { echo too few; exit 1; }']
`, count, budget, floor)
}

func TestMaintenanceTakesNoMoreMembersThanMaxUnavailable(t *testing.T) {
	f := newFleet(t, 3)
	f.apply(quorum(3, 1, 2)).OK(t)
	running := f.pids(t, "db")
	f.fails("host maintenance enter h1 h2", 3, "max_unavailable of db is 1", "nothing was changed")
	assert.Equal(t, running, f.pids(t, "db"))

	f.sh(": >slow").OK(t)
	f.ok("host maintenance enter h1 --detach")
	f.fails("host maintenance enter h2", 3, "db.h1.0 is not ready")
	f.fails("daemon rm db.h2.1", 3, "db.h1.0 is not ready")
	f.sh("rm slow").OK(t)
	f.fails("daemon restart db.h2.1", 3, "db.h1.0 is not ready")
	assert.Equal(t, []string{"0: up-0 up-1 up-2"}, f.notes())
	assert.True(t, alive(running["db.h2.1"], "db.h2.1"))
}

func TestOkToStopIsAskedOnlyOnceTheMemberBeforeHasStopped(t *testing.T) {
	f := newFleet(t, 4)
	f.apply(quorum(4, 2, 2)).OK(t)
	assert.Contains(t, f.ok("status"), "no problems")
	f.ok("host maintenance enter h1 h2")
	assert.Equal(t, []string{"0: up-0 up-1 up-2 up-3", "1: up-1 up-2 up-3"}, f.notes())
	f.ok("host maintenance exit h1 h2")

	// With a higher floor the second is refused, and runs on.
	f.apply(quorum(4, 2, 3)).OK(t)
	f.fails("host maintenance enter h1 h2", 3, "db.h2.1", "too few")
	assert.Equal(t, "up-1\nup-2\nup-3\n", f.sh("ls up-*").OK(t))
	kept := f.pids(t, "db")["db.h2.1"]
	f.ok("host maintenance exit h1 h2")
	assert.Equal(t, kept, f.pids(t, "db")["db.h2.1"])

	// A rollout that may take two at a time asks in the same way.
	f.sh(": >slow").OK(t)
	f.ok("service restart db --detach")
	clitest.Eventually(t, func(c *assert.CollectT) { assert.Contains(c, f.Run("service", "ls").Stdout, "is still stopping") })
	assert.Equal(t, "", f.sh("rm slow").OK(t))
}

func TestStatusWarnsOfARackWithMostMembers(t *testing.T) {
	f := newFleet(t, 3)
	f.apply(cluster(3, "before_add")).OK(t)
	assert.NotContains(t, f.ok("status"), "majority")
	f.ok("host set h2 --rack r1")
	assert.Contains(t, f.ok("status"), "db: rack r1 holds a majority, 2 of its 3 members")

	// Its environment has the rack that it started in.
	assert.Contains(t, f.ok("status"), "db.h2.1 is stale")
	assert.Regexp(t, "db.h2.1 .*stale", f.ok("ps"))
	f.ok("daemon restart db.h2.1")
	assert.NotContains(t, f.ok("status")+f.ok("ps"), "stale")
}

func TestAStopThatWaitsForAResumeIsJudgedThen(t *testing.T) {
	f := newFleet(t, 3)
	f.apply(quorum(3, 1, 0)).OK(t)
	running := f.pids(t, "db")
	f.ok("pause")
	f.fails("daemon restart db.h1.0", 3, "would stop at the resume", "nothing was changed")
	f.fails("daemon rm db.h1.0", 3, "would stop at the resume", "nothing was changed")
	f.fails("host maintenance enter h1", 3, "once changes are resumed")

	f.sh(fmt.Sprintf(`rm -r "%s"; kill -KILL %d`, strings.ReplaceAll(f.path("h2", "data/db.1"), "$", `\$`), running["db.h2.1"])).OK(t)
	f.ok("ps --refresh")
	f.ok("resume --detach")
	clitest.Eventually(t, func(c *assert.CollectT) {
		assert.Regexp(c, "db.h1.0 .* runs on in maintenance: max_unavailable", f.Run("ps").Stdout)
	})
	assert.True(t, alive(running["db.h1.0"], "db.h1.0"))
}

func TestMaintenanceIsNotReachedOnAHostThatDoesNotAnswer(t *testing.T) {
	f := newFleet(t, 2)
	f.apply(noting("a", "2", "1", quick)).OK(t)
	running := f.pids(t, "a")
	f.hosts[0].Close()
	clitest.Eventually(t, func(c *assert.CollectT) { assert.Contains(c, f.Run("host", "ls").Stdout, "offline") })
	f.fails("host maintenance enter h1", 3, "it has yet to stop")
	f.reconnect(0)
	clitest.Eventually(t, func(c *assert.CollectT) { assert.False(c, alive(running["a.h1.0"], "a.h1.0")) })
}
