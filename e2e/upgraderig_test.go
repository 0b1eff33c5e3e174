//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/cli/clitest"
)

// oldCommit is the earliest release from which an upgrade has to work.
const oldCommit = "7084707"

// oldRelease is a folder with the orchd and orchctl of oldCommit.
type oldRelease string

func buildOldRelease(t *testing.T) oldRelease {
	t.Helper()
	dir := t.TempDir()
	inFolder(t, checkout, fmt.Sprintf(`git archive -o %[1]s/source.tar %[2]s || { echo "this test needs the history: run git fetch --unshallow"; exit 1; }
		cd %[1]s; tar -xf source.tar
		CGO_ENABLED=0 go build -trimpath -buildvcs=false -ldflags '-s -w' -o bin/ ./cmd/...`, quote(dir), oldCommit))
	return oldRelease(filepath.Join(dir, "bin"))
}

// pipe runs the old orchctl with the text as its input.
func (r oldRelease) pipe(stdin string, args ...string) clitest.Result {
	return start(stdin, append([]string{filepath.Join(string(r), "orchctl")}, args...)...)()
}

func (r oldRelease) ctl(args ...string) clitest.Result { return r.pipe("", args...) }

// shEach runs a script in several containers at once, and returns what each printed.
func shEach(t require.TestingT, machines []string, script string) (outputs []string) {
	var waits []func() clitest.Result
	for _, machine := range machines {
		waits = append(waits, startSh(machine, script))
	}
	return requireAll(t, waits)
}

// setTestbedClusterAside stops the testbed's cluster and frees its hosts, until the test ends.
// Each server's /root/aside then has its data folder, its settings and the orchd under test.
func setTestbedClusterAside(t *testing.T) {
	t.Helper()
	enrolled := append([]string{"ceph"}, hosts...)
	configPath := filepath.Join(checkout, configFile)
	config, err := os.ReadFile(configPath)
	require.NoError(t, err)

	// With the fences gone, the next cluster to come takes the hosts.
	const freeHost = "rm -f " + hostRoot + "/fence " + hostRoot + "/fence-drivers\n"
	shEach(t, servers, `systemctl stop orchd; mkdir /root/aside
		mv /var/lib/orchd /root/aside/data; mv /usr/bin/orchd /root/aside/orchd
		touch /etc/default/orchd; mv /etc/default/orchd /root/aside/settings`)
	shEach(t, enrolled, freeHost+"cp -p /root/.ssh/authorized_keys /root/authorized_keys.aside")
	t.Cleanup(func() {
		shEach(t, servers, `systemctl stop orchd; rm -rf /var/lib/orchd
			mv /root/aside/data /var/lib/orchd; mv /root/aside/orchd /usr/bin/orchd
			mv /root/aside/settings /etc/default/orchd; rmdir /root/aside`)
		shEach(t, enrolled, freeHost+"mv /root/authorized_keys.aside /root/.ssh/authorized_keys")
		require.NoError(t, os.WriteFile(configPath, config, 0o600))
		shEach(t, servers, "systemctl start orchd")
		awaitHealthy(t)
	})
}

// foundCluster makes the testbed a new cluster of the old release, led by orchd1, until the test ends.
func (r oldRelease) foundCluster(t *testing.T) {
	t.Helper()
	var addresses string
	for _, server := range servers {
		addresses += " --server " + strings.TrimSpace(start("", "docker", "port", container(server), "7440")().OK(t))
	}
	setTestbedClusterAside(t)
	for _, server := range servers {
		start("", "docker", "cp", filepath.Join(string(r), "orchd"), container(server)+":/usr/bin/orchd")().OK(t)
	}
	token := strings.TrimSpace(sh("orchd1", "systemctl start orchd; orchctl cluster join-token").OK(t))
	for _, server := range servers[1:] {
		sh(server, "echo ORCHD_JOIN="+token+" >/etc/default/orchd; systemctl start orchd").OK(t)
	}
	config := sh("orchd1", "cd /root; orchctl token create --name upgrade --config-out upgrade.yaml"+addresses+" >&2; cat upgrade.yaml; rm upgrade.yaml").OK(t)
	require.NoError(t, os.WriteFile(filepath.Join(checkout, configFile), []byte(config), 0o600))

	shEach(t, append([]string{"ceph"}, hosts...), "echo "+quote(r.ctl("ssh", "pubkey").OK(t))+" >/root/.ssh/authorized_keys")
	documents := "--- {service_type: host, hostname: ceph, location: {rack: admin}, labels: [_admin], taints: ['dedicated=ceph:NoSchedule']}\n"
	for _, host := range hosts {
		documents += fmt.Sprintf("--- {service_type: host, hostname: %s, location: {rack: %s}}\n", host, rackOf[host])
	}
	r.pipe(documents, "apply", "-f", "-").OK(t)
	fresh(t)
}

// upgrade restarts a server as the orchd under test, and waits until it is back in the cluster.
func (r oldRelease) upgrade(t *testing.T, server string) {
	t.Helper()
	sh(server, "cp --remove-destination /root/aside/orchd /usr/bin/orchd; systemctl restart orchd").OK(t)
	clitest.Eventually(t, func(c *assert.CollectT) {
		cluster := clitest.Decode[apiv1.Cluster](c, r.ctl("cluster", "status", "-o", "json").OK(c))
		assert.False(c, slices.ContainsFunc(cluster.Servers, func(s apiv1.Server) bool { return !s.Healthy }), "%+v", cluster)
	})
}

// removeNewRGWPools leaves Ceph with no RGW pools after the test, if it has none now.
func removeNewRGWPools(t *testing.T) {
	t.Helper()
	if strings.Contains(sh("ceph", "ceph osd pool ls").OK(t), "rgw") {
		return
	}
	t.Cleanup(func() {
		sh("ceph", `ceph config set mon mon_allow_pool_delete true
			ceph osd pool ls | sed -n 's/.*rgw.*/osd pool rm & & --yes-i-really-really-mean-it/p' | ceph
			ceph config rm mon mon_allow_pool_delete`).OK(t)
	})
}
