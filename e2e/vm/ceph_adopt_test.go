//go:build e2e && full

package vm

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// byCephVolume makes its OSDs as ceph-ansible does, so their folders are on a tmpfs. The second is encrypted, and has a DB volume.
const byCephVolume = `set -e
fsid=$(cat /proc/sys/kernel/random/uuid)
cat >/etc/ceph/ceph.conf <<END
[global]
fsid = $fsid
mon_host = ` + guestAddr + `
osd_crush_chooseleaf_type = 0
osd_pool_default_size = 2
osd_pool_default_pg_autoscale_mode = off
END
admin=/etc/ceph/ceph.client.admin.keyring bootstrap=/var/lib/ceph/bootstrap-osd/ceph.keyring
ceph-authtool -C $admin -g -n client.admin --cap mon 'allow *' --cap osd 'allow *' --cap mds 'allow *' --cap mgr 'allow *'
ceph-authtool -C $bootstrap -g -n client.bootstrap-osd --cap mon 'profile bootstrap-osd'
ceph-authtool -C /tmp/keyring -g -n mon. --cap mon 'allow *'
cat $admin $bootstrap >>/tmp/keyring
monmaptool --create --addv vm1 '[v2:` + guestAddr + `:3300,v1:` + guestAddr + `:6789]' --fsid "$fsid" /tmp/monmap
mkdir -p /var/lib/ceph/mon/ceph-vm1 /var/lib/ceph/mgr/ceph-vm1
ceph-mon --mkfs -i vm1 --monmap /tmp/monmap --keyring /tmp/keyring
chown -R ceph:ceph /var/lib/ceph
systemctl enable --now ceph.target ceph-mon.target ceph-mgr.target ceph-osd.target ceph-mon@vm1

vgcreate fast /dev/sdc
lvcreate --size 2g --name db fast
ceph-volume lvm create --data /dev/sda
ceph-volume lvm create --data /dev/sdb --block.db fast/db --dmcrypt

ceph auth get-or-create mgr.vm1 mon 'profile mgr' osd 'allow *' mds 'allow *' >/var/lib/ceph/mgr/ceph-vm1/keyring
systemctl enable --now ceph-mgr@vm1
ceph osd pool create data 8
seq 100000 >/root/object
rados -p data put object /root/object
until ceph mgr stat | grep -q '"available": true'; do sleep 5; done`

func TestOSDsThatCephVolumeMadeAreAdoptedAndReturnAfterAReboot(t *testing.T) {
	m := boot(t, disk{"PLAIN-1", 6 * gib, true}, disk{"CRYPT-1", 6 * gib, true}, disk{"DB-1", 6 * gib, false})
	m.sh(byCephVolume).OK(t)
	allowForEmulation(t, m)
	c := startOrchd(t, m)
	c.ctl("host", "label", "vm1", "_admin").OK(t)

	// With one monitor and one manager, the gate would refuse.
	c.ctl("ceph", "adopt", "--yes", "--accept-downtime").OK(t)
	requireServedByOrchdsUnits := func(t require.TestingT) {
		m.sh(`set -e
			for daemon in mon.vm1 mgr.vm1 osd.0 osd.1; do systemctl is-active orchd-$daemon; done
			for id in 0 1; do ceph --admin-daemon /run/ceph/ceph-osd.$id.asok status | grep -q active; done
			rados -p data get object - | cmp - /root/object`).OK(t)
		assert.Empty(t, m.sh("systemctl list-units --plain --no-legend --state=active,activating,failed 'ceph-*@*'").OK(t))
	}
	requireServedByOrchdsUnits(t)
	listed := c.ctl("osd", "ls").OK(t)
	require.Contains(t, listed, "PLAIN-1")
	require.Contains(t, listed, "CRYPT-1")
	c.ctl("device", "zap", "vm1", "DB-1", "--yes").Fails(t, 2, "it is used by osd.1")

	c.stop(t)
	m.powerCycle(t)
	eventually(t, func(c *assert.CollectT) { requireServedByOrchdsUnits(c) })
	require.Contains(t, m.sh("ceph osd metadata 1").OK(t), `"bluefs_dedicated_db": "1"`)
}
