#!/bin/sh
# probe.sh FOLDER prints what a data folder holds. A new file system comes with lost+found, which is no data.
if [ ! -d "$1" ]; then
	echo missing
elif find "$1/." -mindepth 1 -maxdepth 1 ! -name lost+found | read -r _; then
	echo filled
else
	echo empty
fi
