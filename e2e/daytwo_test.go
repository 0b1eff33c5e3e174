//go:build e2e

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

// slowWeb takes a while to listen, so that a watcher cannot miss a restart.
func slowWeb(t *testing.T, count int, greeting string, more ...string) string {
	edits := []string{"count: 3", fmt.Sprint("count: ", count), "hello", greeting, "command: [bin/web,", `command: [sh, -c, 'sleep 0.5; exec "$@"', sh, bin/web,`}
	return example(t, "web.yaml", append(edits, more...)...)
}

func TestARolloutHasOneDaemonDownAtMostAndABrokenOneIsRolledBack(t *testing.T) {
	fresh(t)
	apply(slowWeb(t, 6, "one")).OK(t)
	stop := watchWeb(t)

	// The leader dies a third of the way through.
	rollout, old := start(slowWeb(t, 6, "two"), "bin/orchctl", "apply", "-f", "-"), leader(t)
	clitest.Eventually(t, func(c *assert.CollectT) {
		assert.Equal(c, 2, ctlJSON[[]apiv1.Daemon](c, "ps", "--host", "h3")[0].Revision)
	})
	docker(t, "kill", old)
	t.Cleanup(func() { docker(t, "start", old) })
	rollout().OK(t)
	two := requireRunning(t, "web", 6)

	apply(slowWeb(t, 6, "three", "--listen", "--lisen")).Fails(t, 1, "revision 3 of web failed, and is rolled back to 2", "exited with status 2", "flag provided but not defined: -lisen")
	assert.Equal(t, 5, stop())
	touched := 0
	for name, p := range requireRunning(t, "web", 6) {
		if p != two[name] {
			touched++
		}
		assert.Equal(t, []string{"two from " + name + " in rack " + rackOf[p.Host]}, fetch(t, "http://"+p.Host+":8080/", 1))
		assert.Equal(t, p == two[name], strings.Count(ctl("daemon", "logs", name).OK(t), "listening") == 2, "each restarted once for revision 2")
	}
	assert.Equal(t, 1, touched)
}

func TestARackIsDrainedAndAnotherRebootedInMaintenance(t *testing.T) {
	fresh(t)
	apply(slowWeb(t, 4, "hello")).OK(t)
	stop := watchWeb(t)
	ctl("rack", "drain", "r1").OK(t)
	assert.Equal(t, 4, stop())
	before := requireRunning(t, "web", 4)
	require.Equal(t, []string{"r2", "r2", "r3", "r3"}, racksOf(before))
	ctl("rack", "uncordon", "r1").OK(t)

	apply(slowWeb(t, 4, "hello") + "replace_after: 1s").OK(t)
	entered := ctl("rack", "maintenance", "enter", "r2")
	entered.OK(t)
	assert.Contains(t, entered.Stderr, "not checked: what orchd does not run")
	require.Empty(t, onHosts(t, "web", "h3", "h4"))
	docker(t, "stop", "h3", "h4")
	clitest.Eventually(t, func(c *assert.CollectT) {
		assert.Equal(c, "offline", ctlJSON[apiv1.Host](c, "host", "show", "h4").Reach)
	})
	// orchd stands still meanwhile, so it is systemd that leaves them stopped.
	ctl("pause").OK(t)
	docker(t, "start", "h3", "h4")
	for _, host := range []string{"h3", "h4"} {
		clitest.Eventually(t, func(c *assert.CollectT) {
			assert.Regexp(c, "running|degraded", sh(host, "systemctl is-system-running").Stdout)
		})
	}
	assert.Empty(t, onHosts(t, "web", "h3", "h4"))
	ctl("resume", "--detach").OK(t)

	ctl("rack", "maintenance", "exit", "r2").OK(t)
	for name, p := range requireRunning(t, "web", 4) {
		assert.Equal(t, before[name].Host, p.Host)
		assert.True(t, rackOf[p.Host] == "r2" || p == before[name])
	}
}

