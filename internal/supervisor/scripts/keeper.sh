#!/bin/sh
# The two shells of a daemon under the process supervisor. RUN starts the names of its files in orchd's folder.
#   keeper.sh run RUN COMMAND...   runs the daemon once, and ends what it leaves behind
#   keeper.sh log RUN              copies standard input to a bounded RUN:log
role=$1 run=$2
shift 2

# run_daemon is in a shell that inherits every orphan below it, so no process of the daemon gets away.
run_daemon() {
	# This line comes once the shell is on record.
	read -r _ || exit
	"$@" &
	pid=$!
	# Only the command needs these.
	exec 3>&- 4<&-
	if [ -f "$run:limit" ]; then end_at_limit & fi
	wait "$pid"
	status=$?
	# Whoever stops a daemon gives its children time to end.
	if [ ! -e "$run:stopping" ]; then
		kill -KILL "-$pid"
		echo "$status" >"$run:exit"
	fi
	while list_children; do
		# shellcheck disable=SC2086 # the pids are meant to split
		[ -e "$run:stopping" ] || kill -KILL $children
		sleep 0.05
	done
}

# end_at_limit holds a job to its timeout. It is killed with whatever else the job leaves behind.
end_at_limit() {
	read -r seconds signal grace <"$run:limit"
	sleep "$seconds" || exit
	: >"$run:timed-out"
	kill "-$signal" "-$pid"
	sleep "$grace" && kill -KILL "-$pid"
}

list_children() {
	children=''
	read -r children <"/proc/$$/task/$$/children"
	[ -n "$children" ]
}

log_size() { stat -c %s "$run:log" 2>/dev/null || echo 0; }

# keep_log copies at most 2 MiB a round. It reads on when the disk is full, so that the daemon never blocks.
keep_log() {
	export LC_ALL=C
	# The dd of uutils cuts the log off where it has stopped, so it has to start at the end. With notrunc, it holds output back.
	while copied=$(dd bs=16384 count=128 oflag=seek_bytes seek="$(log_size)" 2>&1 >>"$run:log") ||
		copied=$(dd bs=16384 count=128 2>&1 >/dev/null); do
		[ "$(log_size)" -lt 4194304 ] || mv -f "$run:log" "$run:log.1"
		# Something that was handed the daemon's output can keep this loop going after the daemon has been removed.
		[ -e "$run:started" ] || rm -f "$run:log"
		case $copied in "0+0 "*) return ;; esac
	done
}

case $role in
run) run_daemon "$@" ;;
log) keep_log ;;
esac
