//go:build e2e && full

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/cli/clitest"
	"github.com/orchd/orchd/internal/services/ceph"
)

func weightOf(t require.TestingT, id string) float64 {
	nodes := askCeph[struct{ Nodes []crushNode }](t, "osd tree").Nodes
	i := slices.IndexFunc(nodes, func(n crushNode) bool { return n.Name == "osd."+id })
	require.GreaterOrEqual(t, i, 0)
	return nodes[i].Weight
}

func osdInMap(t require.TestingT, id string) (osdEntry, bool) {
	for _, o := range askCeph[osdDump](t, "osd dump").OSDs {
		if fmt.Sprint(o.OSD) == id {
			return o, true
		}
	}
	return osdEntry{}, false
}

func diskOf(t *testing.T, host, path string) ceph.Device {
	t.Helper()
	disks := ctlJSON[[]ceph.Device](t, "device", "ls", "--host", host)
	i := slices.IndexFunc(disks, func(d ceph.Device) bool { return d.Path == path || path == "" })
	require.GreaterOrEqual(t, i, 0)
	return disks[i]
}

func removeAndReplaceOSDs(t *testing.T) {
	verify := keepWriting(t, "/osds")
	removed, replaced := osdOn(t, "h2"), osdOn(t, "h4")
	ctl("osd", "rm", removed, osdOn(t, "h1"), "--yes").Fails(t, 2, "would leave OSDs in 2 racks")
	ctl("daemon", "rm", "osd."+removed).Fails(t, 2, "orchctl osd rm")
	ctl("service", "rm", "osd.all", "--yes").Fails(t, 2, "still has OSDs")
	ctl("device", "zap", "h2", diskOf(t, "h2", "").Path, "--yes").Fails(t, 2, "it is used by osd."+removed)

	// With no backfill, the drain cannot end before it is cancelled.
	weight := weightOf(t, removed)
	sh(cephClient, "ceph osd set nobackfill && ceph osd set norecover").OK(t)
	held := ctl("osd", "rm", removed, "--yes", "--timeout", "30s")
	held.Fails(t, 3, "timed out")
	require.Regexp(t, `is draining: \d+ placement groups? left`, held.Stderr)
	require.Zero(t, weightOf(t, removed))
	ctl("osd", "rm", removed, "--cancel").OK(t)
	require.InDelta(t, weight, weightOf(t, removed), 1e-4)
	sh(cephClient, "ceph osd unset nobackfill && ceph osd unset norecover").OK(t)

	ctl("osd", "rm", removed, "--yes").OK(t)
	_, exists := osdInMap(t, removed)
	require.False(t, exists)
	sh("h2", "! pgrep -x ceph-osd && test ! -e /var/lib/ceph/osd/ceph-"+removed).OK(t)
	require.Contains(t, strings.Join(diskOf(t, "h2", "").Reasons, ";"), "it has the data of OSD")

	before, _ := osdInMap(t, replaced)
	ctl("osd", "rm", replaced, "--replace", "--zap", "--yes").OK(t)
	destroyed, _ := osdInMap(t, replaced)
	require.Contains(t, destroyed.State, "destroyed")
	zapped := diskOf(t, "h4", "")
	require.Equal(t, []string{"it was removed or zapped, so only orchctl osd add uses it again"}, zapped.Reasons)
	require.Empty(t, ctlJSON[apiv1.Plan](t, "apply", "-f", cephExample, "--dry-run").Steps)

	ctl("osd", "add", "h4:"+zapped.ID, "--yes").OK(t)
	after, _ := osdInMap(t, replaced)
	require.Equal(t, []int{1, 1}, []int{after.Up, after.In})
	require.NotEqual(t, before.UUID, after.UUID)

	drained := osdOn(t, "h5")
	ctl("host", "drain", "h5").Fails(t, 2, "osd."+drained, "add --yes")
	ctl("host", "drain", "h5", "--yes").OK(t)
	_, exists = osdInMap(t, drained)
	require.False(t, exists)
	sh("h5", "! ps -C ceph-mon,ceph-mgr,ceph-osd,ceph-mds,radosgw").OK(t)
	requireMonitors(t, 3)
	awaitRecovered(t)
	requireOneCopyInEachRack(t)
	verify()
}

// stall has a program wait at its start on every host, until release is called. started reports whether one waits.
func stall(t *testing.T, program, argument string) (started func() bool, release func()) {
	t.Helper()
	for _, host := range hosts {
		sh(host, fmt.Sprintf(`touch /run/stall-%[1]s; cat >/usr/local/bin/%[1]s <<'SCRIPT'
#!/bin/sh
case "$*" in *%[2]s*) touch /run/stalled-%[1]s; while [ -e /run/stall-%[1]s ]; do sleep 0.1; done ;; esac
exec /usr/bin/%[1]s "$@"
SCRIPT
chmod +x /usr/local/bin/%[1]s`, program, argument)).OK(t)
	}
	release = func() {
		for _, host := range hosts {
			sh(host, "rm -f /run/stall*-"+program+" /usr/local/bin/"+program).OK(t)
		}
	}
	t.Cleanup(release)
	return func() bool {
		return slices.ContainsFunc(hosts, func(host string) bool { return sh(host, "test -e /run/stalled-"+program).Code == 0 })
	}, release
}

