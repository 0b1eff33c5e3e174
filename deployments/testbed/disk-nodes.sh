#!/bin/sh
# Makes the nodes of this container's disks: the loop devices whose files have $TESTBED_DISKS in their path.
# The kernel is asked each time, since a number that was once this container's may since have gone to another file.
set -eu
for device in /sys/block/loop*; do
	file=$(cat "$device/loop/backing_file" 2>/dev/null) || continue
	case $file in
	*"${TESTBED_DISKS:?}"[0-9].img | *"$TESTBED_DISKS"[0-9]".img (deleted)") ;;
	*) continue ;;
	esac
	node=/dev/${device##*/}
	[ ! -b "$node" ] || continue
	IFS=: read -r major minor <"$device/dev"
	mknod -m 0660 "$node" b "$major" "$minor"
	chgrp disk "$node"
done
