#!/bin/sh
# Starts a member of redis.yaml. Its redis.conf says whom it follows, and Sentinel has that rewritten at a failover.
set -eu
conf=$ORCH_DATA_DIR/redis.conf

find_master() {
	for peer in $OTHERS; do
		host=${peer%,*} port=${peer#*,}
		if timeout 5 redis-cli -h "$host" -p "$port" role | grep -qx master; then
			echo "$host $port"
			return
		fi
	done
}

if [ ! -e "$conf" ]; then
	master=$(find_master)
	if [ -z "$master" ] && [ "$BOOTSTRAP" != true ]; then
		echo "no other member is the master, and this one would become a second" >&2
		exit 1
	fi
	(umask 077 && echo "${master:+replicaof $master}" >"$conf.new")
	mv "$conf.new" "$conf"
fi
exec redis-server "$conf" --include "$PWD/settings.conf"
