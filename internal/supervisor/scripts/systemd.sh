# shellcheck shell=sh
# shellcheck disable=SC2154 # variables come from fence.sh and daemon.sh
# Runs daemons as systemd units. "systemctl enable" and "disable" each cost a
# daemon-reload, so the link that they would make is made by hand.

select_unit() {
	unit=$units/orchd-$name.service
	link=$units/multi-user.target.wants/orchd-$name.service
}

# is_known succeeds if the selected daemon has a unit that orchd wrote.
is_known() {
	select_unit
	[ -f "$unit" ] && read -r line <"$unit" && case $line in "# Written by orchd"*) ;; *) false ;; esac
}

is_foreign() {
	! is_known && { [ -e "$unit" ] || [ -L "$unit" ]; }
}

is_enabled() {
	select_unit
	[ -f "$unit" ] && [ -L "$link" ]
}

# on_units "COMMAND AND FLAGS" NAME... runs systemctl once for all the daemons.
on_units() {
	command=$1
	shift
	for each; do
		shift
		set -- "$@" "orchd-$each.service"
	done
	# shellcheck disable=SC2086 # the command is meant to split
	$patiently systemctl $command -- "$@"
}

stamps='' patiently='' unasked=''

# enable_daemon STAMP. The stamp is in the unit's text and changes with it.
enable_daemon() {
	select_unit
	[ ! -e "$run:pace" ] || rm -f "$run:pace"
	[ -d "${link%/*}" ] || try_tool "enable the unit" mkdir -p "${link%/*}"
	try_tool "enable the unit" ln -sfn "$unit" "$link" && stamps="$stamps $name:$1"
}

# disable_daemon keeps a stopped daemon from starting at boot.
disable_daemon() {
	select_unit
	try_tool "disable the unit" rm -f -- "$link" && sync "${link%/*}"
}

main_pid() {
	systemctl show -p MainPID --value "orchd-$name.service"
}

# hold_back_off freezes pace.sh, if that runs, so that the selected daemon does not start between now and its stop.
# If no stop follows, systemd ends the pause at the unit's start timeout.
hold_back_off() {
	systemctl kill --kill-who=control --signal STOP "orchd-$name.service" 2>/dev/null
}

# start_daemons NAME... reloads only if systemd still holds another text for one of the units, which it
# does for a name that was enabled at the last reload. For new folders it is not asked first: no other text
# of orchd's starts without its stamp file, and show_daemons finds a text that someone else wrote.
start_daemons() {
	unasked=$*
	for each; do
		case $newborn in *" $each "*) ;; *) unasked='' ;; esac
	done
	[ -n "$unasked" ] || reload_if_stale "$(on_units "show -p Environment" "$@")"
	on_units start "$@" 2>/dev/null && return
	if [ -n "$unasked" ] && reload_if_stale "$(on_units "show -p Environment" "$@")"; then on_units restart "$@" 2>/dev/null; fi
	unasked=''
	for each; do
		select_daemon "$each"
		systemctl is-active -q "orchd-$name.service" || try "start the unit" systemctl start "orchd-$name.service"
	done
}

# reload_if_stale PROPERTIES succeeds if a stamp is missing from them.
reload_if_stale() {
	for stamp in $stamps; do
		case $failures in *" ${stamp%:*} "*) continue ;; esac
		case $1 in
		*"${stamp##*:}"*) ;;
		*)
			systemctl daemon-reload
			return 0
			;;
		esac
	done
	return 1
}

# stop_daemons NAME... skips the other steps of those that it is not sure have stopped.
stop_daemons() {
	patiently="timeout $stop_wait"
	on_units stop "$@" 2>/dev/null
	stopped=$? patiently=''
	[ "$stopped" = 0 ] || queue_stops "$@"
	for each; do
		is_collected "$each" || { on_units reset-failed "$@" 2>/dev/null; break; }
	done
}

# queue_stops NAME... asks again with no time limit, since on a busy host the wait can end before systemd has been
# asked. A unit stays active while its stop waits for those that are ordered after it.
queue_stops() {
	on_units "stop --no-block" "$@" 2>/dev/null
	for each; do
		select_daemon "$each"
		state=$(systemctl show -p ActiveState -p Job "orchd-$name.service" 2>&1)
		case $state in
		*Job=[0-9]* | *ActiveState=deactivating*) put_off ;;
		*ActiveState=inactive* | *ActiveState=failed*) ;;
		*ActiveState=*) state=${state#*ActiveState=} && fail "stop the unit" "it is ${state%%[!a-z]*}" ;;
		*) fail "stop the unit" "$state" ;;
		esac
	done
}

