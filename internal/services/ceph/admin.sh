# shellcheck shell=sh

# ceph_batch SECONDS COMMAND... gives the commands to one ceph process, since each start
# costs a Python interpreter and a login. It exits 0 even if some of them fail.
ceph_batch() {
	seconds=$1
	shift
	command -v ceph >/dev/null || die "the ceph command is not installed"
	printf '%s\n' "$@" | timeout "$seconds" ceph --connect-timeout 5 --format json
}
