# shellcheck shell=sh
# shellcheck disable=SC2154 # probe is the text of probe.sh

# folder_state PATH prints nothing if the disk does not answer.
folder_state() {
	timeout -s KILL 5 sh -c "$probe" - "$1" 2>/dev/null
}

# show_data NAME PATH
show_data() {
	printf 'data\t%s\t%s\n' "$1" "$(folder_state "$2")"
}
