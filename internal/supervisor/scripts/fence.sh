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

# raise_fence CLUSTER GENERATION TERM SEQ takes the host's lock, on descriptor 9,
# and ends the script unless its fence is above every one before it.
raise_fence() {
	[ -d "$root/daemons" ] || mkdir -p "$root/daemons" || exit 1
	# Anyone who could open the lock could hold it.
	umask 077
	[ -d "$root/run" ] || mkdir "$root/run" || exit 1
	exec 9>>"$root/lock$lane"
	umask 022
	flock -n 9 || timeout 60 flock 9 || die "an earlier command still holds $root/lock$lane"
	check_owner "$1"
	if [ "$2" -ne "$fence_generation" ]; then
		[ "$2" -gt "$fence_generation" ]
	elif [ "$3" -ne "$fence_term" ]; then
		[ "$3" -gt "$fence_term" ]
	else
		[ "$4" -gt "$fence_seq" ]
	fi || die "fenced: a later command ($fence_generation.$fence_term.$fence_seq) came before this one ($2.$3.$4)"
	{ echo "$*" >"$root/fence$lane.new" && sync "$root/fence$lane.new" && mv -f "$root/fence$lane.new" "$root/fence$lane"; } ||
		die "cannot write $root/fence$lane"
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
