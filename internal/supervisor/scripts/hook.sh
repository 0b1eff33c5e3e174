# shellcheck shell=sh
# shellcheck disable=SC2154 # variables come from fence.sh and daemon.sh

# run_hook SECONDS TEXT runs shell text in the selected daemon's folder, as its user,
# and prints the end of its output. A hook that an earlier leader started there ends first.
run_hook() {
	{ read_manifest && cd "$dir"; } || die "$name is not on this host"
	umask 077
	exec 8>>"$run:hook-lock"
	take_lock "$run:hook-lock" 8 "$1" || die "an earlier hook is still running"
	# A file, unlike a pipe, does not wait for what the hook leaves running.
	: >"$run:hook" || exit
	umask 022
	select_user "$manifest_user"
	# shellcheck disable=SC2016,SC2086 # for the inner shell; switch is meant to split
	printf '{\n%s} </dev/null\n' "$2" |
		cleanly sh -c 'echo $$ >"$0" && exec "$@"' "$run:hook-pid" ${timer:+sh -c "$timer"} timeout -k 5 "$1" $switch sh -s >"$run:hook" 2>&1 8>&-
	status=$?
	tail -n 10 "$run:hook" | cut -b -8000 >&2
	rm -f "$run:hook" "$run:hook-pid"
	return "$status"
}
