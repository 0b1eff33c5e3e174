# shellcheck shell=sh

# ceph_batch SECONDS COMMAND... gives the commands to one ceph process, since each start
# costs a Python interpreter and a login. It exits 0 even if some of them fail.
ceph_batch() {
	seconds=$1
	shift
	command -v ceph >/dev/null || { echo "the ceph command is not installed" >&2 && exit 1; }
	printf '%s\n' "$@" | timeout "$seconds" ceph --connect-timeout 5 --format json
}

# tool SECONDS PROGRAM ARG... runs one of Ceph's other commands.
tool() {
	command -v "$2" >/dev/null || { echo "the $2 command is not installed" >&2 && exit 127; }
	timeout "$@"
}

# mon_sessions SECONDS MONITOR... prints each one's clients.
mon_sessions() {
	seconds=$1
	shift
	for monitor; do tool "$seconds" ceph --connect-timeout 5 --format json tell "mon.$monitor" sessions || exit; done
}

# print_marked MARK FILE prints each line after the mark, or nothing if there is no such file.
print_marked() {
	[ -r "$2" ] || return 0
	while IFS= read -r line || [ -n "$line" ]; do printf '%s%s\n' "$1" "$line"; done <"$2"
}

# fail MESSAGE... ends the script. later does too, with the status for what may pass by itself.
fail() { printf '%s\n' "$*" >&2 && exit 1; }
later() { printf '%s\n' "$*" >&2 && exit 75; }

# log_in CONF KEYRING has Ceph's commands use these texts, until the script ends. It sets private to a folder for more such files.
log_in() {
	private=$(mktemp -d /run/orchd-ceph.XXXXXX) || exit
	trap 'rm -rf "$private"' EXIT
	printf '%s' "$2" >"$private/keyring" || exit
	printf '%s[client]\n\tkeyring = %s/keyring\n' "$1" "$private" >"$private/ceph.conf" || exit
	export CEPH_CONF="$private/ceph.conf"
}

# with_input TEXT COMMAND... gives the command the text as its standard input.
with_input() {
	text=$1
	shift
	printf '%s' "$text" | "$@"
}
