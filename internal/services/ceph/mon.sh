# shellcheck shell=sh disable=SC2154
# A monitor's store. Each function follows log_in and select_store.

# select_store FSID NAME FOLDER ASSIGNMENT ends the script if the folder has this very assignment's store, and refuses any other.
select_store() {
	fsid=$1 name=$2 folder=$3 owner="$1 $4"
	[ -e "$folder/store.db" ] || return 0
	[ "$(cat "$folder/orchd_owner" 2>/dev/null)" = "$owner" ] || fail "$folder has a store that orchd did not make for this monitor; move it away"
	exit 0
}

# keep_any_store FOLDER ends the script if there is one.
keep_any_store() { [ ! -e "$1/store.db" ] || exit 0; }

# found_cluster ADDRESSES refuses a host that has belonged to any cluster, which may be this very one before a restore.
found_cluster() {
	if grep -qs '^[[:space:]]*fsid' /etc/ceph/ceph.conf; then
		fail "/etc/ceph/ceph.conf names a cluster already; adopt that with orchctl ceph adopt, or move the file away"
	fi
	command -v monmaptool >/dev/null || fail "monmaptool is not installed; it is in the package ceph-base"
	monmaptool --create --fsid "$fsid" --addv "$name" "$1" "$private/monmap" >/dev/null || exit
	make_store
}

join_cluster() {
	timeout 30 ceph --connect-timeout 10 -n mon. -k "$private/keyring" mon getmap -o "$private/monmap" ||
		later "this host cannot reach the other monitors"
	make_store
}

# make_store moves store.db in last, so that a store which is there is whole.
make_store() {
	new=$folder/orchd_new
	rm -rf "$new" && mkdir -p "$new" || exit
	ceph-mon --mkfs -i "$name" --mon-data "$new" --monmap "$private/monmap" --keyring "$private/keyring" --log-to-file=false || exit
	echo "$owner" >"$new/orchd_owner" && chown -R ceph:ceph "$folder" && sync -f "$new" || exit
	for file in "$new"/*; do
		[ "$file" = "$new/store.db" ] || mv -f "$file" "$folder" || exit
	done
	mv "$new/store.db" "$folder" && rmdir "$new" && sync -f "$folder"
}
