#!/usr/bin/env bash
# dist.sh NFPM "OS/ARCH..." BUILD-FLAG... replaces dist/ with the archives, packages and checksums. "make dist" runs it, after "make build".
set -euo pipefail
umask 022

here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
cd "$here/../.."
nfpm=$(realpath "$1") targets=$2
shift 2

version=$(bin/orchd version)
version=${version#orchd }
if ! [[ $version =~ ^v?[0-9]+\.[0-9]+\.[0-9]+ ]]; then
	echo "dist: $version is no version for a package; build in a Git clone, or give one: make dist VERSION=v1.2.3" >&2
	exit 1
fi
export VERSION=${version#v} CGO_ENABLED=0

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir "$work/dist"
go run -trimpath ./deployments/packaging/manual share "$work/share"
gzip -9n "$work"/share/man/*/*

for target in $targets; do
	os=${target%/*} arch=${target#*/} programs=(./cmd/orchd ./cmd/orchctl) name=orchd
	if [ "$os" != linux ]; then programs=(./cmd/orchctl) name=orchctl; fi
	name+=_${VERSION}_${os}_$arch
	tree=$work/$name
	echo "dist: $name" >&2

	GOOS=$os GOARCH=$arch go build "$@" -o "$tree/bin/" "${programs[@]}"
	cp -R "$work/share" "$tree"
	install -m 644 LICENSE "$tree"
	if [ "$os" = linux ]; then
		install -D -m 644 deployments/orchd.service "$tree/lib/systemd/system/orchd.service"
		install -D -m 644 deployments/orchd.sysusers "$tree/lib/sysusers.d/orchd.conf"
		install -D -m 644 "$here/orchd.yaml" "$tree/etc/orchd/orchd.yaml"
	else
		rm -r "$tree/share/man/man8"
		find "$tree/share" -name '*orchd*' -type f -delete
	fi
	tar -C "$work" --sort=name --owner=0 --group=0 --numeric-owner -czf "$work/dist/$name.tar.gz" "$name"

	if [ "$os" = linux ]; then
		cp -R "$here/scripts" "$tree"
		for format in deb rpm; do
			(cd "$tree" && GOARCH=$arch "$nfpm" package --config "$here/nfpm.yaml" --packager $format --target "$work/dist" >/dev/null)
		done
	fi
done

(cd "$work/dist" && sha256sum -- * >../SHA256SUMS && mv ../SHA256SUMS .)
rm -rf dist
mv "$work/dist" dist
ls dist
