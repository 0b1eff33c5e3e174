# shellcheck shell=sh disable=SC2154
# Writes to disks. It follows volumes.sh.

# same_disk PATH ID_FILE ID_SUM ends the script unless the path is still the disk that was probed.
same_disk() {
	case $2 in
	/sys/*/"$(basename "$(readlink -f "$1")")"/*) ;;
	*) later "$1 is no longer the disk that was probed" ;;
	esac
	[ "$(sha256sum <"$2")" = "$3  -" ] || later "$1 is no longer the disk that was probed"
}

is_blank() {
	signatures=$(wipefs --no-act "$1") || exit
	[ -z "$signatures" ] && [ "$(head -c 22 "$1" | tr -d '\000')" != "bluestore block device" ]
}

group_on() { lvm pvs --noheadings -o vg_name "$1" 2>/dev/null | tr -d ' '; }

is_luks() { [ -n "$2" ] && [ "$(blkid -p -s UUID -o value "$1")" = "$2" ]; }

# check_volume ROLE PATH GROUP LUKS_UUID passes a disk that is blank, or has what an earlier attempt or a sibling has put there.
check_volume() {
	if [ -n "$3" ]; then
		modprobe dm-mod 2>/dev/null
		dmsetup version >/dev/null 2>&1 || fail "this kernel has no device mapper, which LVM needs; use method: raw"
		[ "$(group_on "$2")" != "$3" ] || return 0
	elif has_label "$2" "$1" || is_luks "$2" "$4"; then
		return 0
	fi
	is_blank "$2" || fail "$2 is not blank any more, so it is left alone"
}

# register REQUEST [ID] has Ceph give the UUID an ID, or say which it has.
register() {
	printf '%s' "$1" >"$private/request" || exit
	shift
	answer=$(timeout 60 ceph --connect-timeout 20 -n client.bootstrap-osd -i "$private/request" osd new "$uuid" "$@" 2>"$private/error")
	case $answer in
	'' | *[!0-9]*) ;;
	*) select_osd "$answer" "$uuid" && return ;;
	esac
	grep '^Error ' "$private/error" >&2 && exit 1
	later "Ceph does not answer this host"
}

# make_folder sets aside that of an earlier OSD with the same ID, which is gone from Ceph.
make_folder() {
	if [ -s "$folder/fsid" ] && [ "$(cat "$folder/fsid")" != "$uuid" ]; then
		if mountpoint -q "$folder"; then fail "$folder is mounted, and belongs to another OSD"; fi
		mv -T "$folder" "$folder.removed-$(cat "$folder/fsid")" || exit
	fi
	mkdir -p "$folder" && chmod 700 "$folder" || exit
}

# make_volume ROLE PATH GROUP SIZE LUKS_UUID PASSPHRASE TAG... does only what is not done yet, and wipes nothing.
make_volume() {
	role=$1 device=$2 group=$3 size=$4 luks=$5 passphrase=$6
	shift 6
	if [ -n "$group" ]; then make_logical "$@"; fi
	if [ -n "$luks" ]; then
		# The passphrase is random, so stretching it would only cost each start time and memory.
		is_luks "$device" "$luks" || printf '%s' "$passphrase" |
			cryptsetup luksFormat --batch-mode --key-file - --uuid "$luks" --pbkdf pbkdf2 --pbkdf-force-iterations 1000 "$device" || exit
		unlock "$device" "$role" "$passphrase"
	fi
	ln -sfn "$device" "$folder/$(link_of "$role")" || exit
}

# make_logical TAG... tags the volume in the step that makes it, as ceph-volume's list expects.
make_logical() {
	[ "$(group_on "$device")" = "$group" ] || lvm vgcreate --physicalextentsize 4m "$group" "$device" >&2 || exit
	device=/dev/$group/osd-$role-$uuid
	find_logical "$role"
	[ -z "$logical" ] || return 0
	for tag in "$@" "ceph.osd_fsid=$uuid" "ceph.osd_id=$id" "ceph.type=$role" "ceph.${role}_device=$device"; do
		set -- "$@" --addtag "$tag"
	done
	while [ "$1" != --addtag ]; do shift; done
	lvm lvcreate --yes --size "${size}b" --name "${device##*/}" "$@" "$group" >&2 || exit
}

# make_store KEY AFFINITY ROLE... prints the ID, once each volume's label has been read back.
# mkfs runs as Ceph's user, so that no option of Ceph's can point it at another disk.
make_store() {
	key=$1 affinity=$2
	shift 2
	(umask 077 && printf '%s' "$key" >"$folder/key" && printf '[osd.%s]\n\tkey = %s\n' "$id" "$key" >"$folder/keyring") || exit
	chown -hR ceph:ceph "$folder" || exit
	for role; do chown ceph:ceph "$folder/$(link_of "$role")" || exit; done
	ceph-osd --mkfs -i "$id" --osd-uuid "$uuid" --osd-objectstore bluestore --keyfile "$folder/key" --osdspec-affinity "$affinity" \
		--setuser ceph --setgroup ceph --log-to-file=false >&2 || exit
	for role; do
		has_label "$folder/$(link_of "$role")" "$role" || fail "the $role volume has no label after mkfs"
	done
	rm "$folder/key" && sync -f "$folder" && echo "$id"
}

