#!/bin/sh
# ended.sh stop|post runs as a job's unit ends. It notes how in files beside itself, since systemd forgets that at a boot.
folder=${0%/*}
case $1 in
stop)
	# The main process is still there only if something is stopping it.
	[ -z "${MAINPID:-}" ] || : >"$folder/stopped"
	;;
post)
	echo "${SERVICE_RESULT:-} ${EXIT_CODE:-} ${EXIT_STATUS:-}" >"$folder/outcome"
	sync "$folder/outcome" "$folder"
	;;
esac
