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

# is_node NODE follows read_nodes.
is_node() {
	printf '%s\n' "$nodes" | grep -qxF "$1"
}

# share OPERATORS_OBJECT COMMON_OBJECT COMMON_TEXT changes neither once it exists.
share() {
	exists "$1" || objects create "$1" || exit
	exists "$2" || printf '%s' "$3" | objects put "$2" - || exit
}

# change_nodes add|remove NODE reads the table afterwards, since only that shows whether it worked:
# Ganesha 9's tool sometimes crashes after the change. It also reads a number N as "nodeN".
change_nodes() {
	grace "$@"
	changed=$?
	read_nodes
}

# unchanged ends the script after a change_nodes that had no effect.
unchanged() { exit "$((changed ? changed : 1))"; }

# rename_node FROM TO FLAGS bypasses the tool. FLAGS is a byte, in which 1 is "needs grace" and 2 is "enforcing".
rename_node() {
	printf '%b' "\\0$3" | objects setomapval grace "$2" || exit
	objects rmomapkey grace "$1" || exit
	read_nodes
}

# enter NODE adds one that is not in the table.
enter() {
	change_nodes add "$1"
	if ! is_node "$1" && is_node "node$1"; then rename_node "node$1" "$1" 2; fi
	is_node "$1" || unchanged
}

# leave ORDINAL... removes their nodes, under either name. The tool has to do that, since it also ends the grace period.
leave() {
	read_nodes
	for ordinal; do
		if is_node "$ordinal"; then change_nodes remove "$ordinal"; fi
		if is_node "$ordinal"; then rename_node "$ordinal" "node$ordinal" 3; fi
		if is_node "node$ordinal"; then change_nodes remove "node$ordinal"; fi
		if is_node "node$ordinal"; then unchanged; fi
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

# evict FS USER does what it can. With no MDS, there is no session to evict.
evict() {
	timeout 8 ceph tell "mds.$1:0" client evict "auth_name=$2" >/dev/null 2>&1 || :
}
