# shellcheck shell=sh
# shellcheck disable=SC2154 # root, units and timer come from fence.sh

# check_host CLUSTER SUPERVISOR USER_DIR says what keeps orchd from using this host, and changes nothing.
# An empty supervisor or root is chosen here. It prints both, and what else it finds.
check_host() {
	for tool in timeout sync mkdir mv rm ln cp chmod chown stat sed sha256sum tail find; do
		command -v "$tool" >/dev/null || die "it has no $tool command: install coreutils, findutils and sed, or BusyBox"
	done
	supervisor=$2 root=${root:-$HOME/$3}
	if [ -z "$supervisor" ] && [ -d /run/systemd/system ]; then supervisor=systemd; fi
	if [ "$supervisor" = systemd ]; then
		systemctl show -p Version >/dev/null 2>&1 || die "systemd is not running; enrol it with --supervisor process"
		need_writable "$units"
	else
		command -v setsid >/dev/null || die "it has no setsid command: install util-linux"
		[ -r /proc/self/stat ] || die "/proc is not mounted"
	fi
	need_writable "$root"
	check_owner "$1"
	addresses=$(hostname -I 2>/dev/null || ip -o addr show scope global 2>/dev/null | sed 's/.* inet6* \([^/]*\).*/\1/' | tr '\n' ' ')
	printf '%s\t%s\n' addresses "$addresses" supervisor "${supervisor:-process}" clock "$(date +%s)"
	printf 'free\t%s\n' "$(stat -f -c '%a %S' "$folder")"
	show_machine
	printf 'root\t%s\n' "$root"
}

need_writable() {
	folder=$1
	while [ ! -e "$folder" ]; do folder=${folder%/*}; folder=${folder:-/}; done
	[ -w "$folder" ] || die "$folder is not writable"
}

# ask_site PROGRAM HOST... prints "asked" first, if there is such a program.
ask_site() {
	[ -e "$1" ] || return 0
	echo asked
	${timer:+sh -c "$timer"} timeout -k 1 60 "$@" >&2
}
