# shellcheck shell=sh
# Edits the authorized_keys of the user who logs in. A key is given as "TYPE BASE64".

find_file() {
	file=$(readlink -f "$HOME/.ssh/authorized_keys") && [ -f "$file" ]
}

# next_line sets line and end, which is empty for a last line that has no newline.
next_line() {
	end='\n'
	IFS= read -r line || { end='' && [ -n "$line" ]; }
}

has_key() {
	while next_line; do
		if is_key "$1"; then return 0; fi
	done <"$file"
	return 1
}

# is_key KEY tests the line, whatever blanks it has before the base64.
is_key() {
	case ${line#"${line%%[! 	]*}"} in '#'*) false ;; *[' 	']"${1#* }"*) true ;; *) false ;; esac
}

# rewrite FILTER ARGS... replaces the file in one step, with its owner and mode.
rewrite() {
	staged=$(mktemp "$file.orchd-XXXXXX") || exit
	if ! { cp -p "$file" "$staged" && chmod u+w "$staged" && "$@" <"$file" >"$staged" &&
		chmod "$(stat -c %a "$file")" "$staged" && sync "$staged" && mv -f "$staged" "$file" && sync "${file%/*}"; }; then
		rm -f "$staged"
		exit 1
	fi
}

# with_new OLD NEW gives the new key the options and comment of the old one.
with_new() {
	while next_line; do
		printf %s "$line" || return
		if is_key "$1"; then
			options_and_type=${line%%"${1#* }"*}
			printf '\n%s' "${options_and_type%"${1%% *}"*}$2${line#*"${1#* }"}" || return
		fi
		printf %b "$end" || return
	done
}

without() {
	while next_line; do
		is_key "$1" || printf %s%b "$line" "$end" || return
	done
}

# add_key OLD NEW prints "had" if the file has the old key.
add_key() {
	find_file && has_key "$1" || return 0
	echo had
	has_key "$2" || rewrite with_new "$1" "$2"
}

# remove_key OLD
remove_key() {
	if find_file && has_key "$1"; then rewrite without "$1"; fi
}
