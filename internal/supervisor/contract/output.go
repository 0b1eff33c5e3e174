package contract

import (
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func aReasonQuotesOnlyTheProcessThatDied(s *subject) {
	s.apply(shell("echo earlier words; exec sleep 600")).OK(s.t)
	result := s.apply(shell("exit 1"))
	result.Fails(s.t, 1, "exited with status 1")
	assert.NotContains(s.t, result.Stderr, "earlier words")
	assert.Equal(s.t, "earlier words\n", s.Run("daemon", "logs", s.daemonName()).OK(s.t), "the supervisor adds nothing")
}

func aLongLogGivesTheTailThatFits(s *subject) {
	const chatter = `pad=$(printf %04000d 0); n=0; while [ $((n += 1)) -le 2500 ]; do echo "line $n $pad"; done; : >"$ORCH_DATA_DIR/done"; `
	s.apply(shell(chatter+idle), `health: {command: [sh, -c, 'test -e "$ORCH_DATA_DIR/done"']}`).OK(s.t)
	lines := strings.Split(strings.TrimSpace(s.Run("daemon", "logs", s.daemonName(), "-n", "3000").OK(s.t)), "\n")
	require.Greater(s.t, len(lines), 1000)
	assert.Regexp(s.t, `^line \d+ 0{1000}0{1000}0{1000}0{1000}$`, lines[0])
	assert.Regexp(s.t, `^line 2500 `, lines[len(lines)-1])
}

func aCheckHasTheEnvironmentOfItsProcess(s *subject) {
	s.setSecret("first value")
	s.apply(shell(`echo "$P" >"$ORCH_DATA_DIR/has"; `+idle), `env: {P: "SECRET"}`,
		`health: {command: [sh, -c, 'grep -qx "$P" "$ORCH_DATA_DIR/has"']}`).OK(s.t)
	before := s.daemon(s.t)
	s.Pipe("second value", "secret", "set", s.name, "--no-restart").OK(s.t)
	s.Run("ps", "--refresh").OK(s.t)
	stale := s.daemon(s.t)
	assert.True(s.t, stale.Stale && stale.State == "Running" && stale.PID == before.PID, "%+v", stale)
	assert.Contains(s.t, s.Run("status").Stdout, s.daemonName()+" is stale")

	// A start by the host takes the new value too.
	s.in(s.t, "/", "kill -KILL "+s.pid())
	assert.False(s.t, s.awaitNewProcess(before).Stale)
	assert.Equal(s.t, "second value\n", s.in(s.t, s.dir(), "cat .orchd-data/has"))
}
