#!/bin/sh
# Prints a tar archive of a system that has BusyBox, Dropbear, their libraries and nothing else.
set -eu
mkdir /system && cd /system
mkdir -p bin etc/dropbear root tmp
chmod 1777 tmp
cp /bin/busybox /usr/sbin/dropbear bin
for applet in $(busybox --list); do ln -s busybox "bin/$applet"; done
ldd bin/busybox bin/dropbear | grep -o '[[:space:]]/[^ ]*' | sort -u | xargs cp -L --parents -t .
printf '%s\n' root:x:0:0::/root:/bin/sh nobody:x:65534:65534::/nonexistent:/bin/false >etc/passwd
printf '%s\n' root:x:0: nogroup:x:65534: >etc/group
dropbearkey -t ed25519 -f etc/dropbear/dropbear_ed25519_host_key >&2
echo '::respawn:/bin/dropbear -F' >etc/inittab
tar -c .
