#!/usr/bin/env bash
# ceph-hosts.sh install|build-by-hand|reset works on the hosts of the bare testbed, from the top of the checkout.
# "install" gives them Ceph's packages, and starts nothing.
# "build-by-hand" makes the cluster of examples/ceph.yaml without orchd.
# "reset" takes any cluster apart, by orchctl as far as that is orchd's, and wipes the disks. ORCHCTL_CONFIG has to be set.
#
# The scripts in single quotes are for the containers' shells to expand.
# shellcheck disable=SC2016
set -euo pipefail

testbed=deployments/testbed/testbed.sh
hosts=(h1 h2 h3 h4 h5 h6)

# on_all SCRIPT runs it on every host, side by side.
on_all() {
	local host pid pids=()
	for host in "${hosts[@]}"; do
		"$testbed" on "$host" sh -ec "$1" </dev/null &
		pids+=($!)
	done
	for pid in "${pids[@]}"; do wait "$pid"; done
}

install() {
	on_all 'printf "#!/bin/sh\nexit 101\n" >/usr/sbin/policy-rc.d
		chmod +x /usr/sbin/policy-rc.d
		trap "rm /usr/sbin/policy-rc.d" EXIT
		apt-get -qq update
		DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends ceph-mon ceph-mgr ceph-osd ceph-mds radosgw >/dev/null'
}

build-by-hand() {
	local host containers=()
	for host in "${hosts[@]}"; do containers+=("$("$testbed" compose ps -q "$host")"); done
	e2e/testdata/ceph-by-hand.sh "${containers[@]}"
}

# remove TYPE FLAG... deletes each service of the type.
remove() {
	local service
	for service in $(bin/orchctl service ls | awk -v type="$1" '$1 == type || index($1, type ".") == 1 { print $1 }'); do
		bin/orchctl service rm "$service" --yes "${@:2}"
	done
}

reset() {
	local host path type
	for type in nfs rgw mds mgr; do remove "$type"; done
	remove osd --accept-downtime
	remove mon --accept-downtime --purge
	remove ceph --purge
	# One that was built by hand leaves these, even after an adoption.
	on_all 'systemctl stop "ceph-*@*"
		rm -rf /etc/ceph/ceph.c* /var/lib/ceph/*/ceph-* /etc/systemd/system/ceph-*@* /etc/systemd/system/ceph-*.target.wants
		systemctl daemon-reload'
	bin/orchctl device ls | tail -n +2 | while read -r host path _; do bin/orchctl device zap "$host" "$path" --yes </dev/null; done
}

case ${1:-} in
install | build-by-hand | reset) "$1" ;;
*) echo "usage: ceph-hosts.sh install|build-by-hand|reset" >&2 && exit 2 ;;
esac
