# shellcheck shell=sh
# shellcheck disable=SC2034,SC2154 # the scripts share their variables
# Work on one daemon starts with select_daemon. After a step fails, that daemon's
# other steps are skipped and the rest of the batch goes on.

failures=' '
# A daemon that is new to the host is put together in a folder apart, and moved into place whole.
unborn=' '
# A stop is waited for this many seconds. One that takes longer goes on, and must not hold up the host.
stop_wait=3

# select_daemon NAME
select_daemon() {
	name=$1 dir=$root/daemons/$1 run=$root/run/$1 failed='' apart=''
	case $unborn in *" $1 "*) dir=$root/new/$1 apart=yes ;; esac
	case $failures in *" $1 "*) failed=yes ;; esac
}

# fail STEP MESSAGE
fail() {
	failed=yes failures="$failures$name "
	printf 'fail\t%s\t%s\t%s\n' "$name" "$1" "$(printf '%s' "$2" | tr '\n\t' '  ')"
	return 1
}

# put_off skips the selected daemon's other steps, with no failure.
put_off() {
	failed=yes failures="$failures$name "
	printf 'put-off\t%s\n' "$name"
}

# try STEP COMMAND...
try() {
	[ -z "$failed" ] || return 1
	step=$1
	shift
	output=$("$@" 2>&1) || fail "$step" "$output"
}

# try_tool STEP PROGRAM... is try for a program that may be repeated. Catching its words takes a fork where the shell
# can otherwise vfork, so that is left to a second run. The step has failed however that one ends.
try_tool() {
	[ -z "$failed" ] || return 1
	step=$1
	shift
	"$@" >/dev/null 2>&1 || fail "$step" "$("$@" 2>&1 && echo "$1 failed at first")"
}

# read_manifest succeeds if the selected daemon has one.
read_manifest() {
	manifest_cluster='' manifest_id='' manifest_state='' manifest_user='' manifest_check='' manifest_limits=''
	[ -f "$dir/.orchd/manifest" ] || return 1
	while IFS='=' read -r key value; do
		case $key in
		cluster) manifest_cluster=$value ;;
		id) manifest_id=$value ;;
		user) manifest_user=$value ;;
		check) manifest_check=$value ;;
		limits) manifest_limits=$value ;;
		*) manifest_state="$manifest_state	$key=$value" ;;
		esac
	done <"$dir/.orchd/manifest"
}

# select_user [NAME] sets switch to the words that run a command as that user.
select_user() {
	user=${1:-${USER:-}} home=${HOME:-/} switch=''
	[ -n "$1" ] && [ "$1" != "$(id -un)" ] || return 0
	if [ -n "$busybox" ] && ! setpriv --help 2>&1 | grep -q reuid; then
		home=$(awk -F: -v user="$1" '$1 == user { print $6 }' /etc/passwd)
		switch="busybox start-stop-daemon -S -p /dev/null -c $1 -x env --"
		return
	fi
	home=$(getent passwd "$1" | cut -d: -f6)
	switch="setpriv --reuid=$(id -u "$1") --regid=$(id -g "$1") --init-groups"
}

# cleanly COMMAND... gives it none of the login's environment but the selected user's basics.
cleanly() {
	env -i PATH="$PATH" HOME="$home" USER="$user" LOGNAME="$user" LANG=C.UTF-8 "$@"
}
