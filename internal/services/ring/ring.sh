#!/bin/sh
# A member of a ring, run in its own folder. It writes down the version, key and peers that it has read.
set -eu

load() {
	cat key peers >loading
	echo "version $version" >>loading
	mv loading loaded
}

version=$1
# A shell cannot trap a signal that was ignored at its start, as HUP is under nohup.
trap load USR1
trap exit TERM
load
while :; do
	sleep 600 &
	wait $! || kill $!
done
