#!/bin/sh
# A member of a ring, run in its own folder. It writes down the version, key and peers that it has read.
set -eu

load() {
	cat key peers >loading
	echo "version $version" >>loading
	mv loading loaded
}

version=$1
trap load HUP
trap exit TERM
load
while :; do
	sleep 600 &
	wait $! || kill $!
done
