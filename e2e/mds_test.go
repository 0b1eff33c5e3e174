//go:build e2e

package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/cli/clitest"
)

func scale(t *testing.T, count int) map[string]mds {
	t.Helper()
	ctl("mds", "update", "myfs", "--count", fmt.Sprint(count)).OK(t)
	return requireMDS(t, count)
}

func TestThreeMDSOverThreeRacksThenOne(t *testing.T) {
	fresh(t)
	label(t, "mds", hosts...)
	three := scale(t, 3)
	require.Equal(t, []int{1, 1, 1}, perRack(three))
	writeFile(t, "/hello", "through a real client")

	// The daemon with the highest ordinal would go first, so make that the active one.
	const last = "mds.myfs.h5.2"
	for range 20 {
		if active := activeOf(t, three); "mds."+active.Name != last {
			sh("ceph", "ceph mds fail "+active.Name).OK(t)
			clitest.Eventually(t, func(c *assert.CollectT) {
				var states []string
				for _, d := range ctlJSON[[]apiv1.Daemon](c, "mds", "ls") {
					states = append(states, string(d.State)+" "+d.Role)
				}
				assert.ElementsMatch(c, []string{"Running active", "Running standby", "Running standby"}, states)
			})
			three = requireMDS(t, 3)
		}
	}
	require.Equal(t, "up:active", three[last].State)

	ctl("mds", "update", "--count", "1").OK(t)
	require.Equal(t, map[string]mds{last: three[last]}, requireMDS(t, 1))
	assert.Equal(t, "through a real client", readFile(t, "/hello"))
	assert.Equal(t, "ceph 600\n", sh("h5", "stat -c '%U %a' "+hostRoot+"/daemons/"+last+"/keyring").OK(t))
}

func TestAddAndRmActOnOneDaemonAndStick(t *testing.T) {
	fresh(t)
	ctl("mds", "add", "myfs", "--host", "h2").OK(t)
	ctl("mds", "add", "myfs", "--host", "h6", "--name", "spare").OK(t)
	two := requireMDS(t, 2)
	require.Equal(t, "up:active", two["mds.myfs.h2.0"].State)
	require.Equal(t, "h6", two["mds.myfs.spare"].Host)
	assert.Regexp(t, `mds.myfs.h2.0 .* active .*\nmds.myfs.spare .* standby `, ctl("mds", "ls").OK(t))
	ctl("mds", "add", "myfs", "--host", "h1", "--name", "spare").Fails(t, 2, "exists already")

	ctl("mds", "rm", "myfs.h2.0").OK(t)
	clitest.Eventually(t, func(c *assert.CollectT) {
		assert.Equal(c, "up:active", mdsMap(c)["mds.myfs.spare"].State)
		assert.Equal(c, "Running", string(ctlJSON[[]apiv1.Daemon](c, "mds", "ls")[0].State))
	})
	one := requireMDS(t, 1)
	assert.Equal(t, 1, ctlJSON[[]apiv1.Service](t, "service", "ls")[0].Wanted)
	assert.Empty(t, ctlJSON[apiv1.Plan](t, "mds", "update", "myfs", "--label", "", "--dry-run").Steps)

	ctl("mds", "rm", "mds.myfs.spare").Fails(t, 3, "ok-to-stop", "--accept-downtime")
	require.Equal(t, one, requireMDS(t, 1))
	ctl("mds", "rm", "mds.myfs.spare", "--accept-downtime").OK(t)
	requireMDS(t, 0)
	assert.Contains(t, ctl("events").OK(t), "the gate was skipped, by token testbed")
}

func TestTheGateHoldsAShrinkUntilCephAgrees(t *testing.T) {
	fresh(t)
	scale(t, 3)
	// A second file system with a failed rank makes Ceph refuse every stop.
	sh("ceph", `ceph osd pool create other.meta 1; ceph osd pool create other.data 1
		ceph fs flag set enable_multiple true; ceph fs new other other.meta other.data`).OK(t)
	dropOther := func() {
		sh("ceph", `ceph fs fail other; ceph fs rm other --yes-i-really-mean-it
			for p in other.meta other.data; do ceph osd pool rm $p $p --yes-i-really-really-mean-it; done`)
	}
	t.Cleanup(dropOther)
	ctl("mds", "update", "--count", "1").Fails(t, 2, "name the file system", "myfs, other")
	ctl("mds", "update", "other", "--count", "1").OK(t)
	sh("ceph", "ceph fs fail other").OK(t)
	ctl("service", "rm", "mds.other", "--yes").OK(t)
	// Ceph may have lent it a standby, which then starts over.
	three := scale(t, 3)

	ctl("mds", "update", "myfs", "--count", "2").Fails(t, 3, "may not stop", "degraded")
	require.Equal(t, three, requireMDS(t, 3))
	dropOther()
	clitest.Eventually(t, func(c *assert.CollectT) { assert.Len(c, ctlJSON[[]apiv1.Daemon](c, "ps"), 2) })
	requireUntouched(t, three, requireMDS(t, 2))
}

