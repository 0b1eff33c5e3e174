# shellcheck shell=sh
# Runs an operation's command once, and notes how it has ended. The argument is the command's folder.
folder=$1
cd "$folder" || exit

# Of any number of these shells, only the one that makes the link goes on. The link is on the disk before the command starts.
cat /proc/sys/kernel/random/boot_id >"boot.$$" && cat "/proc/$$/stat" >"claim.$$" && ln "claim.$$" started || exit
sync "boot.$$" started . .. ../.. || sync

# needrestart would restart daemons past the gate, and nobody is there to answer a question.
export HOME="${HOME:-/root}" NEEDRESTART_SUSPEND=1 DEBIAN_FRONTEND=noninteractive
(
	cd || cd / || exit
	if [ "$(head -c 2 "$folder/command")" = '#!' ]; then exec "$folder/command"; fi
	exec /bin/sh "$folder/command"
) </dev/null >output 2>&1
echo "$?" >status.new
sync output status.new || sync
mv status.new status && { sync . || sync; }
