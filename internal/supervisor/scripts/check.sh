# shellcheck shell=sh
# shellcheck disable=SC2154 # root and units come from fence.sh

# check_host CLUSTER says what keeps orchd from using this host, and changes nothing.
check_host() {
	for tool in flock timeout sync mkdir mv rm ln chmod chown stat sed; do
		command -v "$tool" >/dev/null || die "it has no $tool command: install coreutils, util-linux and sed"
	done
	systemctl show -p Version >/dev/null 2>&1 || die "systemd is not running"
	for folder in "$units" "$root"; do
		while [ ! -e "$folder" ]; do folder=${folder%/*}; folder=${folder:-/}; done
		[ -w "$folder" ] || die "$folder is not writable"
	done
	check_owner "$1"
}
