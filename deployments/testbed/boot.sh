#!/bin/sh
# Gives a container its own identity, once, and becomes systemd.
set -eu
if [ ! -s /etc/machine-id ]; then
	tr -d - </proc/sys/kernel/random/uuid >/etc/machine-id
	ssh-keygen -q -t ed25519 -N '' -f /etc/ssh/ssh_host_ed25519_key
	ssh-keygen -q -t ecdsa -N '' -f /etc/ssh/ssh_host_ecdsa_key
fi
# Docker makes /dev anew at each start.
[ -z "${TESTBED_DISKS:-}" ] || /usr/local/sbin/disk-nodes
# These sysctls are the container's own. The others are the real machine's, and stay read-only.
mount --bind /proc/sys/net /proc/sys/net
mount -o remount,bind,rw /proc/sys/net
# Docker mounts the cgroups read-only; systemd mounts its own in a new namespace.
exec unshare --cgroup sh -c 'umount -R /sys/fs/cgroup && exec /sbin/init'