# is_collected NAME succeeds for a daemon that is being removed, and whose unit systemd forgets by itself even
# if it has failed. It does unless it has read the unit's link, at a boot or a reload; both touch /run/systemd.
is_collected() {
	case "$to_remove " in *" $1 "*) ;; *) return 1 ;; esac
	# A second stamp file means that the unit has been rewritten, and systemd may hold either text.
	set -- "$root/daemons/$1/.orchd/born" "$root/daemons/$1/.orchd/unit-"*
	# shellcheck disable=SC3013 # every shell has -nt
	[ $# = 2 ] && [ "$1" -nt /run/systemd ] && [ "$2" -nt /run/systemd ]
}

# forget_daemon PATH... deletes the unit, and then the paths.
forget_daemon() {
	select_unit
	try_tool "delete its files" rm -rf -- "$link" "$unit" "$unit.orchd-new" "$@"
}

# sync_removals FOLDER
sync_removals() {
	sync "$units" "$1"
}

# show_daemons NAME... reports each unit's state.
show_daemons() {
	for each; do
		shift
		set -- "$@" "orchd-$each.service"
	done
	properties=Id,ActiveState,SubState,MainPID,NRestarts,Job,ExecMainCode,ExecMainStatus
	shown=$(systemctl show -p "$properties${unasked:+,Environment}" -- "$@") || die "systemd does not answer"
	if [ -n "$unasked" ] && reload_if_stale "$shown"; then
		# shellcheck disable=SC2086 # daemon names have no spaces
		on_units restart $unasked 2>/dev/null
		shown=$(systemctl show -p "$properties" -- "$@") || die "systemd does not answer"
	fi
	IFS='
'
	set -f
	# shellcheck disable=SC2086 # it is split into lines, for which a pipe would take two processes
	set -- $shown
	set +f
	unset IFS
	read_properties "$@"
}

# read_properties KEY=VALUE... takes a key that comes again as the start of the next unit.
read_properties() {
	keys=' '
	for property; do
		key=${property%%=*} value=${property#*=}
		case $keys in *" $key "*) show_daemon; keys=' ' ;; esac
		keys="$keys$key "
		case $key in
		Id) value=${value#orchd-} && select_daemon "${value%.service}" ;;
		ActiveState) active=$value ;;
		SubState) sub=$value ;;
		MainPID) pid=$value ;;
		NRestarts) restarts=$value ;;
		Job) job=$value ;;
		ExecMainCode) code=$value ;;
		ExecMainStatus) status=$value ;;
		esac
	done
	show_daemon
}

show_daemon() {
	case $active:$sub:$job in
	active:*:) state=running ;;
	*:auto-restart:*) state=crashed restarts=$((restarts + 1)) ;;
	*:auto-restart-queued:*) state=crashed ;;
	*:start-pre:*) if [ "$restarts" = 0 ]; then state=changing; else state=crashed; fi ;;
	inactive:*: | failed:*:) state=stopped ;;
	*) state=changing ;;
	esac
	case $code in
	1) ended="exited with status $status" ;;
	2 | 3) ended="was killed by signal $status" ;;
	*) ended='' ;;
	esac
	show_state "$state" "$pid" "$restarts" "$ended"
}

journal() {
	journalctl -q -a --no-pager -o cat "$@" "_SYSTEMD_UNIT=orchd-$name.service"
}

# print_log FILE LINES [FLAG]... prints the end of what the selected daemon wrote since the file
# was. It reads backwards, since with --since, -n would give the first lines.
print_log() {
	since=$(stat -c %.6Y "$1")
	shift
	journal --reverse --since "@$since" -n "$@" | tac
}

# print_last_run LINES prints the end of what the latest process wrote.
print_last_run() {
	if [ -e "$run:pace-ended" ]; then print_log "$run:pace-ended" "$1"; else print_log "$dir/.orchd/born" "$1"; fi
}

# read_log LINES [CURSOR] prints lines, and then the cursor from which to go on.
read_log() {
	if [ -n "$2" ]; then
		journal --show-cursor --after-cursor "$2" -n 1000 | tail -c 4194304
	elif [ -e "$dir/.orchd/born" ]; then
		last=$(journal --show-cursor -n 1 | tail -n 1)
		[ -n "$last" ] || return 0
		# A cursor does not go with --since, but it holds its entry's time.
		time=${last##*;t=}
		time=$((0x${time%%;*}))
		print_log "$dir/.orchd/born" "$1" --until "@$((time / 1000000)).$(printf %06d $((time % 1000000)))" | tail -c 4194304 && printf '%s\n' "$last"
	fi
}
