# shellcheck shell=sh
# Files that orchd keeps on a host, outside any daemon's folder.

# print_file FILE prints nothing if there is none.
print_file() { [ ! -e "$1" ] || cat "$1"; }

has_text() { printf '%s' "$2" | cmp -s - "$1"; }

# put_file FILE MODE OWNER TEXT renames a whole new file into place. One that is there keeps its mode and owner, and a link its target.
put_file() {
	! has_text "$1" "$4" || return 0
	mkdir -p "${1%/*}" && target=$(readlink -f "$1") && new=$(mktemp "$target.XXXXXX") || exit
	if [ -e "$target" ]; then
		chmod --reference="$target" "$new" && chown --reference="$target" "$new"
	else
		chmod "$2" "$new" && chown "$3:" "$new"
	fi && printf '%s' "$4" >"$new" && sync "$new" && mv -f "$new" "$target" && return
	rm -f "$new"
	exit 1
}

# replace_file FILE MODE OWNER OLD_TEXT TEXT is put_file, unless someone has changed the file since it was read.
replace_file() {
	if [ -s "$1" ] && ! has_text "$1" "$4" && ! has_text "$1" "$5"; then later "$1 has just changed"; fi
	put_file "$1" "$2" "$3" "$5"
}

# remove_file FILE TEXT leaves one with any other text.
remove_file() { ! has_text "$1" "$2" || rm -f "$1"; }

# set_aside_conf FILE FSID renames that of the cluster, since someone may have added to it.
set_aside_conf() { ! grep -qsF "$2" "$1" || mv -f "$1" "$1.removed-$2"; }
