#!/bin/sh
# keeper.sh RUN DIR OPEN_FILES COMMAND... runs a daemon once, in a session of its own.
# It keeps RUN:pid, RUN:keeper, RUN:exit and a bounded RUN:log. Nothing is started with "&",
# which would have the daemon ignore INT and QUIT. Instead this shell, which only waits
# for its pipeline, is killed once both ends of it are noted, and so its caller goes on.
run=$1 dir=$2 open_files=$3
shift 3

# become turns a shell into the daemon. The empty line that it prints first tells release_caller that RUN:pid is written.
# shellcheck disable=SC2016 # for the inner shell
become='read -r stat </proc/$$/stat
printf "%s\n" "$stat" >"$1:pid" || exit
echo $$
exec >&2
echo
cd "$2" && { [ "$3" = 0 ] || ulimit -n "$3"; } && shift 3 && exec "$@"'

run_daemon() {
	# What this shell says of a signal, such as "Terminated", is not the daemon's output.
	{ pid=$(exec setsid sh -c "$become" orchd "$run" "$dir" "$open_files" "$@" 2>&3 3>&-); } 3>&2 2>/dev/null
	status=$?
	[ -n "$pid" ] || return
	# Whoever stops a daemon gives its children time to end.
	[ -e "$run:stopping" ] || kill -KILL "-$pid" 2>/dev/null
	[ -e "$run:stopping" ] || [ ! -e "$run:pid" ] || echo "$status" >"$run:exit"
}

# release_caller waits for the line that follows the writing of RUN:pid, and notes its own process in RUN:keeper.
release_caller() {
	read -r _
	read -r stat </proc/self/stat
	printf '%s\n' "$stat" >"$run:keeper"
	kill -KILL $$
}

# keep_log copies at most 2 MiB a round. It reads on when the disk is full, so that the daemon never blocks.
keep_log() {
	export LC_ALL=C
	while copied=$(dd bs=16384 count=128 2>&1 >>"$run:log") || copied=$(dd bs=16384 count=128 2>&1 >/dev/null); do
		[ "$(stat -c %s "$run:log")" -lt 4194304 ] || mv -f "$run:log" "$run:log.1"
		# A detached child can keep this loop going after the daemon has been removed.
		[ -e "$run:started" ] || rm -f "$run:log"
		case $copied in "0+0 "*) return ;; esac
	done
}

run_daemon "$@" 2>&1 | { release_caller; keep_log; }
