//go:build e2e && full

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/cli/clitest"
)

func needServersOnHosts(t *testing.T) {
	t.Helper()
	if !serversOnHosts {
		t.Skip("it needs BARE=1 and SERVERS_ON_HOSTS=1")
	}
}

// offerPatch installs a package, and gives apt a later version. That notes the time and the daemons which run, and asks for a reboot.
const offerPatch = `mkdir -p /srv/patches /tmp/patch/DEBIAN && cd /srv/patches
rm -f /root/patched
describe() { printf 'Package: patch-day\nVersion: %s\nArchitecture: all\nMaintainer: orchd\nDescription: a patch\n' "$1" >/tmp/patch/DEBIAN/control; }
describe 1 && rm -f /tmp/patch/DEBIAN/postinst && dpkg-deb --build /tmp/patch old.deb && dpkg -i old.deb
cat >/tmp/patch/DEBIAN/postinst <<'END'
#!/bin/sh
date -u +%FT%T.%NZ >>/root/patched
ps -o comm= -C ceph-mon,ceph-mgr,ceph-osd,ceph-mds,radosgw,etcd,web,haproxy >>/root/patched
touch /run/reboot-required
END
chmod +x /tmp/patch/DEBIAN/postinst && describe 2 && dpkg-deb --build /tmp/patch new.deb
{ dpkg-deb --field new.deb; printf 'Filename: ./new.deb\nSize: %s\nSHA256: %s\n' "$(stat -c %s new.deb)" "$(sha256sum <new.deb | cut -d' ' -f1)"; } >Packages
echo 'deb [trusted=yes] file:/srv/patches ./' >/etc/apt/sources.list.d/patches.list`

func TestPatchDayTakesEveryHostThroughARebootWhileClientsCarryOn(t *testing.T) {
	needServersOnHosts(t)
	freshForCeph(t)
	buildCluster(t)
	proxyHosts := []string{"h2", "h6"}
	apply(example(t, "etcd.yaml") + "---\n" + warmingWeb(t, "one", "4s", "") + "---\n" +
		strings.Replace(strictProxy(t), "hosts: [h6]", "hosts: [h2, h6]", 1)).OK(t)
	for _, host := range hosts {
		sh(host, offerPatch).OK(t)
	}
	awaitRecovered(t)

	patch := []string{"host", "reboot", "--all", "--run", "apt-get update && apt-get -y upgrade", "--if-required"}
	plan := ctlJSON[apiv1.OperationPlan](t, append(patch, "--dry-run")...)
	assert.Empty(t, plan.Blockers)
	assert.Equal(t, []apiv1.Wave{
		{Group: "rack r1", Action: "reboot", Subjects: []string{"h1"}, Server: "h1"},
		{Group: "rack r1", Action: "reboot", Subjects: []string{"h2"}},
		{Group: "rack r2", Action: "reboot", Subjects: []string{"h3", "h4"}, Server: "h3"},
		{Group: "rack r3", Action: "reboot", Subjects: []string{"h5", "h6"}, Server: "h5"},
	}, plan.Waves)

	installLoad().OK(t)
	loads := map[string]func() string{}
	for _, host := range proxyHosts {
		loads[host] = startClient(t, loadHost, "load", "-pause", "100ms", "http://"+addressOf(t, host)+":8000/")
	}
	verifyFiles, verifyKeys := keepWriting(t, "/patch-day"), keepWritingToEtcd(t)
	monitorsWait, serversWait := watchQuorum(t), watchServers(t)
	began := time.Now()
	id := beginOperation(t, patch...)

	// h2 has no server, so the death of one costs no quorum.
	awaitTask(t, id, "h2", "Running")
	killed := leader(t)
	sh(killed, "kill -KILL $(systemctl show --value -p MainPID orchd)").OK(t)
	op := awaitOperation(t, id, hasSucceeded)
	t.Logf("the operation took %v, with %s killed on the way", op.Ended.Sub(op.Started).Round(time.Second), killed)
	assert.Equal(t, "HEALTH_OK", askCeph[struct{ Status string }](t, "health").Status)

	verifyFiles()
	verifyKeys()
	for host, stop := range loads {
		requireFailuresOnlyWhileAway(t, host, clitest.Decode[requests](t, stop()))
	}
	longestCommit, longestAnswer := monitorsWait(), serversWait()
	t.Logf("the longest wait was %v for Ceph's monitors, and %v for orchd's servers", longestCommit, longestAnswer)
	assert.Less(t, longestCommit, time.Minute/2, "it would have waited for a host's return")

	assert.Equal(t, hosts, rebootedSince(t, began))
	requirePatchedRackByRack(t)
	requireNoneInMaintenance(t)
	assert.Empty(t, askCeph[osdDump](t, "osd dump").Flags)
	assert.Empty(t, ctlJSON[apiv1.Status](t, "status").Problems)
	handedOver := slices.ContainsFunc(events(t), func(e apiv1.Event) bool { return e.Type == "LeadTransferring" && e.Time.After(began) })
	assert.True(t, handedOver)
}

