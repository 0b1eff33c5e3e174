# shellcheck shell=sh disable=SC2154
# The start of an OSD, with or without orchd. It follows volumes.sh, and runs in the daemon's folder.

fail() { printf 'orchd: %s\n' "$*" >&2 && exit 1; }

# attach ROLE LUKS_UUID links the volume into the OSD's folder. The OSD is encrypted if it has a lockbox.keyring.
attach() {
	find_labelled "$1"
	if [ -z "$device" ]; then
		find_container "$1" "$2"
		if [ -n "$container" ] && [ -f lockbox.keyring ]; then
			passphrase=$(ceph -c ceph.conf -n "client.osd-lockbox.$uuid" -k lockbox.keyring --connect-timeout 30 config-key get "dm-crypt/osd/$uuid/luks") ||
				fail "the monitors do not give the passphrase of osd.$id"
			unlock "$container" "$1" "$passphrase"
		fi
		find_labelled "$1"
	fi
	[ -n "$device" ] || fail "no disk has the $1 volume of osd.$id ($uuid); if its disk is dead, run orchctl osd rm $id --replace --zap"
	[ ! -s "$folder/fsid" ] || [ "$(cat "$folder/fsid")" = "$uuid" ] || fail "$folder belongs to another OSD"
	mkdir -p "$folder" && ln -sfn "$device" "$folder/$(link_of "$1")" && chown ceph:ceph "$device" || exit
}

# start COMMAND... first fills a folder that has been lost, as one on a tmpfs is at each boot, from the label.
start() {
	[ -s "$folder/type" ] || ceph-bluestore-tool prime-osd-dir --no-mon-config --dev "$(readlink "$folder/block")" --path "$folder" || exit
	chown -hR ceph:ceph "$folder" || exit
	# Debian 14 builds in a relative osd_class_dir. From any other folder the OSD loads no object class, and so serves no lock or gateway.
	cd / && exec "$@"
}
