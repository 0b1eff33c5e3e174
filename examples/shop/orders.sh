#!/bin/sh
query='SELECT count(*) FROM orders'
if [ "$REQUEST_METHOD" = POST ]; then
	cat >/dev/null
	query='INSERT INTO orders DEFAULT VALUES RETURNING id'
fi
if answer=$(psql --no-psqlrc --quiet --tuples-only --no-align --command "$query"); then
	printf 'Content-Type: text/plain\r\n\r\n%s\n' "$answer"
else
	printf 'Status: 503 Service Unavailable\r\n\r\n'
fi
