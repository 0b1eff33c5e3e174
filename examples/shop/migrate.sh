#!/bin/sh
# Applies the files in migrations/ that the database does not have yet, each in one transaction with its record.
set -eu
sql() { psql --no-psqlrc --quiet --tuples-only --no-align --set ON_ERROR_STOP=1 "$@"; }

echo "looking for new migrations"
sql --command 'SET client_min_messages = warning' --command 'CREATE TABLE IF NOT EXISTS migrations (name text PRIMARY KEY)'
applied=$(sql --command 'SELECT name FROM migrations')
for file in migrations/*.sql; do
	if ! echo "$applied" | grep -Fqx "$file"; then
		echo "applying $file"
		echo "INSERT INTO migrations VALUES (:'name')" | sql --single-transaction --set name="$file" --file "$file" --file -
	fi
done
