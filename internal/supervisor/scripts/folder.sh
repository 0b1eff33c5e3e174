# shellcheck shell=sh
# shellcheck disable=SC2154 # root comes from fence.sh
# A daemon's folder. Work on one daemon starts with select_daemon; after a step
# fails, its other steps are skipped and the rest of the batch goes on.

to_start='' to_remove=''

# select_daemon NAME
select_daemon() {
	name=$1 dir=$root/daemons/$1 failed=''
}

# fail STEP MESSAGE
fail() {
	failed=yes
	printf 'fail\t%s\t%s\t%s\n' "$name" "$1" "$(printf '%s' "$2" | tr '\n\t' '  ')"
	return 1
}

# try STEP COMMAND...
try() {
	[ -z "$failed" ] || return 1
	step=$1
	shift
	output=$("$@" 2>&1) || fail "$step" "$output"
}

# read_manifest succeeds if the selected daemon has one.
read_manifest() {
	manifest_cluster='' manifest_id='' manifest_hash=''
	[ -f "$dir/.orchd/manifest" ] || return 1
	while IFS='=' read -r key value; do
		case $key in
		cluster) manifest_cluster=$value ;;
		id) manifest_id=$value ;;
		hash) manifest_hash=$value ;;
		esac
	done <"$dir/.orchd/manifest"
}

# need_program NAME
need_program() {
	[ -n "$failed" ] || command -v "$1" >/dev/null || fail "find the program" "$1 is not installed"
}

# need_user NAME
need_user() {
	[ -n "$failed" ] || id -u "$1" >/dev/null 2>&1 || fail "find the user" "there is no user $1"
}

# claim CLUSTER ID MANIFEST writes a manifest before anything else, so that
# whatever a broken install leaves behind is known to be ours.
claim() {
	[ -z "$failed" ] || return 1
	if read_manifest; then
		[ "$manifest_cluster $manifest_id" = "$1 $2" ] || fail "claim the folder" "$dir belongs to another daemon"
	elif name_is_taken; then
		fail "claim the unit" "$unit exists, and orchd did not write it"
	else
		try "make the folder" mkdir -p "$dir/.orchd"
		stage "$dir/.orchd/manifest" 644 '' "$3"
		publish "$dir/.orchd/manifest"
	fi
}

# stage PATH MODE OWNER CONTENT writes a file beside its target.
stage() {
	try "write ${1##*/}" write_file "$1.orchd-new" "$2" "$3" "$4"
}

write_file() {
	umask 077
	printf '%s' "$4" >"$1" && { [ -z "$3" ] || chown "$3:" "$1"; } && chmod "$2" "$1"
}

# publish PATH... syncs the staged files and renames them, in order.
publish() {
	try "put the files in place" rename_staged "$@"
}

rename_staged() {
	for path; do
		shift
		set -- "$@" "$path.orchd-new"
	done
	sync "$@" || return
	for path; do
		mv -f "$path" "${path%.orchd-new}" || return
	done
}

# start_later queues the selected daemon for start_queued.
start_later() {
	try "sync the folder" sync "$dir/.orchd" "$dir" "$root/daemons" && to_start="$to_start $name"
}

start_queued() {
	# shellcheck disable=SC2086 # daemon names hold no spaces or patterns
	[ -z "$to_start" ] || start_daemons $to_start
}

# remove_later CLUSTER ID queues the selected daemon for remove_queued, if it is that assignment.
remove_later() {
	if ! read_manifest; then
		rm -f "$dir/.orchd/manifest.orchd-new"
		rmdir "$dir/.orchd" "$dir" 2>/dev/null
	elif [ "$manifest_cluster $manifest_id" = "$1 $2" ]; then
		to_remove="$to_remove $name"
	fi
}

remove_queued() {
	[ -n "$to_remove" ] || return 0
	# shellcheck disable=SC2086 # as above
	stop_daemons $to_remove
	for each in $to_remove; do
		select_daemon "$each"
		forget_daemon
		# The manifest goes last, so that a removal that is cut short is tried again.
		try "delete the folder" rm -rf -- "$dir"/* "$dir"
	done
	sync "$root/daemons"
}

# observe CLUSTER [NAME]... reports the cluster's daemons, with the logs of those named.
observe() {
	cluster=$1
	shift
	# shellcheck disable=SC2034 # for show_daemons
	want_logs=" $* "
	set --
	for folder in "$root"/daemons/*; do
		select_daemon "${folder##*/}"
		if read_manifest && [ "$manifest_cluster" = "$cluster" ]; then
			is_enabled || manifest_hash=''
			printf 'daemon\t%s\t%s\t%s\n' "$name" "$manifest_id" "$manifest_hash"
			set -- "$@" "$name"
		fi
	done
	[ $# -eq 0 ] || show_daemons "$@"
}

# find_programs NAME...
find_programs() {
	for program; do
		command -v "$program" >/dev/null || printf 'lacks\t%s\n' "$program"
	done
}
