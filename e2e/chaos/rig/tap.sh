#!/bin/sh
# sshd's ForceCommand. It runs what was asked for, unless the harness has written
#   NAME PLACE CALL
# to $tap/armed. It then catches the next script that makes CALL for a daemon whose name matches
# NAME, and holds it until $tap/release exists: before it runs if PLACE is "-", else at its first line PLACE.
# $tap/held has the server's address and the connection's sshd; $tap/stdout and stderr what the script printed.
tap=/run/chaos

hold() {
	echo "${SSH_CONNECTION%% *} $TAP_SSHD" >"$tap/held.new" && mv "$tap/held.new" "$tap/held"
	until [ -e "$tap/release" ]; do sleep 0.05; done
}

if [ "${1:-}" = hold ]; then
	hold
	exit
fi
if [ "$SSH_ORIGINAL_COMMAND" != '/bin/sh -s' ] || ! { read -r name place call <"$tap/armed"; } 2>/dev/null; then
	eval "exec $SSH_ORIGINAL_COMMAND"
fi

script=$(mktemp /run/chaos-script.XXXXXX)
cat >"$script"
exec <"$script"
# Of two scripts that match, only one can rename the file.
if ! awk -v name="$name" -v call="$call" '/^select_daemon / { chosen = $2 ~ name } chosen && /^[a-z]/ && $1 == call { found = 1 } END { exit !found }' "$script" ||
	! mv "$tap/armed" "$tap/sprung" 2>/dev/null; then
	rm "$script"
	exec /bin/sh -s
fi
rm "$script"

export TAP_SSHD=$PPID
if [ "$place" = - ]; then
	hold
	/bin/sh -s >"$tap/stdout" 2>"$tap/stderr"
	: >"$tap/ended"
	cat "$tap/stdout"
else
	# Once the connection is gone, tee ends at its next write and the script at the one after.
	sed "0,/^$place\$/s||$0 hold; &|" | /bin/sh -s 2>"$tap/stderr" | tee "$tap/stdout"
	: >"$tap/ended"
fi
cat "$tap/stderr" >&2
