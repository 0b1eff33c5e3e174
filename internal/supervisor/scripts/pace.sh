#!/bin/sh
# pace.sh FILE runs before each start under systemd, which before version 254
# has no back-off. It pauses, longer each time, if the last start was recent.
read -r now _ </proc/uptime
now=${now%.*} last='' pause=0
[ ! -f "$1" ] || read -r last pause <"$1"
if [ -n "$last" ] && [ "$now" -ge "$last" ] && [ $((now - last)) -lt 30 ]; then
	pause=$((pause > 29 ? 59 : pause * 2 + 1))
else
	pause=0
fi
echo "$((now + pause)) $pause" >"$1"
[ "$pause" = 0 ] || sleep "$pause"
# From here on, the output is the new process's, and it has the environment as the files have it.
echo >"$1-ended"
[ ! -e "${0%/*}/env.started" ] || rm -f "${0%/*}/env.started"
