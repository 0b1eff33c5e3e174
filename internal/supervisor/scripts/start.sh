# shellcheck shell=sh
# Finds the helper on a host, or has it sent, and replaces the shell with it.
# The leader writes only after a line that starts with the marker, so nothing here can read too far.

say() { printf '\n%s %s\n' "$marker" "$*"; }

fail() {
	say fail "$*"
	exit 1
}

# enter FOLDER goes only into one that is this user's own, since others may write above it.
# shellcheck disable=SC3067 # every shell has -O
enter() { [ ! -L "$1" ] && cd "$1" 2>/dev/null && [ -O . ]; }

is_intact() { [ -x "$1" ] && [ "$(sha256sum <"$1")" = "$hash  -" ]; }

# may_run tells by trying, since not every shell's test knows of noexec.
may_run() { true >"$1" && chmod 700 "$1" && "$1"; } 2>/dev/null

# receive FILE fails if there is no room. It reads all that it has asked for even then.
# It asks for a piece at a time, since sshd's work grows with the square of what it has to hold back.
receive() {
	offset=0
	while [ "$offset" -lt "$size" ]; do
		piece=$((size - offset < 262144 ? size - offset : 262144))
		say send "$offset" "$piece"
		head -c "$piece" | { cat >>"$1" || { cat >/dev/null && false; }; } || return
		offset=$((offset + piece))
	done
}

# store FOLDER succeeds once the helper is there, and is the current folder.
store() {
	{ mkdir -p "${1%/*}" && { [ -d "$1" ] || mkdir -m 700 "$1"; }; } 2>/dev/null && enter "$1" || return
	if may_run "./new.$$" && receive "./new.$$"; then
		is_intact "./new.$$" || { rm -f "./new.$$" && fail "the helper was damaged on its way"; }
		mkdir -p "$hash" && mv -f "./new.$$" "$hash/orchd-host" && return
	fi
	rm -f "./new.$$"
	cd / && rmdir "$1" 2>/dev/null
	return 1
}

run_helper() {
	say start
	exec "./$hash/orchd-host" --session
}

# start_helper MARKER DIR [FOLDER] tries the helper's folder in DIR first. The others are for a DIR that is noexec or full.
start_helper() {
	marker=$1 dir=$2
	shift 2
	PATH=$PATH:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
	umask 022
	for tool in uname id sha256sum head cat mkdir chmod mv rm; do
		command -v "$tool" >/dev/null || fail "it has no $tool command: install coreutils or BusyBox"
	done
	case $dir in /*) ;; *) dir=$HOME/$dir ;; esac
	user=$(id -u)
	set -- "$dir/helper" "$@" "/dev/shm/orchd-host-$user" "/tmp/orchd-host-$user"

	say machine "$(uname -sm)"
	read -r hash size || exit
	for folder; do
		if enter "$folder" && is_intact "./$hash/orchd-host"; then run_helper; fi
	done
	for folder; do
		if store "$folder"; then run_helper; fi
	done
	fail "the helper needs $((size / 1048576 + 1)) MiB in a folder where programs may run; make room or allow that in one of: $*"
}
