# shellcheck shell=sh
# An NFS service's objects in RADOS. Each function follows select_namespace.

# select_namespace SECONDS POOL NAMESPACE
select_namespace() {
	seconds=$1 pool=$2 namespace=$3
}

objects() { tool "$seconds" rados -p "$pool" -N "$namespace" "$@"; }
grace() { tool "$seconds" ganesha-rados-grace --pool "$pool" --ns "$namespace" "$@"; }

# ask COMMAND... answers by its status, and ends the script if it could not be asked.
ask() {
	("$@") >/dev/null 2>&1 && return
	case $? in
	124) exit 124 ;;
	127) "$@" || exit ;;
	esac
	return 1
}

# share OPERATORS_OBJECT EXPORT_OBJECT EXPORT_TEXT never changes the operators' object.
share() {
	ask objects stat "$1" || objects create "$1" || exit
	printf '%s' "$3" | objects put "$2" - || exit
}

# enter NODE...
enter() {
	for node; do ask grace member "$node" || grace add "$node" || exit; done
}

# leave NODE...
leave() {
	for node; do
		if ask grace member "$node"; then grace remove "$node" || exit; fi
	done
}

watchers() {
	if ask objects stat grace; then objects listwatchers grace; fi
}

# unshare_objects OPERATORS_OBJECT EXPORT_OBJECT leaves what an operator or another cluster has written.
unshare_objects() {
	listed=$(objects ls) || exit
	nodes=''
	if ask objects stat grace; then nodes=$(objects listomapkeys grace) || exit; fi
	printf '%s\n' "$listed" | while IFS= read -r object; do
		case $object in
		"$1") content=$(objects get "$1" -) && [ -z "$content" ] || continue ;;
		"$2") ;;
		grace | rec-*) [ -z "$nodes" ] || continue ;;
		*) continue ;;
		esac
		objects rm "$object" || exit
	done
}

# evict FS USER does what it can.
evict() {
	timeout 8 ceph tell "mds.$1:0" client evict "auth_name=$2" >/dev/null 2>&1 || :
}
