#!/bin/sh
set -eu
cd "$ORCH_DATA_DIR"
dump=shop-$(date -u +%Y%m%dT%H%M%SZ).dump
# A dump gets its name only once it is whole.
pg_dump --format custom --file unfinished
mv unfinished "$dump"
find . -name 'shop-*.dump' -mtime +7 -delete
echo "wrote $PWD/$dump"
