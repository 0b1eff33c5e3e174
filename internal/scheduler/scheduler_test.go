package scheduler

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestWhichHostsAPlacementNames(t *testing.T) {
	const hosts = "h1 a/r1 disk=ssd, h2 a/r2 disk=ssd legacy, h3 b/r3 disk=hdd, x4 b/r4"
	runScenarios(t, []scenario{
		{"nothing", hosts, "", "", "+h1.0"},
		{"count 0", hosts, "", "count: 0, label: disk", ""},
		{"bare label", hosts, "", "label: disk", "+h1.0 +h3.1 +h2.2"},
		{"label with a value", hosts, "", "label: disk=hdd", "+h3.0"},
		{"selector", hosts, "", `selector: "disk in (ssd,nvme),!legacy"`, "+h1.0"},
		{"selector that a missing label passes", hosts, "", `selector: "disk!=ssd"`, "+h3.0 +x4.1"},
		{"selector on the location", hosts, "", `selector: "datacenter=b,rack!=r3"`, "+x4.0"},
		{"hosts", hosts, "", "hosts: [x4, h2]", "+h2.0 +x4.1"},
		{"hosts, one of them gone", hosts, "", "hosts: [h2, h9]", "+h2.0"},
		{"shell pattern", hosts, "", `host_pattern: "x*"`, "+x4.0"},
		{"regular expression", hosts, "", `host_pattern: {pattern: "h[23]", pattern_type: regex}`, "+h2.0 +h3.1"},
		{"racks", hosts, "", "count: 3, racks: [r2, r1]", "+h2.0 +h1.1 +h2.2"},
		{"racks alone set no count", hosts, "", "racks: [r2, r1]", "+h2.0"},
		{"all must hold", hosts, "", `label: disk, selector: "!legacy", hosts: [h1, h2, h3], host_pattern: "h*", racks: [r2, r3]`, "+h3.0"},
		{"count_per_host", hosts, "", "count_per_host: 2, label: disk=ssd", "+h1.0 +h2.1 +h1.2 +h2.3"},
		{"default label of the type", "h1 r1, h2 r2 web", "", "count: 2", "+h2.0 +h2.1"},
		{"default labels never evict", "h1 r1, h2 r2 web", "h1", "count: 2", "+h2.1"},
		{"default labels yield to named hosts", "h1 r1, h2 r2 web", "", "hosts: [h1]", "+h1.0"},
		{"no fallback from a labelled host that is down", "h1 r1, h2 r2 web unreachable", "", "count: 1", "?"},
	})
}

func TestAnMDSWantsTwoAndPrefersTheLabelOfItsName(t *testing.T) {
	w := newWorld(t, "h1 r1 mds, h2 r2 mds.fs, h3 r3 mds.fs")
	assert.Equal(t, "+h2.0 +h3.1", steps(w.place("mds.fs", "")))
}

func TestTaintsAndTolerations(t *testing.T) {
	const hosts = "h1 r1 k=v:NoSchedule, h2 r1 k=v:NoExecute, h3 r1 j:NoSchedule"
	tolerating := func(toleration string) string {
		return "count: 3, max_per_host: 1, tolerations: [{" + toleration + "}]"
	}
	runScenarios(t, []scenario{
		{"NoSchedule and NoExecute repel", hosts, "", "count: 1", "?"},
		{"NoSchedule does not evict", "h1 r1 k:NoSchedule, h2 r1", "h1", "count: 1", ""},
		{"NoExecute evicts", "h1 r1 k:NoExecute, h2 r1", "h1", "count: 1", "+h2.0 -h1.0"},
		{"tolerated NoExecute does not", "h1 r1 k:NoExecute, h2 r1", "h1", "count: 1, tolerations: [{key: k}]", ""},
		{"PreferNoSchedule is used last", "h1 r1 j:PreferNoSchedule k:PreferNoSchedule, h2 r1 k:PreferNoSchedule, h3 r1", "", "count: 3", "+h3.0 +h2.1 +h1.2"},
		{"PreferNoSchedule yields to racks", "h1 r1, h2 r1, h3 r2 k:PreferNoSchedule", "", "count: 2", "+h1.0 +h3.1"},
		{"tolerated PreferNoSchedule", "h1 r1 k:PreferNoSchedule, h2 r1", "", "count: 1, tolerations: [{key: k}]", "+h1.0"},
		{"key, value and effect", hosts, "", tolerating("key: k, value: v, effect: NoSchedule"), "+h1.0 ? ?"},
		{"any effect", hosts, "", tolerating("key: k, value: v"), "+h1.0 +h2.1 ?"},
		{"another value", hosts, "", tolerating("key: k, value: w"), "? ? ?"},
		{"any value", hosts, "", tolerating("key: k, operator: Exists"), "+h1.0 +h2.1 ?"},
		{"any key", hosts, "", tolerating("operator: Exists, effect: NoSchedule"), "+h1.0 +h3.1 ?"},
		{"on every host, NoSchedule is wanted and NoExecute is not", hosts, "", "hosts: [h1, h2]", "?"},
	})
}