func TestAnMDSKeepsServingWhileOnlyItsHostsSSHIsDown(t *testing.T) {
	fresh(t)
	apply("service_type: mds\nservice_id: myfs\nplacement: 2\nreplace_after: 1s").OK(t)
	before := requireMDS(t, 2)
	active := activeOf(t, before)
	// A daemon that Ceph knows nothing of shows when the grace period is over.
	apply("service_type: canary\nplacement: 1 " + active.Host + "\nreplace_after: 3s\nspec: {command: [sleep, 600]}").OK(t)
	ctl("service", "update", "canary", "--placement", "1").OK(t)

	sh(active.Host, "systemctl stop ssh; pkill sshd").OK(t)
	t.Cleanup(func() { sh(active.Host, "systemctl start ssh").OK(t) })
	clitest.Eventually(t, func(c *assert.CollectT) { assert.Len(c, onHosts(c, "canary"), 2) })
	writeFile(t, "/no-ssh", "still served")
	assert.Contains(t, ctl("status").OK(t), "still counts it as alive, so it is not replaced")
	ctl("daemon", "replace", "mds."+active.Name).Fails(t, 3, "is alive")

	sh(active.Host, "systemctl start ssh").OK(t)
	awaitHealthy(t)
	ctl("service", "rm", "canary", "--yes").OK(t)
	assert.Equal(t, before, requireMDS(t, 2))
}

func TestAFrozenHostDelaysNoDeployToTheOthers(t *testing.T) {
	fresh(t)
	docker(t, "pause", "h3")
	t.Cleanup(func() { start("", "docker", "unpause", container("h3"))() })
	apply("service_type: a\nplacement: h?\nspec: {command: [sleep, 600]}", "--detach").OK(t)
	clitest.Eventually(t, func(c *assert.CollectT) { assert.Equal(c, 5, ctlJSON[[]apiv1.Service](c, "service", "ls")[0].Ready) })
	assert.Len(t, onHosts(t, "a", "h1", "h2", "h4", "h5", "h6"), 5)

	// They were ready before orchd had given up on h3, so they did not wait for that.
	awaitHostStatus(t, "h3", "offline")
	var order []string
	for _, event := range events(t) {
		if event.Type == "HostOffline" && event.Host == "h3" || event.Type == "DaemonReady" {
			order = append(order, event.Type)
		}
	}
	assert.Equal(t, "HostOffline", order[len(order)-1])
	docker(t, "unpause", "h3")
	clitest.Eventually(t, func(c *assert.CollectT) { requireRunning(c, "a", 6) })
}

func TestUnitsAreRepairedAndOnlyOurOrphansRemoved(t *testing.T) {
	fresh(t)
	// This uses up an assignment's number, for the orphans.
	apply("service_type: a\nplacement: h3\nspec: {command: [sleep, 600]}").OK(t)
	ctl("service", "rm", "a", "--yes").OK(t)
	apply("service_type: a\nplacement: h1,h2\nspec: {command: [sleep, 600]}").OK(t)
	before := requireRunning(t, "a", 2)
	const units = "cd /etc/systemd/system; "
	// The copies are made before any repair, and on the same disk, so that each is moved in whole.
	sh("h2", "cd "+hostRoot+"; mkdir found; cd found; for kind in orphan stateful foreign; do cp -r "+hostRoot+`/daemons/a.h2.1 $kind; done; mkdir unknown
		sed -i s/^id=.*/id=1/ orphan/.orchd/manifest stateful/.orchd/manifest foreign/.orchd/manifest
		sed -i s/^stateful=.*/stateful=true/ stateful/.orchd/manifest; sed -i s/^cluster=.*/cluster=other/ foreign/.orchd/manifest
		mv * ../daemons; cd ..; rmdir found`).OK(t)
	sh("h1", units+"rm orchd-a.*; systemctl daemon-reload").OK(t)
	sh("h2", units+"sed -i s/Restart=always/Restart=no/ orchd-a.*.service; systemctl daemon-reload").OK(t)
	clitest.Eventually(t, func(c *assert.CollectT) {
		for _, host := range []string{"h1", "h2"} {
			assert.Equal(c, "always\n", sh(host, "systemctl show --value -p Restart 'orchd-a.*'").OK(c))
		}
		assert.Equal(c, "a.h2.1\nforeign\nstateful\nunknown\n", sh("h2", "ls "+hostRoot+"/daemons").OK(c))
	})
	assert.Equal(t, before, requireRunning(t, "a", 2))
	assert.Contains(t, ctl("status").OK(t), "stateful is there with no assignment")
	ctl("daemon", "rm", "stateful", "--purge", "--yes").Fails(t, 2, "says where the data")
	ctl("daemon", "rm", "stateful").Fails(t, 0, "stays on h2 as it is")
	clitest.Eventually(t, func(c *assert.CollectT) {
		sh("h2", "cd "+hostRoot+"/daemons; test ! -e stateful; rm -r foreign unknown").OK(c)
	})
}