func killLeader(t *testing.T) {
	t.Helper()
	old := leader(t)
	docker(t, "kill", old)
	clitest.Eventually(t, func(c *assert.CollectT) {
		assert.NotEqual(c, old, ctlJSON[apiv1.Cluster](c, "cluster", "status").Leader)
	})
	docker(t, "start", old)
}

func TestTheLeaderIsKilledDuringBootstrapAndDuringAPrepare(t *testing.T) {
	freshForCeph(t)
	// A program that is there already would be taken for the package.
	installCephPackages(t)
	founding, releaseMonitor := stall(t, "ceph-mon", "--mkfs")
	preparing, releaseOSDs := stall(t, "ceph-osd", "--mkfs")
	ctl("apply", "-f", cephExample, "--yes", "--detach").OK(t)

	require.Eventually(t, founding, recoveryLimit, patience/200)
	killLeader(t)
	releaseMonitor()
	require.Eventually(t, preparing, recoveryLimit, patience/200)
	killLeader(t)
	releaseOSDs()

	buildCluster(t)
	awaitRecovered(t)
	requireMonitors(t, 3)
	dump := askCeph[osdDump](t, "osd dump")
	require.Len(t, dump.OSDs, len(hosts))
	require.Len(t, strings.Fields(sh(cephClient, "ceph auth ls 2>/dev/null | grep '^osd\\.'").OK(t)), len(hosts))
	for _, host := range hosts {
		info, _ := osdInMap(t, osdOn(t, host))
		require.Equal(t, dump.FSID+"\n"+info.UUID+"\n", sh(host, "cat /var/lib/ceph/osd/*/ceph_fsid /var/lib/ceph/osd/*/fsid").OK(t))
		require.LessOrEqual(t, len(strings.Fields(sh(host, "ls /var/lib/ceph/mon").OK(t))), 1)
	}
	awaitHealthy(t)
}

func TestDisksThatHoldAnythingAreLeftByteForByte(t *testing.T) {
	freshForCeph(t)
	installCephPackages(t)
	const host = "h3"
	sh(host, "command -v mkfs.ext4").OK(t)
	fill := map[string]string{
		"ext4":             `mkfs.ext4 -q -E nodiscard,lazy_itable_init=0,lazy_journal_init=0 "$disk"`,
		"dos":              `printf '\0\0\0\0\203\0\0\0\0\10\0\0\0\0\20\0' | dd of="$disk" bs=1 seek=446 && printf '\125\252' | dd of="$disk" bs=1 seek=510`,
		"data of OSD":      `mkdir /tmp/osd && ln -s "$disk" /tmp/osd/block && ceph-osd -c /dev/null --no-mon-config --mkfs -i 9 --osd-data /tmp/osd --fsid "$(cat /proc/sys/kernel/random/uuid)" && rm -r /tmp/osd`,
		"swap":             `mkswap "$disk"`,
		"mounted on /mnt/": `mkfs.ext4 -q -E nodiscard "$disk" && mkdir -p /mnt/kept && mount -o ro "$disk" /mnt/kept`,
	}
	paths, sums := map[string]string{}, map[string]string{}
	for reason, script := range fill {
		paths[reason] = addDisk(t, host)
		sums[reason] = sh(host, fmt.Sprintf(`disk=%s; (%s) >&2 && sync && cksum <"$disk"`, paths[reason], script)).OK(t)
	}
	t.Cleanup(func() { sh(host, "umount /mnt/kept").OK(t) })
	requireUnchanged := func() {
		for reason, path := range paths {
			require.Equal(t, sums[reason], sh(host, "cksum <"+path).OK(t), reason)
		}
		require.Len(t, askCeph[osdDump](t, "osd dump").OSDs, len(hosts))
	}

	buildCluster(t)
	requireUnchanged()
	var named []string
	for reason, path := range paths {
		disk := diskOf(t, host, path)
		require.False(t, disk.Available)
		require.Contains(t, strings.Join(disk.Reasons, ";"), reason)
		ctl("osd", "add", host+":"+path, "--yes").Fails(t, 2, reason)
		named = append(named, path)
	}
	group := "{service_type: osd, service_id: %s, placement: {hosts: [" + host + "]}, spec: {method: raw, data_devices: {paths: [%s]}}}"
	apply(fmt.Sprintf(group, "named", strings.Join(named, ", ")), "--yes").Fails(t, 2, append(named, "would get no disk")...)
	// A group that has OSDs is stored, and leaves them out.
	stored := apply(fmt.Sprintf(group, "all", strings.Join(named, ", ")), "--yes")
	stored.OK(t)
	require.Equal(t, len(named), strings.Count(stored.Stderr, "is left alone"))
	ctl("device", "zap", host, paths["mounted on /mnt/"], "--yes").Fails(t, 2, "mounted on /mnt/kept")

	// One that is filled between the plan and its turn is probed again.
	late := addDisk(t, host)
	ctl("service", "pause", "osd.all").OK(t)
	ctl("osd", "add", host+":"+late, "--yes", "--detach").OK(t)
	paths["late"], sums["late"] = late, sh(host, "mkswap "+late+" >&2 && cksum <"+late).OK(t)
	ctl("service", "resume", "osd.all").Fails(t, 1, "is not blank any more")
	requireUnchanged()
	for _, o := range ctlJSON[[]ceph.OSDInfo](t, "osd", "ls") {
		if o.State == "failed" {
			ctl("osd", "rm", o.UUID, "--zap", "--yes").OK(t)
		}
	}
	requireUnchanged()
	awaitHealthy(t)
}
