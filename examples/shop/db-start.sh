#!/bin/sh
# db-start.sh ADDRESS PORT makes the data folder a cluster at the first start, and runs PostgreSQL on it.
set -eu
# Debian keeps these programs off the PATH. Data is read only by the version that made it.
version=$(cat "$ORCH_DATA_DIR/PG_VERSION" 2>/dev/null || find /usr/lib/postgresql -mindepth 1 -maxdepth 1 -printf '%f\n' | sort -n | tail -n 1)
PATH=/usr/lib/postgresql/$version/bin:$PATH
[ -f "$ORCH_DATA_DIR/PG_VERSION" ] || initdb --pgdata "$ORCH_DATA_DIR" --encoding UTF8 --locale C.UTF-8 --pwfile password
exec postgres -D "$ORCH_DATA_DIR" -h "$1" -p "$2" -c hba_file="$PWD/pg_hba.conf"
