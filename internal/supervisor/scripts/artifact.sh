# shellcheck shell=sh
# shellcheck disable=SC2154 # root comes from fence.sh
# SFTP has no sudo, so an artifact arrives in a folder of the user who logs in.

open_incoming() {
	umask 077
	rm -rf "$root/incoming" && mkdir -p "$root/incoming" "$root/artifacts" || exit
	[ -z "${SUDO_UID:-}" ] || chown "$SUDO_UID" "$root/incoming"
}

# accept_artifact NAME HASH
accept_artifact() {
	file=$root/incoming/$1
	chown "$(id -u)" "$root/incoming" "$file" && chmod 600 "$file" && sum=$(sha256sum <"$file") || exit
	if [ "${sum%% *}" != "$2" ]; then
		rm -f "$file"
		die "it arrived with sha256 ${sum%% *}"
	fi
	sync "$file" && mv -f "$file" "$root/artifacts/$2"
}
