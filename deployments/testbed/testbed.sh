#!/usr/bin/env bash
# testbed.sh up|down|compose ARGS...|base-image|host-image TAG|bare-image
# "up" replaces any earlier testbed. It expects bin/orchd and bin/orchctl to be built.
# SUITE is the Debian release in the containers, and with it the release of Ceph.
# PACKAGES is a file that lists the packages of an image, in place of packages.txt. It needs mmdebstrap.
# BARE=1 means hosts with only sshd, systemd and a folder of packages, and no Ceph. It needs mmdebstrap.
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
suite=${SUITE:-bookworm}
packages=${PACKAGES:-$here/packages.txt}
hosts=(h1 h2 h3 h4 h5 h6)
bare=${BARE:-}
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
	local tool=(docker-compose)
	if docker compose version >/dev/null 2>&1; then tool=(docker compose); fi
	ORCHD_TESTBED_PORTS=$ports ORCHD_TESTBED_NET=$net ORCHD_TESTBED_BARE=${bare:+-bare} \
		"${tool[@]}" -p "$project" -f "$top/deployments/docker-compose.yml" "$@"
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

# bootstrap TAG LIST [OPTION...] makes an image of the listed packages.
bootstrap() {
	# mmdebstrap ignores this machine's apt settings. A mirror that serves snapshots needs this one.
	local check_expiry=true
	if command -v apt-config >/dev/null; then eval "$(apt-config shell check_expiry Acquire::Check-Valid-Until/b)"; fi
	rootfs=$(mktemp --suffix .tar)
	trap 'rm -f "$rootfs"' EXIT
	quietly mmdebstrap --variant=minbase --include="$(paste -s -d, "$2")" "${@:3}" \
		--aptopt="Acquire::Check-Valid-Until \"$check_expiry\"" \
		--dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt=force-unsafe-io "$suite" "$rootfs"
	quietly docker import "$rootfs" "$1"
	rm "$rootfs"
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

start_servers() {
	local server token
	quietly on orchd1 systemctl enable --now orchd
	token=$(on orchd1 orchctl cluster join-token)
	for server in orchd2 orchd3; do
		on "$server" sh -c 'umask 077 && cat >/etc/default/orchd' <<<"ORCHD_JOIN=$token"
		quietly on "$server" systemctl enable --now orchd
	done
	quietly on orchd1 orchctl token create --name testbed --config-out /root/orchctl.yaml \
		--server "127.0.0.1:${ports}1" --server "127.0.0.1:${ports}2" --server "127.0.0.1:${ports}3"
	(umask 077 && on orchd1 cat /root/orchctl.yaml >"$work/orchctl.yaml")
}

orchctl() { env -u ORCHCTL_TOKEN HOME="$work" "$top/bin/orchctl" --config "$work/orchctl.yaml" "$@"; }

enrol() {
	orchctl ssh pubkey | on "$1" sh -c 'cat >/root/.ssh/authorized_keys'
	quietly orchctl host add "$@"
}

down() {
	# Tests boot hosts of their own, and leave them behind if they are killed.
	docker ps -aq -f "label=$project-extra" | xargs -r docker rm -f >/dev/null
	quietly compose down --volumes --remove-orphans --timeout 0
	in_turn docker image prune --force --filter "label=$images" >/dev/null
	rm -rf "$work"
}

up() {
	local machine i machines=(orchd1 orchd2 orchd3 "${hosts[@]}")
	[ -n "$bare" ] || machines=(ceph "${machines[@]}")
	down
	mkdir "$work"
	in_turn build_images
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
up | down | compose | base-image | host-image | bare-image) "$@" ;;
*) die "usage: testbed.sh up|down|compose ARGS...|base-image|host-image TAG|bare-image" ;;
esac