# wipe DEVICE takes away every signature, and the copies that BlueStore keeps of its label from Ceph 19 on.
wipe() {
	wipefs --all --quiet "$1" || exit
	bytes=$(blockdev --getsize64 "$1") || exit
	for gibibytes in 0 1 10 100 1000; do
		[ $(((gibibytes * 1024 + 16) * 1048576)) -gt "$bytes" ] ||
			dd if=/dev/zero of="$1" bs=1M count=16 seek=$((gibibytes * 1024)) conv=fsync,nocreat status=none || exit
	done
}

# close_volume ROLE LUKS_UUID GROUP sets container as find_container does, and closes what is open on it.
close_volume() {
	[ -z "$3" ] || lvm lvs >/dev/null || fail "LVM cannot list its volumes"
	find_container "$1" "$2"
	[ -n "$container" ] || return 0
	for holder in "/sys/class/block/$(basename "$(readlink -f "$container")")/holders"/*; do
		[ ! -e "$holder" ] || cryptsetup close "$(cat "$holder/dm/name")" || exit
	done
}

# zap_volume ROLE LUKS_UUID GROUP wipes only what bears this OSD's UUID. A volume that is not found, as on a dead disk, needs none.
zap_volume() {
	close_volume "$@"
	if [ -n "$container" ]; then device=$container; else find_labelled "$1"; fi
	[ -n "$device" ] || return 0
	wipe "$device"
	[ -n "$logical" ] || return 0
	group=$(lvm lvs --noheadings -o vg_name "$logical" | tr -d ' ')
	lvm lvremove --yes "$logical" >&2 || exit
	[ "$(lvm vgs --noheadings -o lv_count "$group" | tr -d ' ')" = 0 ] || return 0
	disks=$(lvm vgs --noheadings -o pv_name "$group") && lvm vgremove "$group" >&2 || exit
	for disk in $disks; do lvm pvremove "$disk" >&2 || exit; done
}

# remove_folder leaves one that is another OSD's. The folder has only links and a few lines that are on the label too.
remove_folder() {
	[ ! -s "$folder/fsid" ] || [ "$(cat "$folder/fsid")" = "$uuid" ] || return 0
	if mountpoint -q "$folder"; then umount "$folder" || exit; fi
	rm -rf --one-file-system "$folder"
}

# refuse_live DEVICE LIVE_UUID... looks where BlueStore has its label, and LVM its tags.
refuse_live() {
	device=$1
	shift
	for live; do
		if head -c 2097152 "$device" | grep -qaF "$live"; then fail "$device has a volume of OSD $live, which is in the cluster"; fi
	done
}

# zap_group DISK LIVE_UUID... takes apart the disk's volume group, if that is on this disk alone, is not in use, and has none of those OSDs.
zap_group() {
	disk=$1
	shift
	group=$(lvm pvs --noheadings -o vg_name "$disk") || fail "LVM cannot read the physical volume on $disk"
	group=$(echo "$group" | tr -d ' ')
	[ -n "$group" ] || return 0
	[ "$(lvm vgs --noheadings -o pv_count "$group" | tr -d ' ')" = 1 ] || fail "volume group $group has other disks too"
	volumes=$(lvm lvs --noheadings -o lv_device_open,lv_tags "$group") || exit
	if printf '%s\n' "$volumes" | grep -q '^ *open'; then fail "a volume of $group is in use"; fi
	for live; do
		case $volumes in *"ceph.osd_fsid=$live"*) fail "$disk has a volume of OSD $live, which is in the cluster" ;; esac
	done
	for logical in $(lvm lvs --noheadings -o lv_path "$group"); do
		[ -b "$logical" ] || lvm lvchange --activate y "$logical" || exit
		wipe "$logical"
	done
	lvm vgremove --yes --force "$group" >&2 || exit
}

# zap_disk PATH LIVE_UUID... wipes a whole disk, unless it or a partition has one of those OSDs.
zap_disk() {
	disk=$1 partitions=
	shift
	for entry in "/sys/class/block/$(basename "$(readlink -f "$disk")")"/*/partition; do
		partition=/dev/$(basename "$(dirname "$entry")")
		[ ! -b "$partition" ] || partitions="$partitions $partition"
	done
	for partition in $partitions; do refuse_live "$partition" "$@"; done
	if command -v lvm >/dev/null && [ "$(blkid -p -s TYPE -o value "$disk")" = LVM2_member ]; then
		zap_group "$disk" "$@"
	else
		refuse_live "$disk" "$@"
	fi
	for partition in $partitions; do wipe "$partition"; done
	wipe "$disk"
}