func TestGrow(t *testing.T) {
	runScenarios(t, []scenario{
		{"round the racks, and every host before any twice", threeByTwo, "", "count: 7", "+h1.0 +h3.1 +h5.2 +h2.3 +h4.4 +h6.5 +h1.6"},
		{"a rack runs out of hosts", "h1 r1, h2 r2, h3 r2, h4 r2", "", "count: 4", "+h2.0 +h1.1 +h3.2 +h4.3"},
		{"the rack whose turn it is", threeByTwo, "h5 h3 h1", "count: 4", "+h6.3"},
		{"datacenters take turns", "h1 a/r1, h2 a/r2, h3 b/r3, h4 b/r4", "", "count: 4", "+h1.0 +h3.1 +h2.2 +h4.3"},
		{"one rack name in two datacenters", "h1 a/r1, h2 b/r1", "", "count: 2, max_per_rack: 1", "+h1.0 +h2.1"},
		{"hosts without a rack share one", "h1 -, h2 -, h3 r1", "", "count: 3", "+h1.0 +h3.1 +h2.2"},
		{"prefer", "h1 r1, h2 r1 nvme", "", "count: 2, prefer: nvme", "+h2.0 +h1.1"},
		{"prefer yields to racks", "h1 r1 nvme, h2 r1 nvme, h3 r2", "", "count: 2, prefer: nvme", "+h1.0 +h3.1"},
		{"prefer yields to PreferNoSchedule", "h1 r1 nvme k:PreferNoSchedule, h2 r1", "", "count: 1, prefer: nvme", "+h2.0"},
		{"max_per_host", "h1 r1, h2 r1", "", "count: 5, max_per_host: 2", "+h1.0 +h2.1 +h1.2 +h2.3 ?"},
		{"max_per_host below count_per_host", "h1 r1", "", "count_per_host: 2, hosts: [h1], max_per_host: 1", "+h1.0 ?"},
		{"max_per_rack", threeByTwo, "", "count: 4, max_per_rack: 1", "+h1.0 +h3.1 +h5.2 ?"},
		{"avoiding itself", "h1 r1, h2 r1", "", "count: 3, avoid: [web]", "+h1.0 +h2.1 ?"},
		{"spread_by", "h1 r1 pdu=a, h2 r2 pdu=a, h3 r1 pdu=b", "", "count: 3, spread_by: pdu, max_per_rack: 1", "+h1.0 +h3.1 ?"},
		{"spread_by datacenter", "h1 a/r1, h2 a/r2, h3 b/r3", "", "count: 3, spread_by: datacenter, max_per_rack: 1", "+h1.0 +h3.1 ?"},
		{"spread_by settles the group before the host", "h1 a/r1 pdu=a k:PreferNoSchedule, h2 b/r1 pdu=a, h3 a/r1 pdu=b, h4 b/r1 pdu=c", "h4", "count: 2, spread_by: pdu", "+h2.1"},
	})
}

func TestStrictSpread(t *testing.T) {
	const uneven = "h1 r1, h2 r1, h3 r1, h4 r1, h5 r2"
	runScenarios(t, []scenario{
		{"doubles up rather than skew", uneven, "", "count: 4, spread: strict", "+h1.0 +h5.1 +h2.2 +h5.3"},
		{"waits under a cap", uneven, "", "count: 5, spread: strict, max_per_host: 1", "+h1.0 +h5.1 +h2.2 ? ?"},
		{"max_skew", uneven, "", "count: 5, spread: strict, max_per_host: 1, max_skew: 2", "+h1.0 +h5.1 +h2.2 +h3.3 ?"},
		{"a cordoned rack counts", "h1 r1, h2 r2 cordoned", "", "count: 2, spread: strict", "+h1.0 ?"},
		{"an unreachable rack counts", "h1 r1, h2 r2 unreachable", "", "count: 2, spread: strict", "+h1.0 ?"},
		{"a tainted rack does not", "h1 r1, h2 r2 k:NoSchedule", "", "count: 2, spread: strict", "+h1.0 +h1.1"},
		{"a draining rack does not", "h1 r1, h2 r2 draining", "", "count: 2, spread: strict", "+h1.0 +h1.1"},
		{"a host needs a rack", "h1 -, h2 r1", "", "count: 2, spread: strict", "+h2.0 +h2.1"},
		{"even beside a rack named default", "h1 -, h2 default", "", "count: 2, spread: strict", "+h2.0 +h2.1"},
		{"a host needs the label of spread_by", "h1 r1, h2 r2 pdu=a", "", "count: 2, spread: strict, spread_by: pdu", "+h2.0 +h2.1"},
		{"it evicts nothing", uneven, "h1 h2 h3", "count: 3, spread: strict", ""},
	})
}

