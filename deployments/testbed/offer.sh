#!/bin/sh
# offer.sh ROOT LIST is a hook for mmdebstrap. It downloads the listed packages, and what they depend on,
# to a folder in the new system, and makes that folder the only source of its apt.
set -eu
root=$1 folder=/srv/packages
mkdir -p "$root$folder/partial"
APT_CONFIG=$MMDEBSTRAP_APT_CONFIG xargs apt-get install -qq --download-only -o "Dir::Cache::archives=$root$folder" <"$2"
cd "$root$folder"
rm -rf partial lock
for file in *.deb; do
	# apt would read the % in a version's epoch as an escape.
	name=$(echo "$file" | tr % _)
	[ "$name" = "$file" ] || mv "$file" "$name"
	dpkg-deb --field "$name"
	printf 'Filename: ./%s\nSize: %s\nSHA256: %s\n\n' "$name" "$(stat -c %s "$name")" "$(sha256sum <"$name" | cut -d' ' -f1)"
done >Packages
echo "deb [trusted=yes] file:$folder ./" >"$root/etc/apt/sources.list"
