//go:build e2e && full

package e2e

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/cli/clitest"
)

// nodeID is what the testbed's Ganesha calls an ordinal in the grace table.
func nodeID(t *testing.T, ordinal int) string {
	t.Helper()
	if regexp.MustCompile(`V[4-6]\.`).MatchString(sh("ceph", "ganesha.nfsd -v").OK(t)) {
		return fmt.Sprint(ordinal)
	}
	return fmt.Sprint("node", ordinal)
}

// graceNodes lists the grace table of nfs.home.
func graceNodes(t require.TestingT) []string {
	return strings.Fields(sh("ceph", "rados -p .nfs -N home listomapkeys grace").OK(t))
}

// graceTool runs ganesha-rados-grace. That of Ganesha 9 sometimes crashes once it has done its work.
func graceTool(t *testing.T, namespace, args string) {
	t.Helper()
	sh("ceph", "ganesha-rados-grace --pool .nfs --ns "+namespace+" "+args+" || [ $? = 139 ]").OK(t)
}

// holdInGrace starts a grace period for a node of nfs.home that no daemon has.
func holdInGrace(t *testing.T) (release func()) {
	t.Helper()
	graceTool(t, "home", "add absent")
	graceTool(t, "home", "start absent")
	release = sync.OnceFunc(func() { graceTool(t, "home", "remove absent") })
	t.Cleanup(release)
	return release
}

func firstNFSDaemon(t require.TestingT) apiv1.Daemon {
	return ctlJSON[[]apiv1.Daemon](t, "nfs", "ls")[0]
}

func TestAnNFSDaemonInMaintenanceDoesNotHoldItsPeersInGrace(t *testing.T) {
	fresh(t)
	scale(t, 1)
	startNFS(t, "--placement", "h3,h4", "--clients", "*", "--squash", "none")
	ctl("service", "restart", "nfs.home").OK(t)
	// The daemon that stops has cached this file, which must not keep the other from it.
	clitest.Eventually(t, func(c *assert.CollectT) { nfsWrite("h6", "h4", "/maintenance").OK(c) })
	before := requireRunning(t, "nfs.home", 2)

	ctl("host", "maintenance", "enter", "h4").OK(t)
	assert.Equal(t, "written\n", nfsRead(t, "h3", "/maintenance"))
	assert.Equal(t, []string{nodeID(t, 0)}, graceNodes(t))

	ctl("host", "maintenance", "exit", "h4").OK(t)
	requireNFS(t, "nfs.home.h3.0", "nfs.home.h4.1")
	assert.Equal(t, before["nfs.home.h3.0"], requireRunning(t, "nfs.home", 2)["nfs.home.h3.0"])
}

func TestAnNFSDaemonGetsItsNodeBack(t *testing.T) {
	fresh(t)
	scale(t, 1)
	startNFS(t, "--placement", "h3", "--clients", "*")
	writeFile(t, "/repaired", "text")
	crashAndAwaitRepair := func() {
		t.Helper()
		killed := requireRunning(t, "nfs.home", 1)
		sh("h3", "pkill -KILL -x ganesha.nfsd").OK(t)
		clitest.Eventually(t, func(c *assert.CollectT) { assert.NotEqual(c, killed, requireRunning(c, "nfs.home", 1)) })
		assert.Equal(t, "text", nfsRead(t, "h3", "/repaired"))
	}

	graceTool(t, "home", "remove 0")
	require.Empty(t, graceNodes(t))
	crashAndAwaitRepair()
	assert.Equal(t, []string{nodeID(t, 0)}, graceNodes(t))

	// Otherwise the next crash loop would begin with the back-off of this one.
	ctl("service", "restart", "nfs.home").OK(t)

	// The table as another version of Ganesha would have left it.
	other := map[string]string{"0": "node0", "node0": "0"}[nodeID(t, 0)]
	sh("ceph", `printf '\002' | rados -p .nfs -N home setomapval grace `+other+"; rados -p .nfs -N home rmomapkey grace "+nodeID(t, 0)).OK(t)
	crashAndAwaitRepair()
	assert.Equal(t, []string{nodeID(t, 0)}, graceNodes(t))
}

func TestAnNFSDaemonSaysThatItIsInGraceAndStillRollsOut(t *testing.T) {
	fresh(t)
	scale(t, 1)
	// These stand in for SELinux, which a container cannot have.
	sh("h3", `cd /usr/local/bin; for tool in selinuxenabled restorecon chcon; do
		printf '#!/bin/sh\necho %s "$@" >>/run/selinux-calls\n' $tool >$tool; chmod +x $tool
	done`).OK(t)
	t.Cleanup(func() { sh("h3", "cd /usr/local/bin; rm selinuxenabled restorecon chcon /run/selinux-calls").OK(t) })
	apply("service_type: nfs\nservice_id: home\nplacement: {hosts: [h3], count_per_host: 2}\nspec: {fs: myfs, clients: 192.0.2.0/24}").OK(t)
	daemons := requireRunning(t, "nfs.home", 2)
	assert.Equal(t, fmt.Sprintln(daemons["nfs.home.h3.0"].PID), sh("h3", "cat /run/ganesha/nfs.home.h3.0.pid").OK(t))
	assert.Contains(t, sh("h3", "cat /run/selinux-calls").OK(t), "chcon -t etc_t")
	assert.Equal(t, []string{"9587", "9588"}, strings.Fields(sh("h3", `sed -n 's/.*Monitoring_Port = \(.*\);/\1/p' `+hostRoot+"/daemons/nfs.*/ganesha.conf").OK(t)))
	assert.Contains(t, sh("ceph", "rados -p .nfs -N home get common-nfs.home -").OK(t), `Server_Scope = "`+strings.TrimSpace(sh("ceph", "ceph fsid").OK(t)))
	assert.NotContains(t, ctl("daemon", "logs", "nfs.home.h3.0").OK(t), "Server_Scope", "Ganesha logs a parameter that it does not know")

	release := holdInGrace(t)
	clitest.Eventually(t, func(c *assert.CollectT) { assert.Contains(c, firstNFSDaemon(c).Reason, "in a grace period") })
	ctl("nfs", "update", "home", "--squash", "none").OK(t)
	release()
	clitest.Eventually(t, func(c *assert.CollectT) { assert.Empty(c, firstNFSDaemon(c).Reason) })
	assert.Contains(t, ctl("export").OK(t), "squash: none", "it was not rolled back")

	// Only a client could see this export, but the check still finds that it did not load.
	const libraries = "cd /usr/lib/*/ganesha/; "
	sh("h3", libraries+"mv libfsalceph.so hidden").OK(t)
	t.Cleanup(func() { sh("h3", libraries+"mv hidden libfsalceph.so").OK(t) })
	sh("h3", fmt.Sprint("kill -KILL ", requireRunning(t, "nfs.home", 2)["nfs.home.h3.0"].PID)).OK(t)
	clitest.Eventually(t, func(c *assert.CollectT) { assert.Contains(c, firstNFSDaemon(c).Reason, "it does not export /myfs") })
}
