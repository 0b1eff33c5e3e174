//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/cli/clitest"
)

// requireEtcd checks that etcd's own member list is just the daemons that run.
func requireEtcd(t *testing.T, count int) map[string]process {
	t.Helper()
	running := requireRunning(t, "etcd", count)
	var members []string
	for line := range strings.Lines(sh("h1", "etcdctl member list").OK(t)) {
		fields := strings.Split(line, ", ")
		require.Equal(t, "started", fields[1], line)
		members = append(members, fields[2])
	}
	require.ElementsMatch(t, namesOf(running), members)
	return running
}

func TestEtcdGrowsAndShrinksWhileAClientWrites(t *testing.T) {
	fresh(t)
	ctl("apply", "-f", "examples/etcd.yaml").OK(t)
	three := requireEtcd(t, 3)
	require.Equal(t, []string{"r1", "r2", "r3"}, racksOf(three))

	// A write that is under way when a member leaves may be dropped, so each gets three tries.
	stop := python(t, `
import base64, json, urllib.request
def put(n, host):
    body = json.dumps({"key": base64.b64encode(b"k%d" % n).decode(), "value": "dg=="}).encode()
    try:
        return "header" in json.load(urllib.request.urlopen("http://%s:2379/v3/kv/put" % host, body, timeout=3))
    except OSError:
        return False
n = 0
print("writing")
while going():
    assert any(put(n, host) for host in ("h1", "h3", "h5")), "no quorum for write %d" % n
    n += 1
    time.sleep(0.05)
print(n)`)
	ctl("service", "update", "etcd", "--count", "5").OK(t)
	assert.Equal(t, []string{"r1", "r1", "r2", "r2", "r3"}, racksOf(requireEtcd(t, 5)))
	ctl("service", "update", "etcd", "--count", "3").OK(t)
	acknowledged := clitest.Decode[int](t, stop())

	require.Equal(t, three, requireEtcd(t, 3), "no survivor has restarted")
	require.Greater(t, acknowledged, 20)
	for _, p := range three {
		assert.Len(t, strings.Fields(sh(p.Host, "etcdctl get k --prefix --keys-only").OK(t)), acknowledged)
	}
	assert.Regexp(t, `^etcd\.3\.removed-\d+\n$`, sh("h2", "ls "+hostRoot+"/data").OK(t))

	// One member on a dead host is taken out by a peer, though etcd has another address for it, and the others carry on.
	readdress := []string{"host", "set", "h5", "--addr", strings.TrimSpace(sh("h5", "hostname -i").OK(t))}
	ctl(readdress...).Fails(t, 2, "etcd.h5.2", "--yes")
	ctl(append(readdress, "--yes")...).OK(t)
	t.Cleanup(func() { ctl("host", "set", "h5", "--addr", "h5", "--yes").OK(t) })
	heal := cutOff(t, "h5")
	awaitState(t, "etcd.h5.2", "Unknown")
	ctl("daemon", "replace", "etcd.h5.2", "--host-is-fenced").OK(t)
	heal()
	clitest.Eventually(t, func(c *assert.CollectT) {
		assert.Regexp(c, `^etcd\.2\.removed-\d+\n$`, sh("h5", "ls "+hostRoot+"/data").OK(c))
	})
	assert.Equal(t, []string{"etcd.h1.0", "etcd.h3.1", "etcd.h6.3"}, namesOf(requireEtcd(t, 3)))
}

func TestAMessagePublishedAtOneNATSMemberArrivesAtAnother(t *testing.T) {
	fresh(t)
	const password = "p@ss/w&rd"
	start(password+"\n", "bin/orchctl", "secret", "set", "nats-route-password")().OK(t)
	ctl("apply", "-f", "examples/nats.yaml").OK(t)
	requireRunning(t, "nats", 3)
	stop := python(t, `
import socket
def connect(host, then):
    s = socket.create_connection((host, 4222), timeout=60)
    s.recv(65536)
    s.sendall(b'CONNECT {"verbose":false}\r\n' + then)
    return s
sub, pub = connect("h5", b"SUB news 1\r\n"), connect("h1", b"")
print("subscribed")
while not select.select([sub], [], [], 0.1)[0]:
    pub.sendall(b"PUB news 5\r\nhello\r\n")
print(sub.recv(21).decode())`)
	assert.Equal(t, "MSG news 1 5\r\nhello", stop())

	assert.Equal(t, "nats 600\n", sh("h1", "stat -c '%U %a' "+hostRoot+"/daemons/nats.h1.0/nats.conf").OK(t))
	sh("h1", "! grep -rsF '"+password+"' /etc/systemd /proc/[0-9]*/cmdline").OK(t)
	for _, server := range servers {
		sh(server, "journalctl >/tmp/journal; ! grep -rsF -D skip '"+password+"' /var/lib/orchd /tmp/journal").OK(t)
	}
}

func TestHAProxyFollowsScalingByReload(t *testing.T) {
	fresh(t)
	ctl("apply", "-f", "examples/web.yaml", "-f", "examples/haproxy.yaml").OK(t)
	proxy := requireRunning(t, "haproxy", 1)
	url := "http://" + proxy[namesOf(proxy)[0]].Host + ":8000/"
	for _, count := range []int{3, 5, 2} {
		ctl("service", "update", "web", "--count", fmt.Sprint(count)).OK(t)
		var want []string
		for name, p := range requireRunning(t, "web", count) {
			want = append(want, fmt.Sprintf("hello from %s in rack %s", name, rackOf[p.Host]))
		}
		clitest.Eventually(t, func(c *assert.CollectT) {
			assert.ElementsMatch(c, want, slices.Compact(slices.Sorted(slices.Values(fetch(c, url, 3*count)))))
		})
		assert.Equal(t, fmt.Sprintln(count), sh(proxy[namesOf(proxy)[0]].Host, "grep -c '^  server' "+hostRoot+"/daemons/haproxy.*/haproxy.cfg").OK(t))
	}
	assert.Equal(t, proxy, requireRunning(t, "haproxy", 1))
}

func TestCassandrasFilesRenderForThreeRacks(t *testing.T) {
	fresh(t)
	spec, _, _ := strings.Cut(example(t, "cassandra.yaml", "[cassandra, -f]", "[sleep, 600]", "user: cassandra", "user: nobody", "100000", "1000"), "  health:")
	apply(spec + "update: {min_ready: 0s}").OK(t)
	seeds := map[string]string{"h1": "h3:7000,h5:7000", "h3": "h1:7000,h5:7000", "h5": "h1:7000,h3:7000"}
	for name, p := range requireRunning(t, "cassandra", 6) {
		conf, want := hostRoot+"/daemons/"+name+"/conf/", "h1:7000,h3:7000,h5:7000"
		if seeds[p.Host] != "" {
			want = seeds[p.Host]
		}
		assert.Equal(t, "dc=dc1\nrack="+rackOf[p.Host]+"\n", sh(p.Host, "cat "+conf+"cassandra-rackdc.properties").OK(t))
		assert.Contains(t, sh(p.Host, "cat "+conf+"cassandra.yaml").OK(t), `- seeds: "`+want+"\"\n")
		assert.Equal(t, "nobody 700\n", sh(p.Host, "stat -c '%U %a' /var/lib/cassandra-orchd/*").OK(t))
	}
}
