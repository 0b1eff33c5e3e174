#!/usr/bin/env bash
# rig.sh up NAME FOLDER starts containers NAME-s1 to s3 and NAME-h1 to h4, with the programs in FOLDER/root/usr/bin.
# rig.sh sweep NAME removes all that "up" made, once its standard input ends.
set -euo pipefail

here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
deployments=$here/../../../deployments
name=$2
export DOCKER_BUILDKIT=0

build_image() {
	local root=$1/root
	"$deployments/testbed/testbed.sh" host-image "$name:host"
	install -D -m 644 "$deployments/orchd.service" "$root/etc/systemd/system/orchd.service"
	install -D -m 644 "$deployments/orchd.sysusers" "$root/etc/sysusers.d/orchd.conf"
	install "$here/daemon.sh" "$root/usr/bin/chaos-daemon"
	chmod -R u=rwX,go=rX "$root"
	cp "$here/Dockerfile" "$1"
	docker build -q -t "$name:rig" --build-arg "HOST=$name:host" "$1"
}

# machine NAME [FLAG]... is as in docker-compose.yml, and may filter its own packets.
machine() {
	docker run -d --name "$name-$1" --hostname "$1" --label "orchd-chaos=$name" --network "$name" \
		--cap-add SYS_ADMIN --cap-add NET_ADMIN --security-opt apparmor=unconfined --tmpfs /run --tmpfs /run/lock \
		"${@:2}" "$name:rig"
}

up() {
	local each kept=()
	build_image "$1"
	docker network create --label "orchd-chaos=$name" "$name"
	# orchd's folders are file systems small enough to fill. A host's outlasts
	# a reboot because the servers keep it mounted.
	for each in h1 h2 h3 h4; do
		docker volume create --label "orchd-chaos=$name" -o type=tmpfs -o device=tmpfs -o o=size=16m,mode=755 "$name-$each"
		kept+=(-v "$name-$each:/mnt/$each:ro")
	done
	for each in s1 s2 s3; do machine "$each" -p 127.0.0.1::7440 --tmpfs /var/lib/orchd:size=96m "${kept[@]}"; done
	for each in h1 h2 h3 h4; do machine "$each" -v "$name-$each:/var/lib/orchd-host"; done
}

sweep() {
	local mine=(-q -f "label=orchd-chaos=$name")
	cat
	# A container that was being made at a Ctrl-C may appear after the first try.
	for _ in 1 2 3; do
		docker ps -a "${mine[@]}" | xargs -r -n 1 docker rm -f &&
			docker volume ls "${mine[@]}" | xargs -r docker volume rm &&
			docker network ls "${mine[@]}" | xargs -r docker network rm &&
			docker images "$name" --format '{{.Repository}}:{{.Tag}}' | sort -r | xargs -r docker rmi &&
			return
		sleep 1
	done
	return 1
}

case $1 in
up) up "$3" ;;
sweep) sweep ;;
esac
