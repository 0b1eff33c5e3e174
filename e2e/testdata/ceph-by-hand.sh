#!/usr/bin/env bash
# ceph-by-hand.sh C1 C2 C3 C4 C5 C6 builds a Ceph cluster as an administrator would, with Ceph's own tools and units.
# The arguments are the Docker containers of h1 to h6, which stand two in each of racks r1 to r3.
# Each needs systemd, Ceph's packages, one blank /dev/loopN, and an address that outlasts its restarts.
# EXTRA_CONF is appended to every ceph.conf, whose last section is [global].
# It returns when Ceph is healthy, an MDS is active and both gateways answer, and fails after 10 minutes.
#
# The scripts in single quotes are for the containers' shells to expand.
# shellcheck disable=SC2016
set -euo pipefail

limit=600
hosts=(h1 h2 h3 h4 h5 h6)
monitors=(h1 h3 h5)
managers=(h1 h3)
metadata_servers=(h2 h4)
gateways=(h2 h6)
admin=h1
declare -A rack=([h1]=r1 [h2]=r1 [h3]=r2 [h4]=r2 [h5]=r3 [h6]=r3)
declare -A container monitor_address

say() { printf 'ceph-by-hand: %3d s: %s\n' "$SECONDS" "$*" >&2; }

die() {
	say "$*"
	exit 1
}

# on HOST WHAT SCRIPT [ARG...] runs a bash script on a host, within the time that is left, and prints its standard output.
# If the script fails, it dies with WHAT and the script's standard error.
on() {
	local host=$1 what=$2 script=$3 left=$((limit - SECONDS)) errors code=0
	shift 3
	((left > 0)) || die "$host: $what: not begun within $limit s"
	{ errors=$(docker exec "${container[$host]}" timeout "$left" bash -euo pipefail -c "$script" bash "$@" 2>&1 >&3) || code=$?; } 3>&1
	case $code in
	0) ;;
	124) die "$host: $what: not done within $limit s"$'\n'"$(tail -n 20 <<<"$errors")" ;;
	*) die "$host: $what: exit code $code"$'\n'"$(tail -n 20 <<<"$errors")" ;;
	esac
}

# await HOST WHAT PATTERN SCRIPT repeats a script until its output matches. If time runs out, the last output is shown.
# The loop runs on the host, since a docker exec costs more than most checks.
await() {
	on "$1" "waiting for $2" '
		trap "echo \"\$output\" >&2; exit 1" TERM
		output=
		while :; do
			latest=$(bash -c "$2" 2>&1) || true
			output=$latest
			if [[ $output =~ $1 ]]; then exit; fi
			sleep 0.25
		done' "$3" "$4"
}

started=()

# in_background COMMAND... starts a step, for finish_steps to wait for.
in_background() {
	"$@" &
	started+=($!)
}

# finish_steps lets every step end before it fails, so that none outlives the script.
finish_steps() {
	local pid failed=
	for pid in "${started[@]}"; do wait "$pid" || failed=1; done
	started=()
	[ -z "$failed" ] || exit 1
}

# Scripts that start with this can call "start_daemon TYPE ID". The target is what starts the daemon at a boot.
start_daemon='start_daemon() {
	install -d -o ceph -g ceph -m 0770 /run/ceph
	chown -R ceph:ceph "/var/lib/ceph/$1/ceph-$2" /var/log/ceph
	systemctl enable --now "ceph-$1.target" "ceph-$1@$2"
}'

# configure HOST
configure() {
	on "$1" "writing ceph.conf" 'printf "%s\n" "$1" >/etc/ceph/ceph.conf' "[osd]
crush_location = root=default rack=${rack[$1]} host=$1

$(printf '[client.rgw.%s]\nrgw_frontends = beast port=8080\n\n' "${gateways[@]}")

[global]
fsid = $fsid
mon_host = $mon_host
# The default rule keeps each copy in another bucket of type 3, which is rack.
osd_crush_chooseleaf_type = 3
auth_allow_insecure_global_id_reclaim = false
mon_data_avail_warn = 5
${EXTRA_CONF:-}"
}

# make_first_keys leaves the admin keyring on its host, and prints the keyring that monitors are made from.
make_first_keys() {
	on "$admin" "making the first keys" '
		admin=/etc/ceph/ceph.client.admin.keyring
		[ ! -e $admin ] || { echo "$admin exists, so there is a cluster already" >&2 && exit 1; }
		ceph-authtool -C $admin -g -n client.admin --cap mon "allow *" --cap osd "allow *" --cap mds "allow *" --cap mgr "allow *" >&2
		printf "[mon.]\n\tkey = %s\n\tcaps mon = \"allow *\"\n" "$(ceph-authtool --gen-print-key)"
		cat $admin'
}

# add_monitor HOST
add_monitor() {
	local name members=()
	for name in "${monitors[@]}"; do members+=(--addv "$name" "${monitor_address[$name]}"); done
	on "$1" "making mon.$1" "$start_daemon"'
		work=$(mktemp -d)
		echo "$2" >"$work/keyring"
		monmaptool --create "${@:3}" "$work/monmap" >&2
		mkdir -p "/var/lib/ceph/mon/ceph-$1"
		ceph-mon --mkfs -i "$1" --monmap "$work/monmap" --keyring "$work/keyring" >&2
		rm -r "$work"
		start_daemon mon "$1"' "$1" "$first_keys" --fsid "$fsid" "${members[@]}"
}

