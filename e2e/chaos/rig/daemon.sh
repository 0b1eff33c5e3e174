#!/bin/bash
# daemon.sh SERVICE ORDINAL does nothing but note its start and its stop in the host's audit log.
# It has no children, so it is one line of the process list.
service=$1 ordinal=$2 assignment='' stopping=''
trap 'stopping=yes' TERM

note() { echo "${EPOCHREALTIME/./} $1 $service $ordinal $assignment $$" >>/var/log/chaos-audit; }

while IFS='=' read -r key value; do
	[ "$key" != id ] || assignment=$value
done <.orchd/manifest

note start
# A read from a terminal that nobody types on is a sleep without a child.
while [ -z "$stopping" ]; do read -r -t 0.2; done </dev/ptmx
note stop
