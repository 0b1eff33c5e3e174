#!/bin/sh
# Makes this container a Ceph cluster: one monitor, one manager, one OSD in
# memory, and the file system myfs with no MDS.
set -eu
fsid=$(cat /proc/sys/kernel/random/uuid)
address=$(hostname -i)

cat >/etc/ceph/ceph.conf <<CONF
[global]
fsid = $fsid
mon_host = [v2:$address:3300,v1:$address:6789]
osd_objectstore = memstore
memstore_device_bytes = 1073741824
osd_pool_default_size = 1
osd_pool_default_pg_num = 4
osd_pool_default_pg_autoscale_mode = off
osd_crush_chooseleaf_type = 0
mon_allow_pool_size_one = true
mon_allow_pool_delete = true
mon_warn_on_pool_no_redundancy = false
mon_data_avail_warn = 1
mon_data_avail_crit = 0
auth_allow_insecure_global_id_reclaim = false
paxos_propose_interval = 0.1
mon_tick_interval = 1
mgr_initial_modules = status
CONF

admin=/etc/ceph/ceph.client.admin.keyring
ceph-authtool -C "$admin" -g -n client.admin --cap mon 'allow *' --cap osd 'allow *' --cap mds 'allow *' --cap mgr 'allow *'
ceph-authtool -C /run/mon.keyring -g -n mon. --cap mon 'allow *'
ceph-authtool /run/mon.keyring --import-keyring "$admin"
monmaptool --create --fsid "$fsid" --addv a "[v2:$address:3300,v1:$address:6789]" /run/monmap
mkdir -p /var/lib/ceph/mon/ceph-a /var/lib/ceph/mgr/ceph-a /var/lib/ceph/osd/ceph-0
ceph-mon --mkfs -i a --monmap /run/monmap --keyring /run/mon.keyring
chown -R ceph: /var/lib/ceph /var/log/ceph
systemctl enable --now ceph-mon@a

ceph auth get-or-create mgr.a mon 'allow profile mgr' osd 'allow *' mds 'allow *' >/var/lib/ceph/mgr/ceph-a/keyring
uuid=$(cat /proc/sys/kernel/random/uuid)
ceph osd new "$uuid"
ceph auth get-or-create osd.0 mon 'allow profile osd' mgr 'allow profile osd' osd 'allow *' >/var/lib/ceph/osd/ceph-0/keyring
ceph-osd --mkfs -i 0 --osd-uuid "$uuid"
chown -R ceph: /var/lib/ceph /var/log/ceph
systemctl enable --now ceph-mgr@a ceph-osd@0

# Daemons join and fail over sooner.
ceph config set global mds_beacon_interval 1
ceph osd pool create myfs.meta 8
ceph osd pool create myfs.data 8
ceph fs new myfs myfs.meta myfs.data
# A write succeeds only once the OSD serves the pool.
timeout 120 rados -p myfs.data put probe /etc/hostname
rados -p myfs.data rm probe
