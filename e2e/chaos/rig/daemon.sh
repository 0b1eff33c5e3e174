#!/bin/bash
# daemon.sh SERVICE ORDINAL RELEASE [NAME] does nothing but note its start and its stop in the host's audit log.
# With a NAME it is that daemon of a job, and ends by itself. It has no children, so it is one line of the process list.
service=$1 ordinal=$2 release=$3 name=${4-} assignment='' stopping='' run=0
trap 'stopping=yes' TERM

# The age is that of the process, in hundredths of a second. orchd counts it as ready before it has got to its note.
note() {
	local now=${EPOCHREALTIME/./} stat uptime
	read -r -a stat </proc/$$/stat
	read -r uptime _ </proc/uptime
	echo "$now $1 $service $ordinal $assignment $$ $release $run $((10#${uptime/./} - stat[21]))" >>/var/log/chaos-audit
}

while IFS='=' read -r key value; do
	[ "$key" != id ] || assignment=$value
done <.orchd/manifest

# The attempt's token is TIME.RUN.ATTEMPT.
[ -z "$name" ] || IFS=. read -r _ run _ <"/var/lib/orchd-host/run/$name:attempt"

note start
# A read from a terminal that nobody types on is a sleep without a child.
if [ -n "$name" ]; then
	read -r -t 0.4 </dev/ptmx
else
	while [ -z "$stopping" ]; do read -r -t 0.2; done </dev/ptmx
fi
note stop
