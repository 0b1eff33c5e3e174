# shellcheck shell=sh
# shellcheck disable=SC2154 # variables come from fence.sh and daemon.sh
# Runs daemons as detached process groups, through keeper.sh. A process is known
# by boot, pid and start time, so a pid that is used again is never signalled.

is_foreign() { false; }
is_known() { [ -f "$run:started" ]; }
# RUN:parked marks a daemon that is stopped for maintenance. Hosts already have such files, so the name stays.
is_enabled() { is_known && [ ! -e "$run:parked" ]; }
enable_daemon() { [ ! -e "$run:parked" ] || rm -f "$run:parked"; }
disable_daemon() { [ -n "$failed" ] || : >"$run:parked"; }
forget_daemon() { try_tool "delete its files" rm -rf -- "$run:started" "$@"; }
sync_removals() { sync "$1"; }
# There is no back-off to hold, since only orchd starts a dead process again.
hold_back_off() { :; }

# parse_stat FILE reads a line of /proc/PID/stat.
parse_stat() {
	{ read -r line <"$1"; } 2>/dev/null || return 1
	stat_pid=${line%% *}
	# shellcheck disable=SC2086 # the fields after the name are meant to split
	set -- ${line##*) }
	[ $# -ge 20 ] && stat_state=$1 stat_start=${20}
}

# still_runs PID START_TIME fails for a zombie, and for a later process that has the same pid.
still_runs() {
	parse_stat "/proc/$1/stat" && [ "$stat_start" = "$2" ] && [ "$stat_state" != Z ]
}

# is_alive sets pid, starts, signal and patience from the selected daemon's last start in this boot.
is_alive() {
	pid='' starts=0
	read -r boot </proc/sys/kernel/random/boot_id
	is_known && read -r then_boot starts signal patience <"$run:started" || return 1
	[ "$then_boot" = "$boot" ] || { starts=0 && return 1; }
	parse_stat "$run:pid" || return 1
	pid=$stat_pid
	still_runs "$pid" "$stat_start"
}

main_pid() {
	if is_alive; then echo "$pid"; fi
}

# group_lives does not count zombies, which nothing may be there to reap.
group_lives() {
	kill -0 "-$pid" 2>/dev/null || return 1
	# Reading every process is the last resort.
	if parse_stat "/proc/$pid/stat" && [ "$stat_state" != Z ]; then return 0; fi
	sleep 0.01
	kill -0 "-$pid" 2>/dev/null && grep -qs ") [^Z] [0-9]* $pid " /proc/[0-9]*/stat
}

# clock sets now, in hundredths of a second.
clock() {
	read -r now _ </proc/uptime
	now=${now%.*}${now#*.}
}

# is_stopping follows is_alive. It kills what has outlasted its stop timeout.
is_stopping() {
	[ -n "$pid" ] && { read -r due <"$run:stopping"; } 2>/dev/null || return 1
	group_lives || { : >"$run:stopping" && return 1; }
	clock
	[ "$now" -lt "$due" ] || kill -KILL "-$pid" 2>/dev/null
	return 0
}

# start_daemons NAME... leaves alone those that run.
start_daemons() {
	for each; do
		select_daemon "$each"
		if ! is_alive && read_manifest; then try "start the process" launch; fi
	done
}

launch() {
	select_user "$manifest_user"
	[ ! -e "$run:stopping" ] || starts=0
	# shellcheck disable=SC2086 # open files, stop signal and timeout
	set -- $manifest_limits
	{ [ ! -e "$run:pid" ] && [ ! -e "$run:exit" ] && [ ! -e "$run:stopping" ] || rm -f "$run:pid" "$run:exit" "$run:stopping"; } &&
		echo "$boot $((starts + 1)) $2 $3" >"$run:started" || return
	# From here on, the output is the new process's, and it has the environment as the files have it.
	[ ! -e "$run:log" ] || stat -c '%i %s' "$run:log" >"$run:log-start"
	[ ! -e "$dir/.orchd/env.started" ] || rm -f "$dir/.orchd/env.started"
	# shellcheck disable=SC2086 # switch is meant to split
	{ cleanly setsid sh "$dir/.orchd/keeper" "$run" "$dir" "$1" $switch sh "$dir/.orchd/run"; } </dev/null >/dev/null 2>&1
	[ -s "$run:pid" ] || die "it did not come up"
}

# stop_daemons NAME... notes in RUN:stopping when each is to be killed. Once a
# group has ended that is emptied, so that its number is never used again.
stop_daemons() {
	clock
	until=$((now + stop_wait * 100))
	for each; do
		select_daemon "$each"
		if is_alive && [ ! -s "$run:stopping" ]; then
			echo $((now + patience * 100)) >"$run:stopping"
			kill "-$signal" "-$pid" && kill -CONT "-$pid"
		elif is_known; then
			: >>"$run:stopping"
		fi 2>/dev/null
	done
	for each; do
		select_daemon "$each"
		is_alive
		while is_stopping; do
			[ "$now" -lt "$until" ] || { put_off && break; }
			sleep 0.02
		done
	done
	await_keepers "$@"
}

# await_keepers NAME... lets the keepers of stopped daemons reap them and write the rest of their logs.
# A detached child that holds a log open keeps its keeper alive, so the wait ends after 3 seconds.
await_keepers() {
	clock
	until=$((now + 300))
	for each; do
		select_daemon "$each"
		while [ -z "$failed" ] && [ "$now" -lt "$until" ] && keeper_lives; do
			sleep 0.02
			clock
		done
	done
}

keeper_lives() {
	parse_stat "$run:keeper" && still_runs "$stat_pid" "$stat_start"
}

# show_daemons NAME...
show_daemons() {
	for each; do
		select_daemon "$each"
		alive=yes
		is_alive || alive=''
		if is_stopping; then
			show_state changing "$pid" $((starts - 1)) ''
		elif [ -n "$alive" ]; then
			show_state running "$pid" $((starts - 1)) ''
		elif [ "$starts" = 0 ] || [ -e "$run:stopping" ]; then
			show_state stopped 0 0 ''
		else
			status='' ended=''
			{ read -r status <"$run:exit"; } 2>/dev/null && ended="exited with status $status"
			[ "${status:-0}" -le 128 ] || ended="was killed by signal $((status - 128))"
			show_state dead 0 "$starts" "$ended"
		fi
	done
}

# print_last_run LINES prints the end of what the latest process wrote.
print_last_run() {
	inode='' offset=0
	{ read -r inode offset <"$run:log-start"; } 2>/dev/null
	case $inode in
	'') tail -q -n "$1" "$run:log.1" "$run:log" ;;
	"$(stat -c %i "$run:log")") tail -c "+$((offset + 1))" "$run:log" ;;
	"$(stat -c %i "$run:log.1")") tail -c "+$((offset + 1))" "$run:log.1" && cat "$run:log" ;;
	*) tail -q -n "$1" "$run:log.1" "$run:log" ;;
	esac 2>/dev/null | tail -n "$1" | end_line
}

