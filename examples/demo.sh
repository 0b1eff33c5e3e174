#!/usr/bin/env bash
# Scales a real HTTP service over the racks of a sandbox. "make demo" builds what it needs.
set -euo pipefail
cd "$(dirname "$0")/.."

dir=$(mktemp -d)
bin/orchd dev --dir "$dir" >/dev/null &
sandbox=$!
trap 'kill "$sandbox" 2>/dev/null && wait "$sandbox"; rm -rf "$dir"' EXIT
export ORCHCTL_CONFIG=$dir/orchctl.yaml ORCHCTL_TOKEN=
until [ -f "$ORCHCTL_CONFIG" ]; do
	kill -0 "$sandbox"
	sleep 0.05
done

# orchctl shows the command, and its progress only if it fails.
orchctl() {
	printf '\n$ orchctl %s\n' "$*"
	bin/orchctl "$@" 2>"$dir/progress" || { cat "$dir/progress" >&2 && exit 1; }
}

show() {
	orchctl ps
	for addr in $(bin/orchctl host ls | awk 'NR > 1 && $6 > 0 { print $2 }'); do
		printf 'GET http://%s:8080/ -> ' "$addr"
		examples/bin/web --get "http://$addr:8080/"
	done
}

for host in h1 h2 h3 h4 h5 h6; do bin/orchctl host label "$host" web >/dev/null; done
orchctl host ls
orchctl apply -f examples/web.yaml
show
for count in 6 2; do
	orchctl service update web --count "$count"
	show
done
