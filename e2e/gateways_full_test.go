//go:build e2e && full

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/cli/clitest"
)

// traces is all that a service could leave behind in Ceph and on the hosts, other than users' data.
func traces(t *testing.T) string {
	t.Helper()
	found := sh("ceph", "ceph auth ls 2>/dev/null; ceph config dump; ceph config-key ls | grep -v config-history | tr -d ,; rados -p .nfs ls --all 2>/dev/null || :").OK(t)
	for _, host := range hosts {
		found += sh(host, "ls -A "+hostRoot+"/daemons "+hostRoot+"/run /etc/ceph /etc/ganesha /var/lib/ceph/*; find /etc/systemd -name 'orchd*'; pgrep -a 'ceph|rados|ganesha' || :").OK(t)
	}
	return found
}

// requireNFS checks that each daemon serves a new file, and that the grace table has just their ordinals.
func requireNFS(t *testing.T, want ...string) {
	t.Helper()
	require.Equal(t, want, namesOf(requireRunning(t, "nfs.home", len(want))))
	text := strings.Join(want, " ")
	path := "/" + strings.ReplaceAll(text, " ", "")
	writeFile(t, path, text)
	var nodes []string
	for _, d := range ctlJSON[[]apiv1.Daemon](t, "nfs", "ls") {
		assert.Equal(t, text, nfsRead(t, d.Host, path))
		nodes = append(nodes, nodeID(t, d.Ordinal))
	}
	assert.ElementsMatch(t, nodes, graceNodes(t))
}

func TestGatewaysServeMoveAndLeaveNothingBehind(t *testing.T) {
	fresh(t)
	sh("ceph", "ceph config set mds.myfs mds_cache_memory_limit 1G").OK(t)
	t.Cleanup(func() { sh("ceph", "ceph config rm mds.myfs mds_cache_memory_limit").OK(t) })
	before := traces(t)
	const mds = "service_type: mds\nservice_id: myfs\nplacement: {count: 1}\nconfig: {mds_cache_memory_limit: 512M, %s: 33}"
	apply(fmt.Sprintf(mds, "mds_log_max_segmants")).Fails(t, 2, "did you mean mds_log_max_segments?")
	apply(fmt.Sprintf(mds, "mds_log_max_segments")).OK(t)
	assert.Contains(t, sh("ceph", "ceph tell mds.myfs:0 config get mds_cache_memory_limit").OK(t), "536870912")

	t.Run("rgw", objectsAreReadThroughAnyRGW)
	t.Run("nfs", filesAreReadThroughEveryNFSDaemon)

	for _, service := range []string{"nfs.home", "rgw.east", "mds.myfs"} {
		ctl("service", "rm", service, "--yes").OK(t)
	}
	assert.Equal(t, before, traces(t))
}

func objectsAreReadThroughAnyRGW(t *testing.T) {
	ctl("rgw", "update", "east", "--count", "3", "--dry-run").OK(t)
	require.NotContains(t, sh("ceph", "ceph osd pool ls").OK(t), "rgw", "a dry run makes nothing")
	ctl("rgw", "update", "east", "--count", "3").OK(t)
	three := requireRunning(t, "rgw.east", 3)
	require.Equal(t, []string{"r1", "r2", "r3"}, racksOf(three))
	ctl("rgw", "update", "west", "--count", "1").Fails(t, 2, "there is no zone west", "radosgw-admin zone create --rgw-realm=west")
	ctl("rgw", "update", "east", "--realm", "other").Fails(t, 2, "zone east is in zonegroup east and realm east")

	plan := ctlJSON[apiv1.Plan](t, "rgw", "update", "east", "--count", "1", "--dry-run")
	survivor, other := plan.Daemons[len(plan.Daemons)-1].Host, plan.Steps[0].Host
	sh("ceph", "radosgw-admin user create --uid u --display-name u --access-key key --secret secret; echo an object >/tmp/object").OK(t)
	s3(other, "--no-ssl mb s3://bucket --region east").OK(t)
	s3(other, "--no-ssl put /tmp/object s3://bucket/").OK(t)
	const get = " -q get s3://bucket/object -"
	assert.Equal(t, "an object\n", s3(survivor, "--no-ssl"+get).OK(t))
	ctl("rgw", "update", "east", "--count", "1").OK(t)
	assert.Equal(t, "an object\n", s3(survivor, "--no-ssl"+get).OK(t))

	// cephadm's own form, with two on one host, TLS, an option and a network.
	pem := sh("ceph", "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN="+survivor+" -keyout - -out /tmp/cert.pem 2>/dev/null; cat /tmp/cert.pem").OK(t)
	addr := strings.TrimSpace(sh(survivor, "hostname -i").OK(t))
	ctl("host", "add", survivor).OK(t) // a container may come back from a stop with another address
	apply(fmt.Sprintf(`service_type: rgw
service_id: east
service_name: rgw.east
placement: {count_per_host: 2, hosts: [{hostname: %s, name: '', network: ''}]}
networks: [%s/32]
config: {rgw_max_chunk_size: 2M}
spec: {rgw_zone: east, rgw_frontend_port: 8443, ssl: true, rgw_frontend_ssl_certificate: %q}
status: {running: 0}`, survivor, addr, pem)).OK(t)
	for _, port := range []string{":8443", ":8444"} {
		assert.Equal(t, "an object\n", s3(survivor+port, "--ssl --ca-certs=/tmp/cert.pem"+get).OK(t))
	}
	sh(survivor, "! bash -c ': </dev/tcp/127.0.0.1/8443'").OK(t)
	assert.NotContains(t, ctl("export").OK(t), "PRIVATE KEY")
	assert.Equal(t, "2097152\n", sh("ceph", "ceph config get client.rgw.east.any rgw_max_chunk_size").OK(t))
	ctl("rgw", "rm", ctlJSON[[]apiv1.Daemon](t, "rgw", "ls")[1].Name).OK(t)
	requireRunning(t, "rgw.east", 1)
}

