# shellcheck shell=sh
# An NFS service's objects in RADOS. Each function follows select_namespace.

# select_namespace SECONDS POOL NAMESPACE
select_namespace() {
	seconds=$1 pool=$2 namespace=$3
}

objects() { tool "$seconds" rados -p "$pool" -N "$namespace" "$@"; }
grace() { tool "$seconds" ganesha-rados-grace --pool "$pool" --ns "$namespace" "$@"; }

# exists OBJECT ends the script unless RADOS says yes or no.
exists() {
	said=$(objects stat "$1" 2>&1) && return
	status=$?
	case $said in *"No such file or directory"*) return 1 ;; esac
	printf '%s\n' "$said" >&2
	exit "$status"
}

# read_nodes sets nodes to the grace table's, one a line.
read_nodes() {
	nodes=''
	if exists grace; then nodes=$(objects listomapkeys grace) || exit; fi
}

print_nodes() {
	read_nodes
	printf '%s\n' "$nodes"
}

# is_node NODE follows read_nodes. Later releases of Ganesha put "node" before a number.
is_node() {
	printf '%s\n' "$nodes" | grep -qx -e "$1" -e "node$1"
}

# share OPERATORS_OBJECT COMMON_OBJECT COMMON_TEXT changes neither once it exists.
share() {
	exists "$1" || objects create "$1" || exit
	exists "$2" || printf '%s' "$3" | objects put "$2" - || exit
}

# enter NODE...
enter() {
	read_nodes
	for node; do is_node "$node" || grace add "$node" || exit; done
}

# leave NODE...
leave() {
	read_nodes
	for node; do
		if is_node "$node"; then grace remove "$node" || exit; fi
	done
}

watchers() {
	if exists grace; then objects listwatchers grace; fi
}

# unshare_objects OPERATORS_OBJECT COMMON_OBJECT leaves what an operator or another cluster has written.
unshare_objects() {
	listed=$(objects ls) || exit
	read_nodes
	printf '%s\n' "$listed" | while IFS= read -r object; do
		case $object in
		"$1")
			content=$(objects get "$1" -) || exit
			[ -z "$content" ] || continue
			;;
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
