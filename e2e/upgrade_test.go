//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/cli/clitest"
	"github.com/orchd/orchd/internal/spec"
)

// witnessLogs has a file for each generic daemon of the upgrade test, with a line for each start and signal.
const witnessLogs = "/var/log/witness"

// witness is a service of two daemons that write to witnessLogs. fields are further lines of its spec.
func witness(name, fields string) string {
	return fmt.Sprintf(`---
service_type: %s
placement: {count: 2}
update: {min_ready: 0s}
spec:
  command:
    - sh
    - -c
    - |
      note() { echo "$1" >>%s/$ORCH_DAEMON; }
      for signal in HUP INT QUIT USR1 USR2; do trap "note $signal" $signal; done
      trap 'note TERM; exit' TERM
      [ -z "$KEEPS_DATA" ] || echo "$ORCH_DAEMON" >>"$ORCH_DATA_DIR/rows"
      note start
      while :; do sleep 600 & wait; done
  %s
`, name, witnessLogs, strings.ReplaceAll(fields, "\n", "\n  "))
}

// oldSpecs are written for the old release, in which an NFS export needs no clients.
var oldSpecs = witness("reloader", `env: {PASSWORD: '{{secret "password"}}'}
files: [{path: app.conf, on_change: reload, content: 'greeting {{secret "greeting"}}'}]`) +
	witness("restarter", `files:
  - {path: app.conf, on_change: restart, content: 'rack {{.Host.Rack}}'}
  - {path: key, content: '{{secret "password"}}'}`) +
	witness("db", "stateful: true\nenv: {KEEPS_DATA: 'yes'}") + `
--- {service_type: mds, service_id: myfs, placement: {count: 1}}
--- {service_type: rgw, service_id: east, placement: {count: 1}, spec: {rgw_zone: east}}
--- {service_type: nfs, service_id: upgraded, placement: {count: 1}, spec: {fs: myfs}}
`

// histories has a line for each daemon on the hosts, which any restart or signal changes. It does not ask orchd.
func histories(t require.TestingT) map[string]string {
	found := map[string]string{}
	for _, output := range shEach(t, hosts, `for daemon in $(ls `+hostRoot+`/daemons); do
		unit=orchd-$daemon.service
		# The journal also has what earlier tests' daemons of that name went through.
		run=$(systemctl show -p InvocationID --value $unit)
		echo $daemon $(systemctl show -p MainPID -p InvocationID $unit | sort) \
			signals=$(journalctl -q _SYSTEMD_INVOCATION_ID=$run + INVOCATION_ID=$run | grep -ciE 'sent signal|received +signal|SIGHUP|reloading') \
			log: $(cat `+witnessLogs+`/$daemon 2>/dev/null)
	done`) {
		for line := range strings.Lines(output) {
			daemon, history, _ := strings.Cut(strings.TrimSpace(line), " ")
			found[daemon] = history
		}
	}
	return found
}

// keepSettingSecrets writes with the old orchctl until verify is called, which checks that every write succeeded and is kept.
func keepSettingSecrets(t *testing.T, old oldRelease) (verify func()) {
	ctx, stop := context.WithCancel(t.Context())
	var acknowledged []string
	var writer sync.WaitGroup
	writer.Go(func() {
		for n := 0; ctx.Err() == nil; n++ {
			name := fmt.Sprint("write-", n)
			if result := old.pipe("value", "secret", "set", name); assert.Zero(t, result.Code, result.Stderr) {
				acknowledged = append(acknowledged, name)
			}
			time.Sleep(100 * time.Millisecond)
		}
	})
	t.Cleanup(writer.Wait)
	return func() {
		t.Helper()
		stop()
		writer.Wait()
		var kept []string
		for _, secret := range clitest.Decode[[]apiv1.Secret](t, old.ctl("secret", "ls", "-o", "json").OK(t)) {
			kept = append(kept, secret.Name)
		}
		require.NotEmpty(t, acknowledged)
		require.Subset(t, kept, acknowledged)
		t.Logf("%d writes were acknowledged", len(acknowledged))
	}
}

// rollingUpgrade is a cluster on its way from the old release to the one under test.
type rollingUpgrade struct {
	oldRelease
	t *testing.T
	// known has the history of each daemon as it was first seen.
	known map[string]string
}

// requireUndisturbed waits until the leader has seen every daemon ready, and checks that none was restarted or signalled.
func (u *rollingUpgrade) requireUndisturbed() {
	u.t.Helper()
	u.ctl("ps", "--refresh").OK(u.t)
	clitest.Eventually(u.t, func(c *assert.CollectT) {
		for _, svc := range clitest.Decode[[]apiv1.Service](c, u.ctl("service", "ls", "-o", "json").OK(c)) {
			assert.True(c, svc.Progress == spec.Done && svc.Ready == svc.Wanted, "%s: %s", svc.Name, svc.Reason)
		}
	})
	now := histories(u.t)
	for daemon, history := range u.known {
		assert.Equal(u.t, history, now[daemon], daemon)
	}
	for daemon, history := range now {
		assert.Regexp(u.t, `signals=0 log:( start)?$`, history, daemon)
	}
	if u.t.Failed() {
		u.t.FailNow()
	}
	u.known = now
}

