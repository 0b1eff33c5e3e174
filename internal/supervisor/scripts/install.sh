# shellcheck shell=sh
# shellcheck disable=SC2154 # variables come from fence.sh and daemon.sh
# shellcheck disable=SC2086 # the queues hold daemon names, which have no spaces or patterns
# Puts a daemon in its folder. The folder is never writable by the daemon's user.

to_stop='' to_start='' newborn=' '

# need_program NAME [PATH]
need_program() {
	own_path=$PATH PATH=${2:-$PATH}
	command -v "$1" >/dev/null
	set -- "$1" $?
	PATH=$own_path
	[ -n "$failed" ] || [ "$2" = 0 ] || fail "find the program" "$1 is not installed"
}

# need_library FILE PACKAGE
need_library() {
	for file in /usr/lib*/"$1" /usr/lib/*/"$1" /usr/local/lib*/"$1"; do
		[ ! -e "$file" ] || return 0
	done
	[ -n "$failed" ] || fail "find $1" "$2 is not installed"
}

# need_user NAME
need_user() {
	if [ -n "$failed" ]; then
		return 1
	elif ! id -u "$1" >/dev/null 2>&1; then
		fail "find the user" "there is no user $1"
	elif [ "$(id -u)" != 0 ] && [ "$(id -un)" != "$1" ]; then
		fail "become the user" "only root can run a daemon as $1"
	fi
}

# claim CLUSTER ID MANIFEST [OWN_DATA] writes a manifest before anything else, so that
# whatever a broken install leaves behind is known to be ours.
claim() {
	[ -z "$failed" ] || return 1
	if read_manifest; then
		[ "$manifest_cluster $manifest_id" = "$1 $2" ] || fail "claim the folder" "$dir belongs to another daemon"
	elif is_foreign; then
		fail "claim the unit" "$unit exists, and orchd did not write it"
	elif [ ! -e "$dir" ] && [ ! -L "$dir" ] && ! is_known; then
		unborn="$unborn$name "
		select_daemon "$name"
		# The mode is for the last part alone.
		if [ -n "${4:-}" ]; then set -- -m 700 "$dir/.orchd/../$4"; else set -- "$dir/.orchd"; fi
		try_tool "make the folder" mkdir -p "$@" && stage .orchd/born 644 '' ''
	else
		# A daemon whose folder was deleted under it cannot go on.
		if is_known; then stop_later; fi
		try_tool "make the folder" mkdir -p "$dir/.orchd" && true >"$dir/.orchd/born"
		put_manifest "$3"
	fi
}

# put_manifest TEXT
put_manifest() {
	[ -z "$apart" ] || return 0
	stage .orchd/manifest 600 '' "$1"
	publish .orchd/manifest
}

stop_later() {
	[ -n "$failed$apart" ] || to_stop="$to_stop $name"
}

# need_down puts the selected daemon's install off if it has come up since it was observed. A stop has to follow.
need_down() {
	[ -z "$failed" ] || return 0
	hold_back_off
	case $(main_pid) in '' | 0) ;; *) put_off ;; esac
}

stop_queued() {
	[ -z "$to_stop" ] || stop_daemons $to_stop
	to_stop=''
}

# clear_folder deletes what earlier installs listed, and leaves what the daemon wrote.
clear_folder() {
	[ -z "$failed" ] && [ -f "$dir/.orchd/paths" ] || return 0
	sort -ru "$dir/.orchd/paths" | while IFS= read -r path; do
		if [ -d "$dir/$path" ] && [ ! -L "$dir/$path" ]; then rmdir "$dir/$path"; else rm -f "$dir/$path"; fi 2>/dev/null
	done
	rm -f "$dir/.orchd/paths"
}

# list_paths PATH... notes paths, relative to the folder, for clear_folder.
list_paths() {
	[ -n "$failed" ] || printf '%s\n' "$@" >>"$dir/.orchd/paths"
}

# make_folder PATH makes one level below the daemon's folder. A link could lead out of it.
make_folder() {
	if [ -z "$failed" ] && [ -L "$dir/$1" ]; then
		fail "make $1" "it is a link, which could leave the daemon's folder"
	fi
	[ -d "$dir/$1" ] || try_tool "make $1" mkdir "$dir/$1"
}

# make_own_data NAME makes a data folder inside the daemon's own.
make_own_data() {
	[ -d "$dir/$1" ] || try_tool "make the data folder" mkdir -m 700 "$dir/$1"
}

# hand_over PATH USER gives the user a data folder.
hand_over() {
	case $1 in "$root/daemons/$name/"*) set -- "$dir/${1##*/}" "$2" ;; esac
	try "give $2 the data folder" give_data "$1" "$2"
}

# keep_started_env holds on to the environment of a process that runs on while its files are replaced. The next start
# lets go of it. One that is beside a manifest with no inputs is left over, since whoever wrote that does not let go.
keep_started_env() {
	[ -z "$failed$apart" ] || return 0
	if ! grep -qs '^inputs=' "$dir/.orchd/manifest"; then
		rm -f "$dir/.orchd/env.started"
	elif [ -f "$dir/.orchd/env" ] && [ ! -e "$dir/.orchd/env.started" ]; then
		try_tool "keep the environment" ln "$dir/.orchd/env" "$dir/.orchd/env.started"
	fi
}

