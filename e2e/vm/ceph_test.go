//go:build e2e && full

package vm

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/cli/clitest"
	"github.com/orchd/orchd/internal/services/ceph"
)

// One drive group has LVM, a shared DB device and encryption, one has two OSDs on a disk, and one is raw and encrypted.
const oneHostCluster = `
service_type: ceph
spec: {failure_domain: osd}
config: {osd_pool_default_size: 2, osd_pool_default_pg_num: 8, osd_pool_default_pg_autoscale_mode: "off", mon_data_avail_warn: 1}
---
service_type: mon
placement: 1
---
service_type: mgr
placement: 1
---
service_type: osd
service_id: hybrid
placement: {hosts: [vm1]}
spec:
  data_devices: {rotational: 1, size: "6G"}
  db_devices: {rotational: 0, size: ":7G"}
  encrypted: true
---
service_type: osd
service_id: split
placement: {hosts: [vm1]}
spec:
  data_devices: {rotational: 0, size: "10G:"}
  osds_per_device: 2
  crush_device_class: fast
---
service_type: osd
service_id: raw
placement: {hosts: [vm1]}
spec:
  data_devices: {paths: [/dev/disk/by-id/scsi-0QEMU_QEMU_HARDDISK_RAW-1]}
  method: raw
  encrypted: true
`

// allowForEmulation lengthens the limits that orchd puts on the ceph command, whose start alone can take an emulated processor ten seconds.
func allowForEmulation(t *testing.T, m *machine) {
	t.Helper()
	m.sh(`set -e
		cd /usr/local/bin
		printf '%s\n' '#!/bin/sh' 'seconds=$(($1 * 3)) && shift' 'exec /usr/bin/timeout $seconds "$@"' >timeout
		printf '%s\n' '#!/bin/sh' '[ "$1" != --connect-timeout ] || { shift 2 && set -- --connect-timeout 30 "$@"; }' 'exec /usr/bin/ceph "$@"' >ceph
		chmod +x timeout ceph`).OK(t)
}

type osdEntry struct {
	OSD, Up, In int
	UUID        string
}

func TestOSDsOnLVMWithDBDevicesAndEncryptionReturnWhenTheDisksAreRenamed(t *testing.T) {
	m := boot(t, disk{"HDD-1", 6 * gib, true}, disk{"HDD-2", 6 * gib, true}, disk{"DB-1", 6 * gib, false}, disk{"FAST-1", 12 * gib, false}, disk{"RAW-1", 8 * gib, true})
	allowForEmulation(t, m)
	c := startOrchd(t, m)
	c.ctl("host", "label", "vm1", "_admin").OK(t)
	c.apply(oneHostCluster).Fails(t, 2, "5 OSDs", "serial HDD-1, 6G", "DB on /dev/sdc (serial DB-1, 3G)")
	c.apply(oneHostCluster, "--yes").OK(t)

	inMap := func(t require.TestingT) []osdEntry {
		return clitest.Decode[struct{ OSDs []osdEntry }](t, m.sh("ceph osd dump --format json").OK(t)).OSDs
	}
	requireAllUp := func(t require.TestingT) {
		require.Len(t, slices.DeleteFunc(inMap(t), func(o osdEntry) bool { return o.Up+o.In < 2 }), 5)
	}
	requireAllUp(t)
	bySerial := map[string][]ceph.OSDInfo{}
	for _, o := range clitest.Decode[[]ceph.OSDInfo](t, c.ctl("osd", "ls", "-o", "json").OK(t)) {
		bySerial[o.Volumes[0].Serial] = append(bySerial[o.Volumes[0].Serial], o)
	}
	require.Len(t, bySerial["FAST-1"], 2)
	require.Equal(t, "fast", bySerial["FAST-1"][0].Class)
	hybrid := bySerial["HDD-1"][0]
	require.Contains(t, m.sh(fmt.Sprint("ceph osd metadata ", *hybrid.ID)).OK(t), `"bluefs_dedicated_db": "1"`)
	require.Equal(t, "5\n", m.sh("lsblk --raw --noheadings --output TYPE | grep -c crypt").OK(t))
	require.Contains(t, m.sh("ceph-volume lvm list").OK(t), hybrid.UUID)

	m.sh(`set -e
		ceph osd pool create data 16
		ceph osd pool application enable data test
		for n in $(seq 20); do yes "in the clear $n" | head -c 65536 >/root/object-$n; done
		for n in $(seq 20); do rados -p data put $n /root/object-$n; done`).OK(t)
	const readAll = "set -e; for n in $(seq 20); do rados -p data get $n - | cmp - /root/object-$n; done"
	names := m.diskNames(t)
	for serial, found := range map[string]bool{"FAST-1": true, "HDD-1": false, "DB-1": false, "RAW-1": false} {
		require.Equal(t, found, m.holdsText(serial, "in the clear"), serial)
	}

	c.stop(t)
	m.powerCycle(t)
	require.NotEqual(t, names, m.diskNames(t))
	eventually(t, func(c *assert.CollectT) {
		m.sh("for socket in $(seq -f /run/ceph/ceph-osd.%g.asok 0 4); do ceph --admin-daemon $socket status | grep -q active || exit; done").OK(c)
		requireAllUp(c)
	})
	m.sh(readAll).OK(t)
	c.start(t)

	// The path of the raw group is by ID, and the other disks are known by theirs, so nothing is new.
	eventually(t, func(collect *assert.CollectT) {
		assert.Contains(collect, c.apply(oneHostCluster, "--dry-run").OK(collect), "no daemon would be added")
	})
	c.ctl("osd", "rm", fmt.Sprint(*hybrid.ID), "--replace", "--zap", "--yes").OK(t)
	require.NotContains(t, m.sh("lvs -o lv_name").OK(t), hybrid.UUID)
	require.Empty(t, m.sh("wipefs /dev/"+m.diskNames(t)["HDD-1"]).OK(t))
	c.ctl("device", "zap", "vm1", "DB-1", "--yes").Fails(t, 2, "it is used by")
	c.ctl("osd", "add", "vm1:HDD-1", "--yes").OK(t)
	requireAllUp(t)
	require.Contains(t, m.sh(fmt.Sprint("ceph osd metadata ", *hybrid.ID)).OK(t), `"bluefs_dedicated_db": "1"`)
	require.NotEqual(t, hybrid.UUID, inMap(t)[*hybrid.ID].UUID)
	m.sh(readAll).OK(t)

	// One that is removed without --zap keeps its logical volumes, until the disk is zapped.
	c.ctl("osd", "rm", fmt.Sprint(*bySerial["FAST-1"][0].ID), fmt.Sprint(*bySerial["FAST-1"][1].ID), "--yes").OK(t)
	require.Equal(t, 2, strings.Count(m.sh("lvs --noheadings -o lv_tags").OK(t), "affinity=split"))
	c.ctl("device", "zap", "vm1", "FAST-1", "--yes").OK(t)
	require.NotContains(t, m.sh("lvs --noheadings -o lv_tags").OK(t), "affinity=split")
	m.sh(readAll).OK(t)
}

// holdsText looks through the file behind a disk, from outside the machine. It skips the holes.
func (m *machine) holdsText(serial, text string) bool {
	return run("", nil, "sh", "-c", `tar --sparse -cf - "$1" | grep -qaF "$2"`, "sh", m.diskFile(disk{serial: serial}), text).Code == 0
}
