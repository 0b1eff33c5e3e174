#!/bin/sh
# An upgrade runs this too. A removal is "remove" to dpkg, and 0 to rpm.
set -e
case $1 in
remove | 0)
	systemctl disable orchd.service
	if [ -d /run/systemd/system ]; then systemctl stop orchd.service; fi
	;;
esac
