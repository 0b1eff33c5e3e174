# shellcheck shell=sh

# describe_ganesha CONFIG prints the facts about an NFS daemon's host, one a line.
describe_ganesha() {
	timeout 10 ganesha.nfsd -v 2>&1 | sed -n 's/.*Release = V\{0,1\}\([0-9][0-9]*\).*/major \1/p'
	if timeout 10 rpm -q nfs-ganesha >/dev/null 2>&1; then echo rpm; fi
	if selinuxenabled 2>/dev/null; then echo selinux; fi
	[ -f "$1" ] || return 0
	sed -n 's/^[[:space:]]*nodeid = "\(.*\)";$/node-id \1/p' "$1"
	grep -q Monitoring_Port "$1" || echo default-metrics-port
}
