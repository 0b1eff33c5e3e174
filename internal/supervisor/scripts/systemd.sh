# shellcheck shell=sh
# shellcheck disable=SC2154 # variables come from fence.sh and folder.sh
# Runs daemons as systemd units. "systemctl enable" and "disable" each cost a
# daemon-reload, so the link that they would make is made by hand.

select_unit() {
	unit=$units/orchd-$name.service
	link=$units/multi-user.target.wants/orchd-$name.service
}

name_is_taken() {
	select_unit
	[ -e "$unit" ] || [ -L "$unit" ]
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
	systemctl $command -- "$@"
}

stamps=''

# enable_daemon STAMP. The stamp is in the unit's text and changes with it.
enable_daemon() {
	select_unit
	[ -d "${link%/*}" ] || try "enable the unit" mkdir -p "${link%/*}"
	try "enable the unit" ln -sfn "$unit" "$link" &&
		try "enable the unit" sync "$units" "${link%/*}" &&
		stamps="$stamps $1"
}

# start_daemons NAME... reloads only if systemd still holds another text for one
# of the units, which it does for a name that was enabled at the last reload.
start_daemons() {
	loaded=$(on_units "show -p Environment" "$@")
	for stamp in $stamps; do
		case $loaded in
		*"$stamp"*) ;;
		*)
			systemctl daemon-reload
			break
			;;
		esac
	done
	on_units start "$@" 2>/dev/null && return
	for each; do
		select_daemon "$each"
		systemctl is-active -q "orchd-$name.service" || try "start the unit" systemctl start "orchd-$name.service"
	done
}

# stop_daemons NAME...
stop_daemons() {
	all_stopped=yes
	on_units stop "$@" 2>/dev/null || all_stopped=''
	on_units reset-failed "$@" 2>/dev/null
}

# forget_daemon deletes the unit of the selected daemon, once it is sure to have stopped.
forget_daemon() {
	select_unit
	if [ -z "$all_stopped" ]; then
		state=$(systemctl show -p ActiveState --value "orchd-$name.service" 2>&1)
		case $state in
		inactive | failed) ;;
		*) fail "stop the unit" "it is $state" ;;
		esac
	fi
	try "delete the unit" rm -f -- "$link" "$unit" "$unit.orchd-new" && sync "$units"
}

# show_daemons NAME... prints each unit's properties, and the end of its journal if it is down or asked for.
show_daemons() {
	shown=$(on_units "show -p Id,ActiveState,SubState,MainPID,NRestarts,Job,ExecMainCode,ExecMainStatus" "$@") ||
		die "systemd does not answer"
	printf '%s\n\n' "$shown" | read_properties
}

read_properties() {
	while IFS='=' read -r key value; do
		case $key in
		Id) value=${value#orchd-} && select_daemon "${value%.service}" ;;
		ActiveState) active=$value ;;
		SubState) sub=$value ;;
		MainPID) pid=$value ;;
		NRestarts) restarts=$value ;;
		Job) job=$value ;;
		ExecMainCode) code=$value ;;
		ExecMainStatus) status=$value ;;
		'') show_daemon ;;
		esac
	done
}

show_daemon() {
	case $active:$sub:$job in
	active:*) state=running ;;
	*:auto-restart*) state=crashed ;;
	inactive:*: | failed:*:) state=stopped ;;
	*) state=changing ;;
	esac
	case $code in
	1) ended="exited with status $status" ;;
	2 | 3) ended="was killed by signal $status" ;;
	*) ended='' ;;
	esac
	printf 'state\t%s\t%s\t%s\t%s\t%s\n' "$name" "$state" "$pid" "$restarts" "$ended"
	case $state$want_logs in
	crashed* | *" $name "*) print_log 10 </dev/null | sed "s/^/log	$name	/" ;;
	esac
}

# print_log LINES prints what the selected daemon wrote since its folder was made.
print_log() {
	journalctl -q --no-pager -o cat -n "$1" --since "@$(stat -c %Y "$dir/.orchd")" "_SYSTEMD_UNIT=orchd-$name.service"
}
