#!/usr/bin/env bash
# testbed.sh up|down|add-disk HOST [SIZE]|remove-disk HOST PATH|on HOST COMMAND...|compose ARGS...|base-image|host-image TAG|bare-image|upgrade-packages
# "up" replaces any earlier testbed. It expects bin/orchd and bin/orchctl to be built.
# SUITE is the Debian release in the containers, and with it the release of Ceph.
# PACKAGES is a file that lists the packages of an image, in place of packages.txt. It needs mmdebstrap.
# BARE=1 means hosts with only sshd, systemd, a folder of packages and a blank disk, and no Ceph. It needs mmdebstrap, and root or sudo.
# SERVERS_ON_HOSTS=1 runs the servers on h1, h3 and h5. orchd1 is then a machine for clients, and there is no orchd2 or orchd3.
# "add-disk" gives a running bare host another blank disk, of 6G by default, and prints its path there.
# "upgrade-packages" prints a folder from which apt can bring a bare host's Ceph up to that of SUITE. It needs mmdebstrap.
# ORCHD_TESTBED=2 means a second testbed, which has the next ports and the next subnet.
set -euo pipefail

here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
top=$(cd "$here/../.." && pwd)
# All testbeds share the images whose names start with this.
images=orchd-testbed
project=orchd-testbed
work=$top/.testbed
ports=${ORCHD_TESTBED_PORTS:-1744}
net=${ORCHD_TESTBED_NET:-172.29.77}
if [ "${ORCHD_TESTBED:-1}" = 2 ]; then
	project=$project-2
	work=$work-2
	ports=$((ports + 1))
	net=${net%.*}.$((${net##*.} + 1))
fi
disks=$work/disks
# How the paths of this testbed's disks end, whichever checkout started it.
disks_suffix=/${work##*/}/disks
suite=${SUITE:-bookworm}
packages=${PACKAGES:-$here/packages.txt}
hosts=(h1 h2 h3 h4 h5 h6)
bare=${BARE:-}
on_hosts=${SERVERS_ON_HOSTS:-}
export DOCKER_BUILDKIT=0

say() { printf 'testbed: %s\n' "$*" >&2; }

die() {
	say "$*"
	exit 1
}

# quietly COMMAND... shows the output only if the command fails.
quietly() {
	local output
	output=$("$@" 2>&1) || die "$1 failed:"$'\n'"$(tail -n 30 <<<"$output")"
}

compose() {
	local tool=(docker-compose) files=(-f "$top/deployments/docker-compose.yml")
	[ ! -f "$work/disks.yml" ] || files+=(-f "$work/disks.yml")
	if docker compose version >/dev/null 2>&1; then tool=(docker compose); fi
	ORCHD_TESTBED_PORTS=$ports ORCHD_TESTBED_NET=$net ORCHD_TESTBED_BARE=${bare:+-bare} \
		"${tool[@]}" -p "$project" "${files[@]}" "$@"
}

# on SERVICE COMMAND...
on() {
	local id
	id=$(docker ps -q -f "label=com.docker.compose.project=$project" -f "label=com.docker.compose.service=$1")
	shift
	docker exec -i "$id" "$@"
}

# in_turn COMMAND... keeps two testbeds from building or pruning their images at once.
in_turn() {
	{
		flock 9
		"$@"
	} 9<"$here/packages.txt"
}

have_image() { docker image inspect "$1" >/dev/null 2>&1; }

build_base() {
	if ! command -v mmdebstrap >/dev/null; then
		if timeout 120 docker pull "debian:$suite" >/dev/null 2>&1; then
			quietly docker build -t "$1" --build-arg "SUITE=$suite" -f "$here/base.Dockerfile" "$here"
			return
		fi
		if [ "$(id -u)" != 0 ] || ! command -v apt-get >/dev/null; then
			die "debian:$suite cannot be pulled; install mmdebstrap, which builds it from Debian's packages"
		fi
		say "no image can be pulled, so installing mmdebstrap"
		apt-get update >/dev/null 2>&1 || true # one broken source need not stop the install
		quietly env DEBIAN_FRONTEND=noninteractive apt-get install -y mmdebstrap
	fi
	bootstrap "$1" "$packages"
}

# run_mmdebstrap TARGET OPTION... makes a system of the suite.
run_mmdebstrap() {
	# mmdebstrap ignores this machine's apt settings. A mirror that serves snapshots needs this one.
	local check_expiry=true
	if command -v apt-config >/dev/null; then eval "$(apt-config shell check_expiry Acquire::Check-Valid-Until/b)"; fi
	quietly mmdebstrap "${@:2}" --aptopt="Acquire::Check-Valid-Until \"$check_expiry\"" "$suite" "$1"
}

# bootstrap TAG LIST [OPTION...] makes an image of the listed packages.
bootstrap() {
	rootfs=$(mktemp --suffix .tar)
	trap 'rm -f "$rootfs"' EXIT
	run_mmdebstrap "$rootfs" --variant=minbase --include="$(paste -s -d, "$2")" "${@:3}" \
		--dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt=force-unsafe-io
	quietly docker import "$rootfs" "$1"
	rm "$rootfs"
}

# upgrade-packages downloads them once. Nothing is installed in the system that they are chosen for, so all that they depend on is among them.
upgrade-packages() {
	local list=$here/upgrade-packages.txt folder
	folder=${XDG_CACHE_HOME:-$HOME/.cache}/orchd/packages/$(cat "$list" "$here/offer.sh" | cksum | cut -d' ' -f1)-$suite
	if [ ! -d "$folder" ]; then
		rm -rf "$folder.new" && mkdir -p "$folder.new"
		run_mmdebstrap /dev/null --variant=extract --include=base-files \
			--extract-hook="'$here/offer.sh' \"\$1\" '$list'" --extract-hook="sync-out /srv/packages '$folder.new'"
		mv "$folder.new" "$folder"
	fi
	echo "$folder"
}

# base-image builds the suite's image, unless there is one with the same packages.
base-image() {
	base=$images-base:$(cksum <"$packages" | cut -d' ' -f1)
	[ "$suite" = bookworm ] || base=$base-$suite
	if ! have_image "$base"; then
		say "building the base image for $suite, once; this takes a few minutes"
		build_base "$base"
	fi
}

# host-image TAG builds the hosts' image, and leaves any testbed alone.
host-image() {
	base-image
	quietly docker build -t "$1" --build-arg "BASE=$base" -f "$here/host.Dockerfile" "$here"
}

# bare-image builds the image of the bare hosts, and leaves any testbed alone.
bare-image() {
	local base
	base=$images-bare-base:$(cat "$here"/{bare-packages.txt,offered-packages.txt,offer.sh} | cksum | cut -d' ' -f1)-$suite
	if ! have_image "$base"; then
		command -v mmdebstrap >/dev/null || die "bare hosts need mmdebstrap; install it"
		say "building the bare image for $suite, once; this takes a few minutes"
		bootstrap "$base" "$here/bare-packages.txt" --customize-hook="'$here/offer.sh' \"\$1\" '$here/offered-packages.txt'"
	fi
	quietly docker build -t "$images-host-bare" --build-arg "BASE=$base" -f "$here/bare.Dockerfile" "$here"
}

build_images() {
	say "building the host and server images"
	host-image "$images-host"
	[ -z "$bare" ] || bare-image
	mkdir "$work/server"
	cp "$top"/bin/{orchd,orchctl} "$top"/deployments/orchd.{service,sysusers} "$work/server"
	cp "$here/server.Dockerfile" "$work/server/Dockerfile"
	quietly docker build -t "$images-server" --label "$images" "$work/server"
	rm -r "$work/server"
}

await_boot() {
	local state
	for _ in $(seq 240); do
		state=$(on "$1" systemctl is-system-running 2>&1 </dev/null) || true
		case $state in running | degraded) return ;; esac
		sleep 0.5
	done
	die "$1 did not boot: $state"
}

# install_server HOST does there what server.Dockerfile does.
install_server() {
	tar -c -C "$top/bin" orchd orchctl | on "$1" tar -x -C /usr/bin
	on "$1" sh -c 'cat >/lib/systemd/system/orchd.service' <"$top/deployments/orchd.service"
	on "$1" sh -c 'cat >/usr/lib/sysusers.d/orchd.conf' <"$top/deployments/orchd.sysusers"
	quietly on "$1" systemd-sysusers
}

start_servers() {
	local server token servers=(orchd1 orchd2 orchd3) addresses=("127.0.0.1:${ports}"{1,2,3})
	if [ -n "$on_hosts" ]; then
		servers=(h1 h3 h5) addresses=("$net".10{1,3,5}:7440)
		for server in "${servers[@]}"; do install_server "$server"; done
	fi
	quietly on "${servers[0]}" systemctl enable --now orchd
	token=$(on "${servers[0]}" orchctl cluster join-token)
	for server in "${servers[@]:1}"; do
		on "$server" sh -c 'umask 077 && cat >/etc/default/orchd' <<<"ORCHD_JOIN=$token"
		quietly on "$server" systemctl enable --now orchd
	done
	quietly on "${servers[0]}" orchctl token create --name testbed --config-out /root/orchctl.yaml "${addresses[@]/#/--server=}"
	(umask 077 && on "${servers[0]}" cat /root/orchctl.yaml >"$work/orchctl.yaml")
}

orchctl() { env -u ORCHCTL_TOKEN HOME="$work" "$top/bin/orchctl" --config "$work/orchctl.yaml" "$@"; }

enrol() {
	orchctl ssh pubkey | on "$1" sh -c 'cat >/root/.ssh/authorized_keys'
	quietly orchctl host add "$@"
}

as_root() {
	if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

# loop_numbers HOST lists the ten loop devices that are set aside for a host, such as 7130 to 7139 for h3 of the first testbed.
# Docker fixes the devices that a container may open when it creates it, so they have to be known before the disks are.
loop_numbers() { echo "7${ORCHD_TESTBED:-1}${1#h}"{0..9}; }

# disk_rules prints the Compose file that lets each host open its own loop devices, and no others.
disk_rules() {
	local host number partitions
	[ -d /sys/module/loop ] || quietly as_root modprobe loop
	partitions=$(</sys/module/loop/parameters/max_part)
	printf 'version: "2.4"\nservices:\n'
	for host in "${hosts[@]}"; do
		printf '  %s:\n    environment: {TESTBED_DISKS: "%s"}\n    device_cgroup_rules:\n' "$host" "$disks_suffix/$host-"
		for number in $(loop_numbers "$host"); do
			printf '      - "b 7:%d rwm"\n' $((number * (partitions + 1)))
		done
	done
}

# attach_disk HOST SIZE makes a sparse file and its loop device, and prints the device's path.
attach_disk() {
	local number file
	for number in $(loop_numbers "$1"); do
		file=$disks/$1-${number: -1}.img
		if [ -e "$file" ] || [ -d "/sys/block/loop$number/loop" ]; then continue; fi
		quietly truncate --size "$2" "$file"
		# losetup has the kernel add a device that is missing, and with it the node.
		quietly as_root losetup --partscan "/dev/loop$number" "$file"
		echo "/dev/loop$number"
		return
	done
	die "$1 has no loop device left; a host can have ten disks"
}

# add-disk HOST [SIZE]
add-disk() {
	local host=${1:-} size=${2:-6G} node
	[[ $host == h[1-6] ]] || die "add-disk needs a host from h1 to h6"
	[[ $size =~ ^[1-9][0-9]*[MGT]$ ]] || die "the size is $size; give one such as 512M or 6G"
	[ -d "$disks" ] || die "only bare hosts have disks; start the testbed with BARE=1"
	on "$host" true </dev/null 2>/dev/null || die "$host is not running; start it first"
	# Tests may add disks at the same time.
	{
		flock 9
		node=$(attach_disk "$host" "$size")
		quietly on "$host" disk-nodes </dev/null
	} 9<"$disks"
	echo "$node"
}

# detach_disk HOST NUMBER asks the kernel whether the device is the host's, since a record may be deleted or incomplete. It leaves any other.
detach_disk() {
	local file
	file=$(cat "/sys/block/loop$2/loop/backing_file" 2>/dev/null) || return 0
	file=${file% (deleted)}
	[[ $file == *"$disks_suffix/$1"-[0-9].img ]] || return 0
	quietly as_root losetup --detach "/dev/loop$2"
	rm -f "$file"
}

# remove-disk HOST PATH pulls one out of a running host.
remove-disk() {
	[[ ${1:-} == h[1-6] && ${2:-} =~ ^/dev/loop([0-9]+)$ ]] || die "remove-disk needs a host from h1 to h6, and the path of its disk"
	detach_disk "$1" "${BASH_REMATCH[1]}"
	quietly on "$1" rm -f "$2" </dev/null
}

remove_disks() {
	local host number
	for host in "${hosts[@]}"; do
		for number in $(loop_numbers "$host"); do detach_disk "$host" "$number"; done
	done
}

down() {
	# Tests boot hosts of their own, and leave them behind if they are killed.
	docker ps -aq -f "label=$project-extra" | xargs -r docker rm -f >/dev/null
	# A run that was killed may have left half of this file.
	rm -f "$work/disks.yml"
	quietly compose down --volumes --remove-orphans --timeout 0
	remove_disks
	in_turn docker image prune --force --filter "label=$images" >/dev/null
	rm -rf "$work"
}

up() {
	local machine i machines=(orchd1 "${hosts[@]}")
	[ -n "$on_hosts" ] || machines+=(orchd2 orchd3)
	[ -n "$bare" ] || machines=(ceph "${machines[@]}")
	down
	mkdir "$work"
	in_turn build_images
	if [ -n "$bare" ]; then
		mkdir "$disks"
		disk_rules >"$work/disks.yml"
		for machine in "${hosts[@]}"; do attach_disk "$machine" 6G >/dev/null; done
	fi
	say "starting the containers"
	quietly compose up -d "${machines[@]}"
	for machine in "${machines[@]}"; do await_boot "$machine"; done
	if [ -z "$bare" ]; then
		say "starting Ceph"
		quietly on ceph ceph-setup </dev/null
	fi
	say "starting the orchd servers"
	start_servers </dev/null
	say "enrolling the hosts"
	for i in "${!hosts[@]}"; do enrol "${hosts[i]}" --rack "r$((i / 2 + 1))"; done
	[ -n "$bare" ] || enrol ceph --rack admin --label _admin --taint dedicated=ceph:NoSchedule
	say "ready: export ORCHCTL_CONFIG=${work##*/}/orchctl.yaml"
}

case $suite in
bookworm | trixie | forky) ;;
*) die "SUITE is $suite; choose bookworm, trixie or forky" ;;
esac
case ${ORCHD_TESTBED:-1} in
1 | 2) ;;
*) die "ORCHD_TESTBED is $ORCHD_TESTBED; choose 1 or 2" ;;
esac
docker info >/dev/null 2>&1 || die "the testbed needs a Docker engine, and none answers"
case ${1:-} in
up | down | add-disk | remove-disk | on | compose | base-image | host-image | bare-image | upgrade-packages) "$@" ;;
*) die "usage: testbed.sh up|down|add-disk HOST [SIZE]|remove-disk HOST PATH|on HOST COMMAND...|compose ARGS...|base-image|host-image TAG|bare-image|upgrade-packages" ;;
esac
