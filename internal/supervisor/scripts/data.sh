# shellcheck shell=sh
# shellcheck disable=SC2154 # root comes from fence.sh
# Data folders. The folder above one may belong to the daemon's user, who could swap what is in it at any moment. So
# these functions enter a folder and then work on ".". Each runs in a subshell, and dies with the reason if it refuses.
# $root/owners/OWNER holds the real path of the folder of one member, which is named CLUSTER.SERVICE.ORDINAL.

# enter_folder NAME goes down one level, and not through a link.
enter_folder() {
	below=${PWD%/}/$1
	[ -L "$1" ] || cd -P "./$1" || exit
	[ "$PWD" = "$below" ] || die "$below is a link, which orchd does not follow; use a bind mount"
}

# enter_parent PATH [CREATE] fails if a folder on the way is missing. It takes only the links that root or
# the login has made. It sets leaf to the last part of PATH, and real to PATH with no links.
enter_parent() {
	rest=${1#/} leaf=${1##*/}
	cd / || exit
	while [ "$rest" != "${rest#*/}" ]; do
		part=${rest%%/*} rest=${rest#*/}
		if [ ! -L "$part" ]; then
			[ -e "$part" ] || { [ -n "${2:-}" ] && { mkdir "./$part" || exit; }; } || return 1
			enter_folder "$part"
			continue
		fi
		case $(stat -c %u "./$part") in
		0 | "$(id -u)") cd -P "./$part" 2>/dev/null || die "${PWD%/}/$part is a link that leads nowhere" ;;
		*) die "${PWD%/}/$part is a link of another user's, which orchd does not follow" ;;
		esac
	done
	real=${PWD%/}/$leaf
}

# is_recorded OWNER follows enter_parent.
is_recorded() {
	[ -f "$root/owners/$1" ] && IFS= read -r recorded <"$root/owners/$1" && [ "$recorded" = "$real" ]
}

# refuse_others OWNER [NESTED] refuses another member's folder, and with NESTED, also one that is in or around one.
refuse_others() {
	for record in "$root"/owners/*; do
		other=${record##*/}
		if [ ! -f "$record" ] || [ "$other" = "$1" ]; then continue; fi
		IFS= read -r theirs <"$record" || die "$record is damaged; delete it"
		whose=${other#*.}
		[ "${other%%.*}" = "${1%%.*}" ] || whose="$whose in orchd cluster ${other%%.*}"
		[ "$theirs" != "$real" ] || die "$real is the data of $whose; if that is gone for good, delete $record"
		[ -n "${2:-}" ] || continue
		case $real in "$theirs"/*) die "$real is inside $theirs, the data of $whose" ;; esac
		case $theirs in "$real"/*) die "$real holds $theirs, the data of $whose" ;; esac
	done
}

# refuse_mounts REAL_PATH [SELF] refuses a folder with a mount below it, and with SELF, also one that is a mount.
refuse_mounts() {
	escaped=$(printf '%s\n' "$1" | sed 's/\\/\\134/g; s/ /\\040/g')
	grep -F -- " $escaped" /proc/self/mountinfo | while read -r _ _ _ _ point _; do
		case $point in
		"$escaped"/*) ;;
		"$escaped") [ -n "${2:-}" ] || continue ;;
		*) continue ;;
		esac
		die "$(printf '%s\n' "$point" | sed 's/\\040/ /g; s/\\134/\\/g') is a mount, which orchd does not cross; unmount it first"
	done || exit
}

# check_claim OWNER PATH [KNOWN] follows enter_parent, and refuses what no consent makes right. KNOWN is set if the
# state has the folder as the member's. It succeeds if the folder is the member's, or has nothing in it.
check_claim() {
	[ ! -L "$leaf" ] || die "$real is a link, which orchd does not follow; use a bind mount"
	if [ -n "${3:-}" ] || is_recorded "$1"; then
		refuse_others "$1"
	else
		refuse_others "$1" nested
		own=$(cd -P "$root" 2>/dev/null && pwd) || own=$root
		case $real in "$own/data/$leaf") ;; "$own"/*) die "$real is inside $own, which is orchd's own" ;; esac
		case $(folder_state "$real") in missing | empty) ;; *) return 1 ;; esac
	fi
}

# claim_data OWNER PATH KNOWN NEED USER records the folder as the member's, and makes it. NEED is what has
# to be there already: "data", "folder" or "nothing". With "record", a folder that is missing is not made.
claim_data() {
	case $4:$(folder_state "$2") in
	record:missing) return 0 ;;
	folder:missing | data:missing | data:empty) die "its data in $2 is missing" ;;
	*:) die "$2 does not answer" ;;
	esac
	enter_parent "$2" create
	check_claim "$@" || die "$real has files that orchd did not make; move them away, or apply again to be asked whether to use them"
	if ! is_recorded "$1"; then
		mkdir -p "$root/owners" && printf '%s\n' "$real" >"$root/owners/.new" && sync "$root/owners/.new" &&
			mv -f "$root/owners/.new" "$root/owners/$1" && sync "$root/owners" || exit
	fi
	[ -d "$leaf" ] || { mkdir -m 700 "./$leaf" && sync .; } || exit
	[ -z "$5" ] || [ "$(stat -c %U "./$leaf")" = "$5" ] || refuse_mounts "$real"
}

# give_data PATH USER changes no folder that belongs to the user already.
give_data() {
	enter_parent "$1" || die "$1 is missing"
	enter_folder "$leaf"
	[ "$(stat -c %U .)" != "$2" ] || return 0
	refuse_mounts "$real"
	chown -hR "$2:" .
}

# check_purge OWNER follows enter_parent.
check_purge() {
	[ ! -L "$leaf" ] || die "$real is a link, which orchd does not follow; delete it by hand"
	refuse_others "$1" nested
	refuse_mounts "$real" self
}

# dispose_data OWNER PATH KNOWN FATE ASIDE leaves alone a folder that was never the member's.
dispose_data() {
	if enter_parent "$2"; then
		[ -n "$3" ] || is_recorded "$1" || return 0
		if [ -e "$leaf" ] || [ -L "$leaf" ]; then
			case $4 in
			purge) check_purge "$1" && rm -rf "./$leaf" ;;
			set-aside | fenced) refuse_others "$1" nested && mv -T "./$leaf" "./${5##*/}" && sync . ;;
			*) rmdir "./$leaf" 2>/dev/null || : ;;
			esac || exit
		fi
	else
		real=$2
	fi
	! is_recorded "$1" || rm "$root/owners/$1"
}

# inspect_data NAME OWNER PATH KNOWN claim|purge changes nothing. It prints what stands in the way, if anything does.
inspect_data() {
	obstacle=$(
		exec 2>&1
		enter_parent "$3" || exit 0
		if [ "$5" = claim ]; then
			check_claim "$2" "$3" "$4" || exit 3
		elif [ -n "$4" ] || is_recorded "$2"; then
			check_purge "$2"
		fi
	)
	case $? in
	0) [ "$5" = claim ] || [ -e "$3" ] || printf 'missing\t%s\n' "$1" ;;
	3) printf 'occupied\t%s\n' "$1" ;;
	*) printf 'refused\t%s\t%s\n' "$1" "$obstacle" ;;
	esac
}