// lead has a server lead and take each of the services to its count.
func (u *rollingUpgrade) lead(server string, counts map[string]int) {
	u.t.Helper()
	u.t.Log(server, "takes the lead")
	u.ctl("cluster", "transfer-leader", server).OK(u.t)
	for service, count := range counts {
		u.ctl("service", "update", service, "--count", fmt.Sprint(count), "--detach").OK(u.t)
	}
	u.requireUndisturbed()
	require.Equal(u.t, server, leader(u.t))
}

func TestARollingUpgradeDisturbsNoDaemonAndLosesNoWrite(t *testing.T) {
	const needsNewFormat = "{service_type: watched, placement: {count: 0}, update: {monitor: 1m}, spec: {command: [sleep, '600']}}"
	fresh(t)
	removeNewRGWPools(t)
	shEach(t, hosts, "mkdir "+witnessLogs)
	t.Cleanup(func() { shEach(t, hosts, "rm -r "+witnessLogs) })
	u := &rollingUpgrade{oldRelease: buildOldRelease(t), t: t}
	u.foundCluster(t)
	u.pipe("correct horse", "secret", "set", "password").OK(t)
	u.pipe("good morning", "secret", "set", "greeting").OK(t)
	u.pipe(oldSpecs, "apply", "-f", "-").OK(t)
	// NFS goes while an MDS still runs. Otherwise its session stays in Ceph, for the next test's MDS to wait for.
	t.Cleanup(func() { ctl("service", "rm", "nfs.upgraded", "--yes").OK(t) })
	u.requireUndisturbed()
	require.Len(t, u.known, 9)
	verifySecrets, verifyFiles := keepSettingSecrets(t, u.oldRelease), keepWriting(t, fmt.Sprint("/upgrade-", time.Now().Unix()))

	u.upgrade(t, "orchd3")
	u.lead("orchd3", map[string]int{"reloader": 3, "restarter": 3, "db": 3, "mds.myfs": 2})
	apply(needsNewFormat).Fails(t, 3, "server orchd1", "server orchd2")

	// An old leader now meets what the new one has stored and installed.
	u.lead("orchd1", map[string]int{"reloader": 4})

	u.upgrade(t, "orchd2")
	u.lead("orchd2", nil)
	refused := apply(needsNewFormat)
	refused.Fails(t, 3, "server orchd1")
	assert.NotContains(t, refused.Stderr, "orchd3")

	u.upgrade(t, "orchd1")
	apply(needsNewFormat).OK(t)
	u.requireUndisturbed()
	// This leader knows nothing but the migrated state and the hosts.
	u.lead("orchd1", map[string]int{"restarter": 4})
	require.Len(t, u.known, 15)
	verifySecrets()
	verifyFiles()
	assert.Equal(t, []string{"0\n", "0\n", "0\n"}, shEach(t, servers, "systemctl show -p NRestarts --value orchd"), "no server has crashed")

	exported := ctlJSON[[]struct{ Spec map[string]any }](t, "export", "nfs.upgraded")[0].Spec
	assert.Equal(t, []any{"*"}, exported["clients"])
	assert.Equal(t, "none", exported["squash"])
	t.Run("a changed file still reloads", func(t *testing.T) { aChangedFileStillReloads(t, u.known) })
	t.Run("old data is guarded", oldDataIsGuarded)
	t.Run("plain processes are taken over", func(t *testing.T) { plainProcessesAreTakenOver(t, u.oldRelease) })
}

// aChangedFileStillReloads also shows that a signal would not have gone unseen.
func aChangedFileStillReloads(t *testing.T, before map[string]string) {
	start("good evening", "bin/orchctl", "secret", "set", "greeting")().OK(t)
	clitest.Eventually(t, func(c *assert.CollectT) {
		for daemon, history := range histories(c) {
			if strings.HasPrefix(daemon, "reloader.") {
				assert.Regexp(c, "log: start HUP$", history, daemon)
			} else {
				assert.Equal(c, before[daemon], history, daemon)
			}
		}
	})
}

// oldDataIsGuarded takes away the data of a member that the old release started.
func oldDataIsGuarded(t *testing.T) {
	const data = hostRoot + "/data/db.0"
	member := ctlJSON[[]apiv1.Daemon](t, "ps", "--service", "db")[0]
	sh(member.Host, "mv "+data+" /root/db.0").OK(t)
	ctl("daemon", "restart", member.Name, "--detach")
	awaitState(t, member.Name, "Failed")
	assert.Regexp(t, "log: start( TERM)?$", histories(t)[member.Name])
	sh(member.Host, "test ! -e "+data).OK(t)

	sh(member.Host, "mv /root/db.0 "+data).OK(t)
	awaitState(t, member.Name, "Running")
	clitest.Eventually(t, func(c *assert.CollectT) {
		assert.Equal(c, strings.Repeat(member.Name+"\n", 2), sh(member.Host, "cat "+data+"/rows").OK(c))
	})
}