// requirePatchedRackByRack goes by the hosts' own records.
func requirePatchedRackByRack(t *testing.T) {
	t.Helper()
	patched := map[string]time.Time{}
	for _, host := range hosts {
		assert.Equal(t, "2", sh(host, "dpkg-query -W -f '${Version}' patch-day").OK(t))
		record := strings.Fields(sh(host, "cat /root/patched").OK(t))
		require.Len(t, record, 1, "it is patched once, while none of its daemons runs")
		at, err := time.Parse(time.RFC3339Nano, record[0])
		require.NoError(t, err)
		assert.True(t, at.Before(bootOf(t, host)))
		patched[host] = at
	}
	for _, earlier := range hosts {
		for _, later := range hosts {
			if rackOf[earlier] < rackOf[later] || earlier == "h1" && later != "h1" {
				assert.True(t, bootOf(t, earlier).Before(patched[later]), "%s is back before %s begins", earlier, later)
			}
		}
	}
}

// requireFailuresOnlyWhileAway allows those from the start of the host's maintenance until its proxy has started again.
func requireFailuresOnlyWhileAway(t *testing.T, host string, sent requests) {
	t.Helper()
	t.Logf("through %s, %d GETs and %d POSTs were answered, and %d failed", host, sent.Gets, sent.Posts, len(sent.Failures))
	require.Positive(t, min(sent.Gets, sent.Posts))
	var left, back time.Time
	for _, e := range events(t) {
		if e.Type == "HostStatusSet" && e.Host == host && strings.HasPrefix(e.Message, "maintenance") {
			left = e.Time
		}
	}
	for _, d := range daemonsOf(t, "haproxy") {
		if d.Host == host {
			// A process's start is known to the second, and it takes a moment to listen.
			back = d.Started.Add(2 * time.Second)
		}
	}
	for _, failure := range sent.Failures {
		at, err := time.Parse(time.RFC3339Nano, strings.Fields(failure)[0])
		require.NoError(t, err)
		require.WithinRange(t, at, left, back, failure)
		require.NotContains(t, failure, "status 5", "no backend fails")
	}
}

// keepWritingToEtcd has a client that tries each member in turn, as etcd's own does.
func keepWritingToEtcd(t *testing.T) (verify func()) {
	t.Helper()
	members := hostsOf(daemonsOf(t, "etcd"))
	stop := python(t, fmt.Sprintf(`
import base64, http.client, json, urllib.request
def put(n, host):
    body = json.dumps({"key": base64.b64encode(b"k%%d" %% n).decode(), "value": "dg=="}).encode()
    try:
        return "header" in json.load(urllib.request.urlopen("http://%%s:2379/v3/kv/put" %% host, body, timeout=3))
    except (OSError, http.client.HTTPException):
        return False
n = 0
print("writing")
while going():
    assert any(put(n, host) for host in (%q, %q, %q)), "no quorum for write %%d" %% n
    n += 1
    time.sleep(0.1)
print(n)`, addressOf(t, members[0]), addressOf(t, members[1]), addressOf(t, members[2])))
	return func() {
		acknowledged := clitest.Decode[int](t, stop())
		t.Logf("etcd acknowledged %d writes", acknowledged)
		require.Greater(t, acknowledged, 20)
		for _, host := range members {
			assert.Len(t, strings.Fields(sh(host, "etcdctl get k --prefix --keys-only").OK(t)), acknowledged)
		}
	}
}

// watchServers asks for what only a leader with a quorum answers, over and over. None may fail. It returns the longest that one took.
func watchServers(t *testing.T) (stop func() time.Duration) {
	t.Helper()
	stopping, ended := make(chan struct{}), make(chan struct{})
	var longest time.Duration
	var failures []string
	go func() {
		defer close(ended)
		for {
			asked := time.Now()
			if answer := inProcess.Run("operation", "ls"); answer.Code != 0 {
				failures = append(failures, answer.Stderr)
			}
			longest = max(longest, time.Since(asked))
			select {
			case <-stopping:
				return
			case <-t.Context().Done():
				return
			case <-time.After(time.Second / 2):
			}
		}
	}()
	return func() time.Duration {
		close(stopping)
		<-ended
		assert.Empty(t, failures)
		return longest
	}
}
