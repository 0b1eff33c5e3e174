# shellcheck shell=sh
# What every script starts with, and the fence that every change passes.
# Scripts answer in records: lines of tab-separated fields, the first a tag.

# setup ROOT UNITS
setup() {
	root=$1 lane=''
	# shellcheck disable=SC2034 # for systemd.sh
	units=$2
	PATH=$PATH:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
	LC_ALL=C
	export PATH LC_ALL
	umask 022
	cd / || exit 1
	# BusyBox's timeout signals one process, and has no status of its own. Run by timer, it acts as GNU's does.
	busybox='' timer=''
	# shellcheck disable=SC2016,SC2034,SC3013 # for an inner shell and the other scripts; every shell has -ef
	[ ! /bin/sh -ef /bin/busybox ] || busybox=yes timer='exec 7<&0; trap : TERM; setsid "$0" "$@" <&7 7<&- & wait $! 2>/dev/null
		status=$?; case $status in 137 | 143) kill -KILL -$! 2>/dev/null; exit 124 ;; esac; exit $status'
}

die() {
	printf '%s\n' "$*" >&2
	exit 1
}

# check_owner CLUSTER reads the fence, and refuses a host that another cluster has changed.
check_owner() {
	fence_cluster=$1 fence_generation=0 fence_term=0 fence_seq=0
	if [ -e "$root/fence$lane" ]; then
		read -r fence_cluster fence_generation fence_term fence_seq _ <"$root/fence$lane"
		case $fence_generation:$fence_term:$fence_seq in
		*[!0-9:]* | :* | *::* | *:) die "$root/fence$lane is damaged; delete it and orchd will write it again" ;;
		esac
	fi
	[ "$fence_cluster" = "$1" ] ||
		die "it belongs to orchd cluster $fence_cluster; if that cluster is gone, delete $root/fence$lane"
}

# check_fence CLUSTER GENERATION TERM ends the script if a later leader has been here.
# It is for work that is too long to hold the lock.
check_fence() {
	check_owner "$1"
	if [ "$2" -lt "$fence_generation" ] || { [ "$2" -eq "$fence_generation" ] && [ "$3" -lt "$fence_term" ]; }; then
		die "fenced: a later leader has changed this host"
	fi
}

clear_fence() {
	rm -f "$root/fence-drivers" "$root/fence" && sync "$root"
}

# drivers_lane CLUSTER GENERATION TERM gives what follows a lock and fence of its own, so
# that a driver which waits for its cluster delays none of the host's daemons.
drivers_lane() {
	check_fence "$@"
	lane=-drivers
	# One left by a cluster that has given the host up means nothing.
	if [ -e "$root/fence$lane" ] && read -r owner _ <"$root/fence$lane" && [ "$owner" != "$1" ]; then rm -f "$root/fence$lane"; fi
}

# take_lock FILE DESCRIPTOR SECONDS locks the open file until this shell ends.
take_lock() {
	if command -v flock >/dev/null; then
		flock -n "$2" || { [ "$3" != 0 ] && timeout "$3" flock "$2"; }
		return
	fi
	# Without flock, a process puts down a claim, and then looks for others. Of two, the later sees the earlier.
	read -r lock_boot </proc/sys/kernel/random/boot_id && name_process self || return
	lock_claim=$1:$lock_name lock_tries=$(($3 * 20))
	until true >"$lock_claim" && is_sole_claim "$1"; do
		rm -f "$lock_claim"
		[ $((lock_tries -= 1)) -gt 0 ] || return 1
		sleep "0.0$(($$ % 5 + 3))"
	done
}

# is_sole_claim FILE deletes the claims of processes that have ended. No later one can have the same name.
is_sole_claim() {
	for lock_other in "$1":*; do
		[ "$lock_other" != "$lock_claim" ] || continue
		if name_process "${lock_other##*.}" && [ "$lock_other" = "$1:$lock_name" ]; then return 1; fi
		rm -f "$lock_other"
	done
}

# name_process PID sets lock_name to its boot, start time and pid, if it runs.
name_process() {
	{ read -r lock_name <"/proc/$1/stat"; } 2>/dev/null || return
	# shellcheck disable=SC2086 # the fields after the name are meant to split
	set -- "${lock_name%% *}" ${lock_name##*) }
	lock_name=$lock_boot.${21}.$1
	[ "$2" != Z ]
}

# raise_fence CLUSTER GENERATION TERM SEQ takes the host's lock, on descriptor 9,
# and ends the script unless its fence is above every one before it.
raise_fence() {
	[ -d "$root/daemons" ] || mkdir -p "$root/daemons" || exit 1
	# Anyone who could open the lock could hold it.
	umask 077
	[ -d "$root/run" ] || mkdir "$root/run" || exit 1
	exec 9>>"$root/lock$lane"
	umask 022
	take_lock "$root/lock$lane" 9 60 || die "an earlier command still holds $root/lock$lane"
	check_owner "$1"
	if [ "$2" -ne "$fence_generation" ]; then
		[ "$2" -gt "$fence_generation" ]
	elif [ "$3" -ne "$fence_term" ]; then
		[ "$3" -gt "$fence_term" ]
	else
		[ "$4" -gt "$fence_seq" ]
	fi || die "fenced: a later command ($fence_generation.$fence_term.$fence_seq) came before this one ($2.$3.$4)"
	if [ "$2 $3" = "$fence_generation $fence_term" ]; then
		# Only the last number changes, within one sector and to no fewer digits. Those who read without the lock ignore it.
		echo "$*" 1<>"$root/fence$lane" && sync "$root/fence$lane"
	else
		echo "$*" >"$root/fence$lane.new" && sync "$root/fence$lane.new" && mv -f "$root/fence$lane.new" "$root/fence$lane"
	fi || die "cannot write $root/fence$lane"
}

# show_machine prints what two names share if they lead to one folder of one running system. Clones
# have the same machine id and host keys, and containers the same boot id.
show_machine() {
	boot='' node='' init=''
	{
		read -r boot </proc/sys/kernel/random/boot_id
		read -r node </proc/sys/kernel/hostname
		read -r init </proc/1/stat
	} 2>/dev/null
	# shellcheck disable=SC2086 # the fields after the name are meant to split
	set -- ${init##*) }
	[ -z "$boot" ] || printf 'machine\t%s\n' "$boot $node ${20:-} $root"
}
