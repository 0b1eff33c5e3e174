# shellcheck shell=sh
# A daemon that notes what it was started with, and again at each reload. Its argument is its command's revision.
note() {
	{
		echo "command $revision"
		# shellcheck disable=SC2153 # the spec sets it
		echo "environment $REVISION"
		# shellcheck disable=SC3045 # dash has -n
		echo "unit $(ulimit -n)"
		find . "$ORCH_DATA_DIR" -path ./.orchd -prune -o -type f -exec sha256sum -- {} +
	} >"/run/$ORCH_SERVICE.new" 2>&1
	mv "/run/$ORCH_SERVICE.new" "/run/$ORCH_SERVICE.seen"
}

revision=$1
trap note HUP
note
while :; do
	sleep infinity &
	wait
done
