#!/bin/sh
# Even a purge leaves /var/lib/orchd and its owner: it may hold the only copy of the cluster's keys.
set -e
if [ -d /run/systemd/system ]; then systemctl daemon-reload; fi