# read_log LINES [CURSOR] prints lines, and then the cursor from which to go on: an inode and an offset.
read_log() {
	file=$run:log inode=0 offset=0
	if [ -n "$2" ] && [ "$(stat -c %i "$run:log.1" 2>/dev/null)" = "${2%:*}" ] && [ "$(stat -c %s "$run:log.1")" -gt "${2#*:}" ]; then
		file=$run:log.1
	fi
	found=$(stat -c %i:%s "$file" 2>/dev/null) || return 0
	inode=${found%:*} size=${found#*:}
	if [ -z "$2" ]; then
		{ cat "$run:log.1" 2>/dev/null; head -c "$size" "$file"; } | tail -n "$1" | tail -c 4194304 | end_line
	else
		[ "$inode" != "${2%:*}" ] || offset=${2#*:}
		# A line that is still being written waits for the next call.
		[ "$file" != "$run:log" ] || size=$((size + 1 - $({ print_range; echo; } | tail -n 1 | wc -c)))
		print_range | end_line
	fi
	printf '%s\n' "-- cursor: $inode:$size"
}

print_range() {
	head -c "$size" "$file" | tail -c "+$((offset + 1))"
}

# end_line copies its input, and ends the last line if nothing has.
end_line() {
	grep -a '' || :
}