func TestHostsThatAreOutOfService(t *testing.T) {
	for _, state := range []string{"cordoned", "maintenance", "offline", "unreachable", "bare"} {
		hosts := "h1 r1 " + state + ", h2 r2"
		runScenarios(t, []scenario{
			{state + " receives nothing", hosts, "", "count: 2", "+h2.0 +h2.1"},
			{state + " keeps what it has", hosts, "h1", "count: 1", ""},
			{state + " is still wanted", hosts, "", "hosts: [h1, h2]", "+h2.0 ?"},
		})
	}
	runScenarios(t, []scenario{
		{"draining is emptied", "h1 r1 draining, h2 r2", "h1", "count: 2", "+h2.0 -h1.0 +h2.1"},
		{"draining is not wanted", "h1 r1 draining, h2 r2", "h1 h2", "hosts: [h1, h2]", "-h1.0"},
	})
}

func TestOtherServicesBreakTies(t *testing.T) {
	w := newWorld(t, "h1 r1, h2 r1, h3 r2, h4 r2")
	w.place("db", "hosts: [h1]")
	assert.Equal(t, "+h3.0 +h2.1", steps(w.place("web", "count: 2")))
}

func TestShrink(t *testing.T) {
	runScenarios(t, []scenario{
		{"the fullest host, then rack", "h1 r1, h3 r2, h4 r2, h5 r2, h6 r3", "h1 h1 h3 h4 h5 h6", "count: 3", "-h1.1 -h5.4 -h4.3"},
		{"the fullest datacenter", "h1 a/r1, h2 a/r2, h3 b/r3", "h1 h2 h3", "count: 2", "-h2.1"},
		{"an unreachable host", "h1 r1 unreachable, h2 r2", "h1 h2", "count: 1", "-h1.0"},
		{"a lower count_per_host", "h1 r1, h2 r2", "h1 h1 h2 h2", "hosts: [h1, h2]", "-h2.3 -h1.1"},
	})
}

func TestShrinkOrder(t *testing.T) {
	w := newWorld(t, "h1 r1, h2 r2 k:NoExecute, h3 r3, h4 r4, h5 r5, h6 r6, h7 r7")
	w.run("web", "h1 h2 h3 h4 h5 h6 h7")
	w.daemon("web.h1.0").Installed = false
	w.daemon("web.h3.2").Healthy = false
	w.daemon("web.h6.5").Pinned = true
	w.daemon("web.h7.6").Active = true
	assert.Equal(t, "-h1.0 -h2.1 -h3.2 -h5.4 -h4.3 -h6.5 -h7.6", steps(w.place("web", "count: 0")))
}

func TestOnEveryHostTheDaemonThatGoesIsThatOfTheHostThatLeft(t *testing.T) {
	w := newWorld(t, "h1 r1 edge unreachable, h2 r2 edge, h3 r3")
	w.run("web", "h1 h2 h3")
	w.daemon("web.h1.0").Lost = true
	w.daemon("web.h2.1").Installed = false
	assert.Equal(t, "-h3.2", steps(w.place("web", "label: edge")))
}

func TestAnUnmanagedServiceIsLeftAloneUntilItIsDeleted(t *testing.T) {
	w := newWorld(t, "h1 r1 draining, h2 r2")
	w.run("web", "h1")
	w.set("web", "count: 3")
	w.service("web").Unmanaged, w.service("web").Revision = true, 2
	plan := w.settle().For("web")
	assert.Empty(t, steps(plan))
	assert.Equal(t, map[int]string{0: "h1 is draining, but the service is unmanaged"}, plan.Misplaced)

	w.service("web").Deleting = true
	assert.Equal(t, "-h1.0", steps(w.settle().For("web")))
}

func TestUpdates(t *testing.T) {
	for reason, change := range map[string]func(*world){
		"revision 2 replaces 1": func(w *world) { w.service("web").Revision = 2 },
		"an operator asked for a restart, or changed a secret that it has": func(w *world) { w.service("web").RestartRequest = 1 },
		"a file with on_change: restart has changed":                       func(w *world) { w.Daemons[0].Stale = true },
	} {
		w := newWorld(t, "h1 r1")
		w.place("web", "count: 1")
		change(w)
		assert.Equal(t, []Step{{Action: Update, Daemon: w.Daemons[0].Daemon, Reason: reason}}, w.settle().For("web").Steps)
	}
}
