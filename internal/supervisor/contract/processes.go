package contract

import (
	"fmt"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/orchd/orchd/internal/cli/clitest"
)

func aDetachedChildEndsWithItsDaemon(s *subject) {
	s.apply(shell(`(setsid sh -c 'echo $$ >"$ORCH_DATA_DIR/pid"; exec sleep 912' &); exec sleep 600`), "stateful: true",
		`health: {command: [sh, -c, 'test -s "$ORCH_DATA_DIR/pid"']}`).OK(s.t)
	const alive = `grep -s '^State:.[^Z]' "/proc/$(cat pid)/status" | wc -l`
	assert.Equal(s.t, "1\n", s.in(s.t, s.data(), alive))
	s.Run("service", "rm", s.name, "--yes").OK(s.t)
	assert.Equal(s.t, "0\n", s.in(s.t, s.data(), alive))
}

func aHungCheckHarmsOnlyItsDaemon(s *subject) {
	s.Apply(s.spec("command: [sleep, 600]", `health: {command: [sh, -c, 'sleep 40; :'], timeout: 1s}`), "--detach").OK(s.t)
	s.awaitState("^Creating .*the health command timed out")
	other := *s
	other.name = "beside-" + s.name
	other.apply(shell(idle), "health: {command: ['true']}").OK(s.t)
	s.Run("service", "rm", other.name, "--yes").OK(s.t)
	s.Run("service", "rm", s.name, "--yes").OK(s.t)
	assert.Equal(s.t, "0\n", s.in(s.t, "/", `for p in /proc/[0-9]*; do readlink "$p/cwd"; done 2>/dev/null | grep -F `+s.daemonName()+` | wc -l`))
}

func startsAndUsageAreShown(s *subject) {
	began := time.Now().Add(-2 * time.Second)
	s.apply(shell(`sh -c 'ballast=$(printf %09000000d 0); `+idle+`'; :`), "stop: {timeout: 1s}").OK(s.t)
	before := s.daemon(s.t)
	assert.Zero(s.t, before.Restarts)
	s.in(s.t, "/", fmt.Sprint("kill -KILL ", before.PID))
	s.awaitNewProcess(before)
	clitest.Eventually(s.t, func(c *assert.CollectT) {
		d := s.daemon(c)
		assert.Equal(c, 1, d.Restarts)
		assert.Greater(c, d.Memory, int64(9_000_000), "its children count")
		if assert.NotNil(c, d.Started) {
			assert.WithinRange(c, *d.Started, began, time.Now())
		}
	})
	assert.Regexp(s.t, `REV +STARTED +RESTARTS +CPU +MEMORY +REASON\n.* \d{4}-\S+ +1 +[\d.]+% +[\d.]+M`, s.Run("ps", "--service", s.name, "-o", "wide").OK(s.t))
}