# prepare_host HOST
prepare_host() {
	configure "$1"
	if [ -n "${monitor_address[$1]:-}" ]; then add_monitor "$1"; fi
}

# add_daemon HOST TYPE ID ENTITY CAPS... starts a daemon that needs only a key. TYPE is as in the name of its unit.
add_daemon() {
	local keyring
	keyring=$(on "$admin" "making the key of $4" 'ceph auth get-or-create "$@"' "${@:4}")
	on "$1" "starting $4" "$start_daemon"'
		mkdir -p "/var/lib/ceph/$1/ceph-$2"
		(umask 077 && echo "$3" >"/var/lib/ceph/$1/ceph-$2/keyring")
		start_daemon "$1" "$2"' "$2" "$3" "$keyring"
}

# add_osd HOST
add_osd() {
	local uuid registered id key
	uuid=$(</proc/sys/kernel/random/uuid)
	registered=$(on "$admin" "registering the OSD of $1" '
		key=$(ceph-authtool --gen-print-key)
		id=$(ceph osd new "$1" -i - <<<"{\"cephx_secret\": \"$key\"}")
		echo "$id $key"' "$uuid")
	read -r id key <<<"$registered"
	on "$1" "making osd.$id" "$start_daemon"'
		id=$1 uuid=$2 key=$3
		data=/var/lib/ceph/osd/ceph-$id
		devices=(/dev/loop[0-9]*)
		if [ ${#devices[@]} != 1 ] || [ ! -b "${devices[0]}" ]; then
			echo "there has to be exactly one loop device: ${devices[*]}" >&2
			exit 1
		fi
		mkdir -p "$data" "/etc/systemd/system/ceph-osd@$id.service.d"
		ln -s "${devices[0]}" "$data/block"
		ceph-authtool -C "$data/keyring" -n "osd.$id" --add-key "$key" >&2
		ceph-osd --mkfs --no-mon-config -i "$id" --osd-uuid "$uuid" >&2
		# At each start of the container the node is made anew, for root, and there is no udev to change that.
		printf "[Service]\nExecStartPre=/bin/chown ceph:ceph %s\n" "$data/block" >"/etc/systemd/system/ceph-osd@$id.service.d/owner.conf"
		start_daemon osd "$id"' "$id" "$uuid" "$key"
}

add_file_system() {
	on "$admin" "making myfs" '
		ceph osd pool create myfs.meta &
		ceph osd pool create myfs.data
		wait $!
		ceph fs new myfs myfs.meta myfs.data' >/dev/null
}

# add_gateway HOST returns when the gateway answers.
add_gateway() {
	add_daemon "$1" radosgw "rgw.$1" "client.rgw.$1" mon 'allow rwx' mgr 'allow rw' osd 'allow rwx'
	await "$1" "the gateway" '^HTTP/1\.. 200' \
		'exec 3<>/dev/tcp/127.0.0.1/8080 && printf "GET / HTTP/1.0\r\nHost: 127.0.0.1\r\n\r\n" >&3 && timeout 10 head -n 1 <&3'
}

[ $# = ${#hosts[@]} ] || die "usage: ceph-by-hand.sh C1 C2 C3 C4 C5 C6, with the containers of h1 to h6"
for host in "${hosts[@]}"; do
	container[$host]=$1
	shift
done

say "starting the monitors"
fsid=$(</proc/sys/kernel/random/uuid)
mon_host=
for host in "${monitors[@]}"; do
	addresses=$(docker inspect -f '{{range .NetworkSettings.Networks}}{{.IPAddress}} {{end}}' "${container[$host]}")
	read -r address _ <<<"$addresses"
	[ -n "$address" ] || die "$host has no IPv4 address; start its container on a network"
	monitor_address[$host]="[v2:$address:3300,v1:$address:6789]"
	mon_host+=${mon_host:+,}${monitor_address[$host]}
done
first_keys=$(make_first_keys)
for host in "${hosts[@]}"; do in_background prepare_host "$host"; done
finish_steps
await "$admin" "a quorum of all monitors" 'quorum 0,1,2 ' 'ceph --connect-timeout 10 mon stat'

say "starting the managers, OSDs and MDS daemons"
for host in "${hosts[@]}"; do in_background add_osd "$host"; done
for host in "${managers[@]}"; do
	in_background add_daemon "$host" mgr "$host" "mgr.$host" mon 'profile mgr' osd 'allow *' mds 'allow *'
done
for host in "${metadata_servers[@]}"; do
	in_background add_daemon "$host" mds "$host" "mds.$host" mon 'profile mds' mgr 'profile mds' osd 'allow rw tag cephfs *=*' mds allow
done
in_background add_file_system
finish_steps

say "starting the gateways"
# The first gateway makes the default zone. Two that start together can each make one.
for host in "${gateways[@]}"; do add_gateway "$host"; done

say "waiting for Ceph to be healthy"
await "$admin" "every OSD" ": ${#hosts[@]} up" 'ceph osd stat'
await "$admin" "an active MDS" up:active 'ceph mds stat'
await "$admin" HEALTH_OK '^HEALTH_OK' 'ceph health 2>/dev/null'
say "ready"
