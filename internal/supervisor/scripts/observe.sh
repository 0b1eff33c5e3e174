# shellcheck shell=sh
# shellcheck disable=SC2154 # variables come from fence.sh and daemon.sh

# observe CLUSTER [NAME]... reports the cluster's daemons, with the logs of those named.
observe() {
	cluster=$1
	shift
	want_logs=" $* "
	set --
	for folder in "$root"/daemons/*; do
		select_daemon "${folder##*/}"
		if read_manifest && [ "$manifest_cluster" = "$cluster" ]; then
			enabled=''
			if is_enabled; then enabled=yes; fi
			printf 'daemon\t%s\t%s\t%s%s\n' "$name" "$manifest_id" "$enabled" "$manifest_state"
			set -- "$@" "$name"
		fi
	done
	for file in "$root"/artifacts/*; do
		[ ! -f "$file" ] || printf 'artifact\t%s\n' "${file##*/}"
	done
	[ $# -gt 0 ] || return 0
	show_daemons "$@"
	find_drift "$@"
	find_loosened "$@"
	for each; do
		select_daemon "$each"
		if read_manifest && [ -n "$manifest_check" ] && is_enabled; then run_check & fi
	done
	wait
}

# show_state STATE PID DEATHS ENDED reports the selected daemon, with its log if it is down or asked for.
show_state() {
	printf 'state\t%s\t%s\t%s\t%s\t%s\n' "$name" "$1" "$2" "$3" "$4"
	case $1$want_logs in
	crashed* | dead* | *" $name "*) print_log 10 </dev/null | cut -b -8000 | sed "s/^/log	$name	/" ;;
	esac
}

# find_drift NAME... hashes the small files of all the daemons at once. An artifact is known by its age.
find_drift() {
	for each; do
		select_daemon "$each"
		[ -f "$dir/.orchd/sums" ] || continue
		# shellcheck disable=SC2094 # it is only read
		while IFS= read -r line; do
			file=${line#*  }
			# shellcheck disable=SC3013 # every shell has -nt
			case $line in
			artifact*) [ -f "$file" ] && [ ! "$file" -nt "$dir/.orchd/sums" ] || printf 'drift\t%s\n' "$file" >&3 ;;
			mode*) ;;
			*) printf '%s\n' "$line" ;;
			esac
		done <"$dir/.orchd/sums"
	done | sha256sum -c 2>/dev/null | sed -n 's/^\\\{0,1\}\(.*\): FAILED.*/drift	\1/p'
} 3>&1

# find_loosened NAME... compares the modes of the files that only their owner may read.
find_loosened() {
	for each; do
		shift
		select_daemon "$each"
		[ -f "$dir/.orchd/sums" ] || continue
		while IFS= read -r line; do
			case $line in mode*) set -- "$@" "${line#*  }" ;; esac
		done <"$dir/.orchd/sums"
	done
	[ $# -eq 0 ] || stat -c '%a %n' -- "$@" 2>/dev/null | while IFS= read -r line; do
		case $line in ?00\ *) ;; *) printf 'drift\t%s\n' "${line#* }" ;; esac
	done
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
