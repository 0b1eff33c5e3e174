# shellcheck shell=sh
# Finds an OSD's volumes by what is written on them, since the kernel's names may change at each boot.
# Each function follows select_osd. A role is block, db or wal.

# select_osd ID UUID
select_osd() {
	id=$1 uuid=$2
	folder=/var/lib/ceph/osd/ceph-$id
}

# link_of ROLE prints the name of its link in the OSD's folder.
link_of() {
	if [ "$1" = block ]; then echo block; else echo "block.$1"; fi
}

# has_label DEVICE ROLE reads BlueStore's label: two lines with the UUID, and at byte 102 what the volume is for.
has_label() {
	[ -b "$1" ] && [ "$(head -c 59 "$1" 2>/dev/null | tr -d '\000')" = "bluestore block device
$uuid" ] || return 1
	case $2:$(head -c 111 "$1" | tail -c 9 | tr -d '\000') in
	block:main* | "db:bluefs db" | "wal:bluefs wa") return 0 ;;
	esac
	return 1
}

# is_held DEVICE is true of one that another is built on, such as a path of a multipath device.
is_held() {
	set -- "/sys/class/block/$(basename "$(readlink -f "$1")")/holders"/*
	[ -e "$1" ]
}

# local_devices leaves out those whose reading could wait for this very OSD.
local_devices() {
	for entry in /sys/class/block/*; do
		case ${entry##*/} in
		rbd* | nbd* | sr* | fd* | zram*) ;;
		*) [ ! -b "/dev/${entry##*/}" ] || echo "/dev/${entry##*/}" ;;
		esac
	done
}

# find_labelled ROLE sets device to the open volume, or to nothing. It refuses to choose between two copies of one.
find_labelled() {
	device=$(readlink "$folder/$(link_of "$1")")
	if has_label "$device" "$1" && ! is_held "$device"; then return; fi
	device=
	for candidate in $(local_devices); do
		if is_held "$candidate" || ! has_label "$candidate" "$1"; then continue; fi
		[ -z "$device" ] || fail "both $device and $candidate have the $1 volume of osd.$id; take the copy away"
		device=$candidate
	done
	if [ -n "$device" ] && [ -r "/sys/class/block/${device##*/}/dm/name" ]; then
		mapped=/dev/mapper/$(cat "/sys/class/block/${device##*/}/dm/name")
		[ ! -b "$mapped" ] || device=$mapped
	fi
}

# find_logical ROLE sets logical to the path of the logical volume with ceph-volume's tags, and activates it. It is empty if there is none.
find_logical() {
	logical=
	command -v lvm >/dev/null || return 0
	logical=$(lvm lvs --noheadings -o lv_path,lv_tags 2>/dev/null | grep -F "ceph.osd_fsid=$uuid" | grep -E "ceph\.type=$1(,| |\$)" | awk '{print $1}')
	[ -z "$logical" ] || [ -b "$logical" ] || lvm lvchange --activate y "$logical" || exit
}

# find_container ROLE LUKS_UUID sets container to the logical volume, or else to the disk with that header. It may be empty.
find_container() {
	find_logical "$1"
	container=$logical
	[ -z "$container" ] && [ -n "$2" ] || return 0
	for candidate in $(local_devices); do
		[ "$(blkid -p -s UUID -o value "$candidate" 2>/dev/null)" = "$2" ] || continue
		# Of a multipath device and its paths, only the device is held by nothing, or by the open volume.
		if ! is_held "$candidate" || grep -qs ^CRYPT "/sys/class/block/${candidate##*/}"/holders/*/dm/uuid; then container=$candidate; fi
	done
}

# unlock CONTAINER ROLE PASSPHRASE sets device to the open volume.
unlock() {
	device=/dev/mapper/ceph-$uuid-$2
	[ -b "$device" ] || printf '%s' "$3" | cryptsetup open --key-file - --allow-discards "$1" "${device##*/}" || exit
}