func TestLabelsHostsAndTaintsSteerDaemons(t *testing.T) {
	fresh(t)
	ctl("mds", "update", "myfs", "--placement", "2 label:fast").Fails(t, 3, "Pending", "0/7 hosts fit: 7 lack label fast")
	ctl("host", "taint", "h3", "repair:NoSchedule").OK(t)
	label(t, "fast", "h3", "h4")
	for _, m := range requireMDS(t, 2) {
		require.Equal(t, "h4", m.Host)
	}

	ctl("mds", "update", "myfs", "--placement", "h1,h6").OK(t)
	clitest.Eventually(t, func(c *assert.CollectT) { assert.Equal(c, 2, ctlJSON[[]apiv1.Service](c, "service", "ls")[0].Ready) })
	moved := requireMDS(t, 2)
	assert.Equal(t, []int{1, 0, 1}, perRack(moved))

	ctl("host", "taint", "h6", "gone:NoExecute").Fails(t, 2, "would leave mds.myfs with 1 of its 2", "--yes")
	require.Equal(t, moved, requireMDS(t, 2))
}

func TestBadInputNamesItsCauseAndChangesNothing(t *testing.T) {
	fresh(t)
	before, logged := scale(t, 1), events(t)
	ctl("mds", "update", "myfs", "--count", "-1").Fails(t, 2, "count -1 is negative")
	ctl("mds", "update", "myfss", "--count", "1").Fails(t, 2, `unknown file system "myfss"`, "did you mean myfs?")
	apply("service_type: mds\nservice_id: mds\nplacement: {count: 2}").Fails(t, 2, `unknown file system "mds"`, "spec: {shared: true}")
	ctl("mds", "update", "myfs", "--placement", "h1,h9").Fails(t, 2, `unknown host "h9"`)
	ctl("mds", "update", "myfs", "--count", "2", "--label", "a b").Fails(t, 2, `label "a b" is malformed`)
	ctl("mds", "add", "myfs", "--host", "h9").Fails(t, 2, `unknown host "h9"`)
	ctl("mds", "add", "myfs", "--host", "ceph").Fails(t, 2, "taint dedicated=ceph:NoSchedule")
	ctl("mds", "rm", "mds.myfs.h9.9").Fails(t, 2, "unknown daemon")
	ctl("host", "label", "h1", "good", "b@d").Fails(t, 2, `label "b@d" is malformed`)
	ctl("host", "rm", activeOf(t, before).Host).Fails(t, 2, "still has mds.myfs")
	ctl("service", "rm", "mds.myfs").Fails(t, 2, "--yes")
	require.Equal(t, logged, events(t))

	ctl("host", "label", "ceph", "_admin-").Fails(t, 2, "--yes")
	ctl("host", "label", "ceph", "_admin-", "--yes").OK(t)
	ctl("mds", "update", "myfs", "--count", "2").Fails(t, 2, "no host is labelled _admin")
	label(t, "_admin", "ceph")
	require.Equal(t, before, scale(t, 1))
}

func TestADaemonThatWillNotStartShowsWhyAndRecovers(t *testing.T) {
	fresh(t)
	mend := func() { sh("h2", "rm -f /usr/local/bin/ceph-mds").OK(t) }
	t.Cleanup(mend)
	sh("h2", `printf '#!/bin/sh\necho first line\necho "disk on fire" >&2\nexit 9\n' >/usr/local/bin/ceph-mds; chmod +x /usr/local/bin/ceph-mds`).OK(t)

	update := []string{"mds", "update", "myfs", "--placement", "h2"}
	ctl(update...).Fails(t, 1, "cannot keep it running", "exited with status 9", "first line", "disk on fire")
	assert.Equal(t, "Failed", string(ctlJSON[[]apiv1.Service](t, "service", "ls")[0].State))
	assert.Contains(t, ctl("ps").OK(t), "disk on fire")
	assert.Contains(t, ctl("status").OK(t), "exited with status 9")

	mend()
	ctl(update...).OK(t)
	requireMDS(t, 1)
}

func TestAHostWithoutTheProgramIsPassedOver(t *testing.T) {
	fresh(t)
	sh("h1", "mv /usr/bin/ceph-mds /root/").OK(t)
	t.Cleanup(func() { sh("h1", "mv /root/ceph-mds /usr/bin/").OK(t) })
	apply("service_type: user\nplacement: 1 h1,h2\nspec: {command: [ceph-mds, --version]}", "--detach").OK(t)
	clitest.Eventually(t, func(c *assert.CollectT) { assert.Equal(c, []string{"h2"}, hostsOf(daemonsOf(c, "user"))) })
	ctl("daemon", "add", "user", "--host", "h1").Fails(t, 2, "lacks the program ceph-mds")

	// An MDS names its package, so any host may get one. This one has the package already, and so is not mended.
	ctl("mds", "update", "myfs", "--placement", "h1").Fails(t, 1, "ceph-mds is not installed")
}