# select_staged PATH sets staged to where a file is written first. A relative PATH is in the daemon's folder.
select_staged() {
	case $1 in
	/*) staged=$1.orchd-new ;;
	*) if [ -n "$apart" ]; then staged=$dir/$1; else staged=$dir/$1.orchd-new; fi ;;
	esac
}

# stage PATH MODE OWNER CONTENT writes a file for publish. CONTENT has printf's %b escapes.
stage() {
	select_staged "$1"
	if [ -n "$apart" ] && [ -z "$failed$3" ] && write_new "$2" "$4" 2>/dev/null; then return; fi
	try "write ${1##*/}" write_file "$staged" "$2" "$3" printf %b "$4"
}

# write_new MODE CONTENT starts no process. It fails where a umask cannot give the file its mode.
write_new() {
	[ $((0$1 & ~0666)) = 0 ] && [ ! -e "$staged" ] && [ ! -L "$staged" ] || return 1
	umask "$((~0$1 >> 6 & 7))$((~0$1 >> 3 & 7))$((~0$1 & 7))"
	printf %b "$2" >"$staged"
	set -- $?
	umask 022
	return "$1"
}

# stage_artifact PATH MODE OWNER HASH
stage_artifact() {
	select_staged "$1"
	try "copy ${1##*/}" write_file "$staged" "$2" "$3" cat "$root/artifacts/$4"
}

# write_file PATH MODE OWNER COMMAND...
write_file() {
	path=$1 mode=$2 owner=$3
	shift 3
	umask 077
	{ [ ! -L "$path" ] || rm "$path"; } && "$@" >"$path" && { [ -z "$owner" ] || chown "$owner:" "$path"; } && chmod "$mode" "$path"
}

# unpack HASH FOLDER unpacks apart from the daemon's files first, so that a bad archive changes none of them.
unpack() {
	try "unpack the artifact" unpack_archive "$root/artifacts/$1" "$dir/.orchd/unpacked" "$2"
}

unpack_archive() {
	rm -rf "$2" && mkdir "$2" && tar -x --no-same-owner --no-same-permissions -f "$1" -C "$2" && chmod -R u+w "$2" && chmod 755 "$2" && cd "$2" || return
	for own in .orchd*; do
		[ "$own" = '.orchd*' ] || die "the archive has $own, which is orchd's own"
	done
	find . ! -name . ! -path '*
*' | while IFS= read -r path; do printf '%s/%s\n' "$3" "${path#./}"; done >>"$dir/.orchd/paths"
	cp -alf . "$dir/$3" && cd / && rm -rf "$2" && sync -f "$dir"
}

# publish PATH... syncs the staged files and renames them, in order. A folder that is apart goes first, whole.
publish() {
	rename_staged "$@" || return
	[ -z "$apart" ] || unborn="${unborn%%" $name "*} ${unborn#*" $name "}" newborn="$newborn$name "
	select_daemon "$name"
}

rename_staged() {
	for path; do
		shift
		select_staged "$path"
		set -- "$@" "$staged"
	done
	if [ -n "$apart" ]; then
		try_tool "sync the files" sync "$@" "$dir/.orchd" "$dir" && try_tool "put the files in place" mv -T "$dir" "$root/daemons/$name"
	else
		try_tool "sync the files" sync "$@"
	fi || return
	for path; do
		case $path in "$root/new/"*) ;; *) try_tool "put the files in place" mv -fT "$path" "${path%.orchd-new}" || return ;; esac
	done
}

# drop_unborn deletes what an install that failed, or was cut short, has left apart.
drop_unborn() {
	unborn=' '
	for folder in "$root"/new/*; do
		[ ! -e "$folder" ] || rm -rf -- "$units/orchd-${folder##*/}.service.orchd-new" "$folder"
	done
}

# reload SIGNAL
reload() {
	[ -z "$failed" ] || return 1
	pid=$(main_pid)
	[ "${pid:-0}" = 0 ] || try "send $1" kill -s "$1" "$pid"
}

# start_later queues the selected daemon for start_queued.
start_later() {
	[ -n "$failed" ] || to_start="$to_start $name"
}

# start_queued makes the renames and links of them all last, before any starts.
start_queued() {
	[ -n "$to_start" ] || return 0
	set -- "$root/daemons"
	[ -z "${link:-}" ] || set -- "$@" "$units" "${link%/*}"
	for each in $to_start; do set -- "$@" "$root/daemons/$each/.orchd" "$root/daemons/$each"; done
	if sync "$@" 2>/dev/null; then
		start_daemons $to_start
	else
		trouble=$(sync "$@" 2>&1 && echo "sync failed at first")
		# A folder that someone has just deleted fails no other daemon.
		intact=''
		for each in $to_start; do
			select_daemon "$each"
			if [ -d "$dir/.orchd" ]; then intact="$intact $each"; else fail "sync the folder" "it has been deleted"; fi
		done
		if [ "$intact" != "$to_start" ]; then
			to_start=$intact
			start_queued
		else
			for each in $to_start; do select_daemon "$each" && fail "sync the folder" "$trouble"; done
		fi
	fi
}
