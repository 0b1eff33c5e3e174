#!/bin/sh
# Prints a tar archive of a system with Debian's nginx, BusyBox and setpriv, and nothing else. It runs on a bare host.
set -eu
{
	apt-get update
	DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends nginx busybox
} >&2
root=$(mktemp -d)
chmod 755 "$root"
mkdir -p "$root/usr/bin" "$root/usr/lib" "$root/usr/lib64" "$root/var/log/nginx" "$root/var/lib/nginx" "$root/run/nginx" "$root/var/www/html"
for folder in bin lib lib64; do ln -s "usr/$folder" "$root/$folder"; done
ln -s /run "$root/var/run"
for file in /usr/sbin/nginx /bin/busybox /usr/bin/setpriv /etc/passwd /etc/group $(ldd /usr/sbin/nginx /bin/busybox /usr/bin/setpriv | grep -o '/lib[^ ]*\.so[^ ]*'); do
	install -D "$file" "$root$file"
done
cp -a /etc/nginx "$root/etc/"
for tool in sh cat ls id kill touch sleep grep env; do ln -s busybox "$root/bin/$tool"; done
# This is how images usually log.
ln -s /dev/stdout "$root/var/log/nginx/access.log"
ln -s /dev/stderr "$root/var/log/nginx/error.log"
tar -C "$root" -c .
