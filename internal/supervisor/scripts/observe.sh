# shellcheck shell=sh
# shellcheck disable=SC2154 # variables come from fence.sh and daemon.sh

# observe CLUSTER [NAME]... reports the cluster's daemons, with the logs of those named.
observe() {
	cluster=$1
	shift
	want_logs=" $* " to_check=''
	set --
	for folder in "$root"/daemons/*; do
		select_daemon "${folder##*/}"
		if read_manifest && [ "$manifest_cluster" = "$cluster" ]; then
			enabled=''
			if is_enabled; then enabled=yes; fi
			printf 'daemon\t%s\t%s\t%s%s\n' "$name" "$manifest_id" "$enabled" "$manifest_state"
			if { read -r _ _ inputs <"$dir/.orchd/env.started"; } 2>/dev/null; then printf 'started\t%s\t%s\n' "$name" "$inputs"; fi
			set -- "$@" "$name"
			[ -z "$manifest_check" ] || [ -z "$enabled" ] || to_check="$to_check $name"
		fi
	done
	for file in "$root"/artifacts/*; do
		[ ! -f "$file" ] || printf 'artifact\t%s\n' "${file##*/}"
	done
	[ $# -gt 0 ] || return 0
	show_daemons "$@"
	find_drift "$@"
	for each in $to_check; do
		select_daemon "$each"
		if read_manifest; then run_check & fi
	done
	wait
}

# show_state STATE PID DEATHS ENDED reports the selected daemon, with its log if it is down or asked for.
show_state() {
	printf 'state\t%s\t%s\t%s\t%s\t%s\n' "$name" "$1" "$2" "$3" "$4"
	case $1$want_logs in
	crashed* | dead* | *" $name "*) print_last_run 10 </dev/null | cut -b -8000 | sed "s/^/log	$name	/" ;;
	esac
}

# find_drift NAME... hashes the small files of all the daemons at once, and compares the modes of
# those that only their owner may read. An artifact is known by its age. What this script has just written is left out.
find_drift() {
	sums=''
	for each; do
		shift
		case ${newborn:-} in *" $each "*) continue ;; esac
		select_daemon "$each"
		[ -f "$dir/.orchd/sums" ] || continue
		# shellcheck disable=SC2094 # it is only read
		while IFS= read -r line; do
			file=${line#*  }
			# shellcheck disable=SC3013 # every shell has -nt
			case $line in
			artifact*) [ -f "$file" ] && [ ! "$file" -nt "$dir/.orchd/sums" ] || printf 'drift\t%s\n' "$file" ;;
			mode*) set -- "$@" "$file" ;;
			*) sums="$sums$line
" ;;
			esac
		done <"$dir/.orchd/sums"
	done
	[ -z "$sums" ] || compare_sums
	[ $# -eq 0 ] || stat -c 'mode	%a	%n' -- "$@"
} 2>/dev/null

# compare_sums takes a pipe, and so another process, only if the shell needs a file for a here-document and has no room.
compare_sums() {
	compared=''
	{ sha256sum -c; compared=yes; } <<END
${sums%?}
END
	[ -n "$compared" ] || printf %s "$sums" | sha256sum -c
}

# run_check prints the health command's status and last line, or no status if it timed out.
run_check() {
	select_user "$manifest_user"
	cd "$dir" || return
	# shellcheck disable=SC2016,SC2086 # for the inner shell; switch is meant to split
	output=$(cleanly ${timer:+sh -c "$timer"} timeout -s KILL "$manifest_check" sh -c '{ "$@"; printf "\t%s" $?; } 2>&1 | tail -c 3000' - $switch sh .orchd/check 2>/dev/null)
	printf 'check\t%s\t%s\t%s\n' "$name" "${output##*	}" "$(printf '%s' "${output%	*}" | tail -n 1)"
} 2>/dev/null

# find_programs NAME...
find_programs() {
	for program; do
		command -v "$program" >/dev/null || printf 'lacks\t%s\n' "$program"
	done
}
