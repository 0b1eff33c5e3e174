# shellcheck shell=sh
# shellcheck disable=SC2154 # variables come from fence.sh and daemon.sh
# shellcheck disable=SC2094 # a lock is not read
# Takes a daemon off its host. Each function but remove_queued acts on the selected one.

to_remove='' namesakes=' '

# remove_later CLUSTER ID queues the daemon, if it is that assignment.
remove_later() {
	if read_manifest && [ "$manifest_cluster $manifest_id" != "$1 $2" ]; then
		namesakes="$namesakes$name "
	elif [ -n "$manifest_id" ] || is_known; then
		to_remove="$to_remove $name"
		end_hook
		stop_later
	else
		rm -f "$dir/.orchd/manifest.orchd-new" "$dir/.orchd/born"
		rmdir "$dir/.orchd" "$dir" 2>/dev/null
	fi
}

# end_hook trusts the pid only while the hook holds its lock.
end_hook() {
	if [ -s "$run:hook-pid" ] && ! (take_lock "$run:hook-lock" 8 0) 8>>"$run:hook-lock" && read -r hook <"$run:hook-pid"; then kill "$hook" 2>/dev/null; fi
}

# remove_queued follows stop_queued.
remove_queued() {
	[ -n "$to_remove" ] || return 0
	mounted=''
	if grep -qsF /daemons/ /proc/self/mountinfo; then mounted=yes; fi
	for each in $to_remove; do
		select_daemon "$each"
		[ -z "$mounted" ] || [ ! -d "$dir" ] || try "delete its files" refuse_mounts "$(cd -P "$dir" && pwd)" self
		# The manifest goes last, so that a removal that is cut short is tried again.
		forget_daemon "$run:"* "$dir"/* "$dir/.orchd-data" "$dir"
	done
	sync_removals "$root/daemons"
}

# dispose OWNER PATH KNOWN FATE ASIDE deals with the data of a daemon that is gone. That of a
# namesake which has taken its place is the namesake's.
dispose() {
	case $namesakes in *" $name "*) return 0 ;; esac
	case $4 in
	purge) try "delete the data" dispose_data "$@" ;;
	set-aside | fenced) try "set the data aside" dispose_data "$@" ;;
	*) [ -n "$failed" ] || (dispose_data "$@") 2>/dev/null ;;
	esac
}

# prune HASH... deletes artifacts.
prune() {
	for hash; do rm -f "$root/artifacts/$hash"; done
}

# halt_all stops every daemon of the process supervisor, and leaves its files.
halt_all() {
	# shellcheck disable=SC2034 # for stop_daemons
	stop_wait=3600
	# A start that is under way ends first.
	[ ! -f "$root/lock" ] || (take_lock "$root/lock" 9 30) 9>>"$root/lock"
	for folder in "$root"/daemons/*; do
		select_daemon "${folder##*/}"
		if read_manifest; then stop_later; fi
	done
	stop_queued
}