func filesAreReadThroughEveryNFSDaemon(t *testing.T) {
	update := []string{"nfs", "update", "home", "--namespace", "home", "--fs", "myfs", "--clients", "*", "--pool"}
	ctl(append(update, "typo")...).Fails(t, 2, "there is no pool typo")
	const library = "/usr/lib/*/ganesha/"
	sh("h2", "cd "+library+"; mv libfsalceph.so hidden").OK(t)
	ctl(append(update, ".nfs", "--placement", "1 h2")...).Fails(t, 1, "nfs-ganesha-ceph is not installed")
	sh("ceph", `rados -p .nfs -N home get common-nfs.home - | sed 's/^}/Grace_Period = 6; Lease_Lifetime = 5; }/' >/tmp/common
		rados -p .nfs -N home put common-nfs.home /tmp/common`).OK(t)
	sh("h2", "cd "+library+"; mv hidden libfsalceph.so").OK(t)
	ctl(append(update, ".nfs", "--placement", "2 h2,h4")...).OK(t)
	requireNFS(t, "nfs.home.h2.0", "nfs.home.h4.1")
	ctl("nfs", "update", "home", "--namespace", "other").Fails(t, 2, "cannot change")

	ctl("nfs", "update", "home", "--placement", "3 h2,h4,h6").OK(t)
	requireNFS(t, "nfs.home.h2.0", "nfs.home.h4.1", "nfs.home.h6.2")

	ctl("nfs", "update", "home", "--placement", "3 h2,h3,h6").OK(t)
	requireNFS(t, "nfs.home.h2.0", "nfs.home.h3.1", "nfs.home.h6.2")
	assert.Regexp(t, `(?s)DaemonRemoved +nfs.home.h4.1.*DaemonReady +nfs.home.h3.1`, ctl("events").OK(t))

	// A daemon that is cut off is fenced, though it runs on.
	ctl("nfs", "update", "home", "--placement", "3 h2,h3,h5,h6").OK(t)
	addr, heal := strings.TrimSpace(sh("h6", "hostname -i").OK(t)), cutOff(t, "h6")
	awaitState(t, "nfs.home.h6.2", "Unknown")
	ctl("daemon", "replace", "nfs.home.h6.2", "--host-is-fenced").OK(t)
	assert.Equal(t, "3\n", sh("ceph", "! ceph auth get client.nfs.home.h6.2 2>/dev/null; ceph osd blocklist ls 2>/dev/null | grep -c "+addr+":0/").OK(t))
	heal()
	clitest.Eventually(t, func(c *assert.CollectT) { assert.Empty(c, onHosts(c, "nfs.home", "h6")) })
	requireNFS(t, "nfs.home.h2.0", "nfs.home.h3.1", "nfs.home.h5.2")

	// A second service on the same file system has a node 0 too, and must not evict the first one's.
	other := []string{"nfs", "add", "other", "--fs", "myfs", "--clients", "*", "--host", "h1"}
	graceTool(t, "other", "add 0")
	ctl(other...).Fails(t, 2, "has nodes already: "+nodeID(t, 0))
	graceTool(t, "other", "remove 0")
	ctl(other...).OK(t)
	writeFile(t, "/both", "text")
	assert.Equal(t, "texttext", nfsRead(t, "h1", "/both")+nfsRead(t, "h2", "/both"))

	// A daemon that listens without its export is not ready.
	sh("ceph", "echo 'EXPORT_DEFAULTS { SecType = krb5; }' | rados -p .nfs -N other put conf-nfs.other -").OK(t)
	ctl("daemon", "restart", "nfs.other.h1.0", "--detach").OK(t)
	clitest.Eventually(t, func(c *assert.CollectT) {
		assert.Contains(c, ctl("nfs", "ls", "other").Stdout, "it does not export /myfs")
	})
	ctl("service", "rm", "nfs.other", "--yes").OK(t)
	assert.Equal(t, "conf-nfs.other\n", sh("ceph", "rados -p .nfs -N other ls; rados -p .nfs -N other rm conf-nfs.other").OK(t), "what an operator wrote stays")

	ctl("nfs", "rm", "nfs.home.h2.0").OK(t)
	requireNFS(t, "nfs.home.h3.1", "nfs.home.h5.2")
}

func TestGatewaysComeUpOnABareHost(t *testing.T) {
	freshWithBareHost(t)
	ctl("mds", "update", "myfs", "--placement", "h1").OK(t)
	requireMDS(t, 1)
	writeFile(t, "/bare", "through a new host")
	ctl("nfs", "update", "home", "--fs", "myfs", "--clients", "*", "--placement", "bare").OK(t)
	assert.Equal(t, "through a new host", nfsRead(t, "bare", "/bare"))
	ctl("rgw", "update", "east", "--placement", "bare").OK(t)
	assert.Contains(t, get(t, "bare", 80, "/"), "ListAllMyBucketsResult")
	assert.Empty(t, sh("bare", "systemctl list-units --no-legend --state=active,failed 'nfs*' 'rpcbind*' 'ceph*' 'radosgw*'").OK(t))
}
