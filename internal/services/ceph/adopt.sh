# shellcheck shell=sh disable=SC2154
# Finds and retires the daemons that run from Ceph's own units. It follows volumes.sh.

# survey prints a line for each finding, with its kind first.
survey() {
	systemctl list-units --state=active --plain --no-legend 'ceph-mon@*' 'ceph-mgr@*' 'ceph-osd@*' 'ceph-mds@*' 'ceph-radosgw@*' |
		while read -r unit _; do echo "unit $unit"; done
	# After a restore, orchd itself may run OSDs of which it has no record.
	systemctl list-units --state=active --plain --no-legend 'orchd-osd.*' | while read -r unit _; do
		tr '\000' '\n' <"/proc/$(systemctl show --value -p MainPID "$unit")/environ" | sed -n "s/^ORCH_SERVICE=/own $unit /p"
	done
	for folder in /var/lib/ceph/mon/ceph-*; do
		[ ! -d "$folder/store.db" ] || echo "store ${folder#/var/lib/ceph/mon/ceph-}"
	done
	for folder in /var/lib/ceph/osd/ceph-*; do
		[ -s "$folder/fsid" ] || continue
		select_osd "${folder##*/ceph-}" "$(cat "$folder/fsid")"
		for role in block db wal; do survey_volume "$role"; done
	done
	print_marked 'conf ' /etc/ceph/ceph.conf
}

# survey_volume ROLE prints the OSD's UUID, the role, its size, the kind of device, its volume group, the disk below it,
# and the UUID of its LUKS header. A - stands for none.
survey_volume() {
	device=$(readlink -f "$folder/$(link_of "$1")")
	[ -e "$device" ] || return 0
	if ! has_label "$device" "$1"; then
		echo "volume $uuid $1 0 unlabelled - - -"
		return
	fi
	find_logical "$1"
	group=-
	[ -z "$logical" ] || group=$(lvm lvs --noheadings -o vg_name "$logical" | tr -d ' ')
	disk=$(lsblk --inverse --noheadings --raw --paths -o NAME,TYPE "$device" | awk '$2 ~ /^(disk|loop|mpath)$/ {print $1; exit}')
	kind=$(lsblk --nodeps --noheadings --raw -o TYPE "$device")
	luks=
	[ "$kind" != crypt ] || luks=$(blkid -p -s UUID -o value "$(lsblk --inverse --noheadings --raw --paths -o NAME "$device" | sed -n 2p)")
	echo "volume $uuid $1 $(blockdev --getsize64 "$device") $kind $group ${disk:--} ${luks:--}"
}

# retire UNIT [OSD_ID OSD_UUID] stops it for good. The mask keeps a package's upgrade, or ceph-volume, from starting it beside orchd's.
retire() {
	if [ $# -gt 1 ]; then
		for kind in lvm simple; do systemctl disable --no-reload "ceph-volume@$kind-$2-$3.service" 2>/dev/null; done
	fi
	systemctl disable --no-reload "$1" 2>/dev/null
	systemctl disable --no-reload --runtime "$1" 2>/dev/null
	systemctl stop "$1" 2>/dev/null
	if systemctl is-active --quiet "$1"; then fail "$1 does not stop"; fi
	[ -L "/etc/systemd/system/$1" ] || [ ! -e "/etc/systemd/system/$1" ] || mv "/etc/systemd/system/$1" "/etc/systemd/system/$1.retired" || exit
	systemctl mask "$1" >&2
}
