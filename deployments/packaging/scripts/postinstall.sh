#!/bin/sh
# The server is not started here: it may need a join token first. One that runs gets the new binary.
set -e
systemd-sysusers orchd.conf
if [ -d /run/systemd/system ]; then
	systemctl daemon-reload
	systemctl try-restart orchd.service || echo "orchd did not start again: see journalctl -u orchd" >&2
fi
