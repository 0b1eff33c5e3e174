#!/usr/bin/env bash
# hosts.sh up NAME COUNT starts that many hosts, which let in the keys on standard input, and prints their addresses.
# hosts.sh sweep NAME removes all that "up" made, once its standard input ends.
set -euo pipefail

here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
name=$2

up() {
	local keys i
	keys=$(cat)
	"$here/../../deployments/testbed/testbed.sh" host-image "$name:host" >&2
	docker network create "$name" >&2
	# Volumes keep Docker's storage driver, which may be FUSE, out of the figures.
	for i in $(seq "$1"); do
		docker run -d --name "$name-$i" --hostname "h$i" --label "orchd-bench=$name" --network "$name" \
			-v "$name:/usr:ro" -v /etc -v /var -v /root \
			--cap-add SYS_ADMIN --security-opt apparmor=unconfined --tmpfs /run --tmpfs /run/lock "$name:host" >&2
	done
	for i in $(seq "$1"); do
		docker exec -i "$name-$i" timeout 120 sh -c 'cat >/root/.ssh/authorized_keys
			until systemctl is-active -q multi-user.target; do sleep 0.5; done; hostname -i' <<<"$keys"
	done
}

sweep() {
	cat
	# Removed together, they can leave Docker with a wrong count of the network's endpoints.
	docker ps -aq -f "label=orchd-bench=$name" | xargs -r -n 1 docker rm -fv
	docker volume rm "$name"
	docker network rm "$name"
	docker rmi "$name:host"
}

case $1 in
up) up "$3" ;;
sweep) sweep ;;
esac
