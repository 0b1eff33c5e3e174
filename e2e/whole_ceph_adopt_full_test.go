//go:build e2e && full

package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/api/apiv1"
)

// placementOfData is a digest of where the map of OSDs puts each placement group. The manager's list would lag behind a new pool.
func placementOfData(t *testing.T) string {
	t.Helper()
	return sh(cephClient, `set -e
		ceph osd getmap -o /tmp/osdmap
		osdmaptool /tmp/osdmap --test-map-pgs-dump | grep '^[0-9]*\.[0-9a-f]*\s' >/tmp/placement
		cksum </tmp/placement`).OK(t)
}

func TestAHandBuiltClusterIsAdoptedUnderWrites(t *testing.T) {
	freshForCeph(t)
	installCephPackages(t)
	const settings = "osd_pool_default_pg_autoscale_mode = off\nosd_max_scrubs = 4\nms_dispatch_throttle_bytes = 52428800\nadmin_socket = /run/ceph/own-$name.asok"
	start("", "env", "EXTRA_CONF="+settings, cephHosts, "build-by-hand")().OK(t)
	equipClient(t)
	sh(cephClient, "ceph balancer off").OK(t) // so that only orchd could move data
	special := osdOn(t, "h3")
	sh("h3", "printf '[osd]\\nosd max scrubs = 5 ; only here\\n' >>/etc/ceph/ceph.conf && systemctl restart ceph-osd@"+special).OK(t)
	awaitRecovered(t)
	requireS3(t, "h2")
	label(t, "_admin", "h1")
	apply("service_type: ceph").Fails(t, 2, "orchctl ceph adopt")

	before, placement := cephPIDs(t), placementOfData(t)
	plan := ctlJSON[apiv1.Plan](t, "ceph", "adopt", "--dry-run")
	require.Len(t, plan.Steps, 15)
	ctl("ceph", "adopt").Fails(t, 2, "15 daemons", "add --yes")
	require.Equal(t, before, cephPIDs(t))

	verify := keepWriting(t, "/adoption")
	firstEpoch := askCeph[struct{ Epoch int }](t, "osd dump").Epoch
	ctl("ceph", "adopt", "--yes").OK(t)
	verify()
	awaitRecovered(t)
	requireOneOSDDownAtATime(t, firstEpoch)
	require.Equal(t, placement, placementOfData(t), "no data moves")
	requireS3(t, "h6", "object-0")

	daemons := ctlJSON[[]apiv1.Daemon](t, "ps")
	require.Len(t, daemons, 15)
	require.Len(t, cephPIDs(t), 15)
	for _, d := range daemons {
		starts := sh(d.Host, "journalctl -q -o cat -u orchd-"+d.Name+" --since '-15min' _PID=1 | tac | sed '/^Stopped/q' | grep -c ^Started").OK(t)
		assert.Equal(t, "1\n", starts, d.Name)
		if strings.HasPrefix(d.Name, "osd.") {
			wanted := map[bool]string{false: `"4"`, true: `"5"`}[d.Name == "osd."+special]
			effective := sh(d.Host, "for name in osd_max_scrubs ms_dispatch_throttle_bytes; do ceph --admin-daemon /run/ceph/own-"+d.Name+".asok config get $name; done").OK(t)
			assert.Contains(t, effective, "52428800")
			assert.Contains(t, effective, wanted)
		}
	}
	require.Equal(t, "off\n", sh(cephClient, "ceph config get mon osd_pool_default_pg_autoscale_mode").OK(t))
	require.False(t, ctlJSON[struct{ Changed bool }](t, "ceph", "adopt").Changed)

	ctl("ceph", "enable-orch").OK(t)
	require.EventuallyWithT(t, func(c *assert.CollectT) { assert.Contains(c, sh("h1", "ceph orch ps").OK(c), "osd."+special) }, patience, patience/100)
	ctl("host", "drain", "h3", "--dry-run").OK(t)
	ctl("mon", "update", "--placement", "h1,h4,h5").OK(t)
	require.Equal(t, []string{"h1", "h4", "h5"}, requireMonitors(t, 3))

	// After a reboot, only orchd's units start.
	reboot(t, "h1")
	awaitRecovered(t)
	sh("h1", "! systemctl list-units --plain --no-legend --state=active,activating,failed 'ceph-*@*' | grep .").OK(t)
	require.Len(t, slices.DeleteFunc(cephPIDs(t), func(pid string) bool { return !strings.HasPrefix(pid, "h1:") }), 3)
	awaitHealthy(t)
}
