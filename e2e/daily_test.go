//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/cli/clitest"
)

// talker prints a byte that is no UTF-8, and then a line for each USR1.
const talker = `
service_type: talker
placement: {hosts: [h1, h2]}
update: {min_ready: 100ms}
spec: {command: [sh, -c, 'trap "echo asked" USR1; printf "hello \377\n"; while :; do sleep 600 & wait; done']}
`

func TestAStoppedDaemonStaysDownThroughABootAndItsLogHasTheJournalsTimes(t *testing.T) {
	fresh(t)
	apply(talker).OK(t)
	requireRunning(t, "talker", 2)

	type line struct {
		Daemon, Line string
		Time         time.Time
	}
	asked := time.Now()
	sh("h2", "systemctl kill --kill-whom=main -s USR1 orchd-talker.h2.1").OK(t)
	clitest.Eventually(t, func(c *assert.CollectT) {
		recent := ctlJSON[[]line](c, "logs", "talker", "--since", asked.Format(time.RFC3339Nano))
		require.Len(c, recent, 1)
		assert.Equal(c, "talker.h2.1 asked", recent[0].Daemon+" "+recent[0].Line)
		assert.WithinRange(c, recent[0].Time, asked, time.Now())
	})
	assert.Regexp(t, `^(\S+ \S+  talker\.h\d\.\d  hello .\n){2}\S+ \S+  talker\.h2\.1  asked\n$`, ctl("service", "logs", "talker").OK(t))

	ctl("daemon", "stop", "talker.h1.0").OK(t)
	ctl("daemon", "stop", "talker.h2.1").Fails(t, 3, "no ready daemon left")
	docker(t, "kill", "h1")
	awaitHostStatus(t, "h1", "offline")
	problems := ctlJSON[apiv1.Status](t, "status").Problems
	require.Len(t, problems, 1)
	assert.Equal(t, []apiv1.Affected{{Daemon: "talker.h1.0", Service: "talker"}}, problems[0].Affected)
	booted := float64(time.Now().UnixMilli()) / 1000
	docker(t, "start", "h1")
	awaitHostStatus(t, "h1", "online")
	assert.Equal(t, []string{"talker.h2.1"}, namesOf(onHosts(t, "talker")))
	assert.Empty(t, sh("h1", fmt.Sprintf("journalctl -q --since @%.3f -u orchd-talker.h1.0", booted)).OK(t), "systemd has not started it")

	ctl("service", "stop", "talker").OK(t)
	assert.Empty(t, onHosts(t, "talker"))
	ctl("service", "start", "talker").OK(t)
	requireRunning(t, "talker", 2)
	assert.Equal(t, "enabled", strings.TrimSpace(sh("h1", "systemctl is-enabled orchd-talker.h1.0").OK(t)))
}
