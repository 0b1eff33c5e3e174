#!/usr/bin/env bash
# vm-image.sh prints the folder with root.img, vmlinuz and initrd.img for the virtual machines of e2e/vm.
# It builds them once for each version of this file, under the user's cache folder.
# The image has no SSH keys: each test writes its own into its copy.
set -euo pipefail

packages=(
	systemd systemd-sysv udev dbus openssh-server procps iproute2 e2fsprogs
	linux-image-cloud-amd64 initramfs-tools zstd
	ceph-common ceph-mon ceph-mgr ceph-osd lvm2 cryptsetup-bin
)
# No test needs these, and under emulation each takes time from the boot or from the test.
masked=(
	getty.target serial-getty@.service ceph-crash.service rbdmap.service
	apt-daily.timer apt-daily-upgrade.timer dpkg-db-backup.timer logrotate.timer fstrim.timer
	e2scrub_all.timer e2scrub_reap.service systemd-pstore.service
	sys-kernel-debug.mount sys-kernel-tracing.mount
)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/orchd/vm
image=$cache/$(sha256sum <"${BASH_SOURCE[0]}" | cut -c1-16)
PATH=$PATH:/usr/sbin:/sbin

say() { printf 'vm-image: %s\n' "$*" >&2; }

die() {
	say "$*"
	exit 1
}

# need COMMAND PACKAGE
need() { command -v "$1" >/dev/null || die "$1 is missing; install it, on Debian with: apt-get install $2"; }

# quietly COMMAND... shows the output only if the command fails.
quietly() {
	local output
	output=$("$@" 2>&1) || die "$1 failed:"$'\n'"$(tail -n 30 <<<"$output")"
}

# put PATH LINE... writes a file of the new system.
put() {
	mkdir -p "$(dirname "$root$1")"
	printf '%s\n' "${@:2}" >"$root$1"
}

# configure ROOT runs when the packages are installed.
configure() {
	local root=$1 unit
	put /etc/hostname vm1
	put /etc/hosts '127.0.0.1 localhost' '10.0.2.15 vm1'
	put /etc/fstab '/dev/vda / ext4 noatime 0 0'
	# Without IPv6, network-online.target waits for no router.
	put /etc/systemd/network/eth0.network '[Match]' Name=eth0 \
		'[Network]' Address=10.0.2.15/24 Gateway=10.0.2.2 LinkLocalAddressing=no IPv6AcceptRA=no
	put /etc/ssh/sshd_config.d/vm.conf 'HostKey /etc/ssh/ssh_host_ed25519_key'
	rm -f "$root"/etc/ssh/ssh_host_* "$root/etc/resolv.conf"
	install -d -m 0700 "$root/root/.ssh"
	for unit in "${masked[@]}"; do ln -sf /dev/null "$root/etc/systemd/system/$unit"; done
	chroot "$root" systemctl enable systemd-networkd.service
	chroot "$root" systemctl set-default multi-user.target

	# With sd_mod loaded before the controller's driver, disks are named in the order of their SCSI targets.
	put /etc/initramfs-tools/modules virtio_pci virtio_blk sd_mod virtio_scsi
	put /etc/initramfs-tools/conf.d/vm MODULES=list RESUME=none
	chroot "$root" update-initramfs -u
}

# pack FOLDER turns root.tar into the image's three files. It has to run as root, to keep the files' owners.
pack() {
	cd "$1"
	trap 'rm -rf root root.tar' EXIT
	mkdir root
	tar -xf root.tar -C root --numeric-owner --xattrs --xattrs-include='*' --exclude='./dev/*'
	cp root/boot/vmlinuz-* vmlinuz
	cp root/boot/initrd.img-* initrd.img
	# With a machine ID, systemd does not take the boot for a first one, at which it would enable every unit.
	tr -d - </proc/sys/kernel/random/uuid >root/etc/machine-id
	# Monitors warn when their file system is mostly full. The unused part takes no space.
	mke2fs -q -t ext4 -E lazy_itable_init=0 -d root root.img 16G
}

build() {
	local check_expiry=true as_root=() self
	self=$(realpath "${BASH_SOURCE[0]}")
	[ "$(id -u)" = 0 ] || as_root=(unshare --map-auto --map-root-user)
	# mmdebstrap ignores this machine's apt settings. A mirror that serves snapshots needs this one.
	if command -v apt-config >/dev/null; then eval "$(apt-config shell check_expiry Acquire::Check-Valid-Until/b)"; fi
	work=$(mktemp -d "$cache/building.XXXXXX")
	trap 'rm -rf "$work"' EXIT
	quietly mmdebstrap --variant=minbase --architectures=amd64 --include="${packages[*]}" \
		--aptopt="Acquire::Check-Valid-Until \"$check_expiry\"" \
		--dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt=force-unsafe-io \
		--customize-hook="'$self' configure \"\$1\"" bookworm "$work/root.tar"
	quietly "${as_root[@]}" "$self" pack "$work"
	mv "$work" "$image"
}

case ${1:-} in
configure | pack) "$@" ;;
'')
	need qemu-system-x86_64 qemu-system-x86
	need debugfs e2fsprogs
	mkdir -p "$cache"
	# A second caller waits for the first one's image.
	exec 9<"$cache"
	flock 9
	if [ ! -d "$image" ]; then
		need mmdebstrap 'mmdebstrap uidmap'
		say "building the image, once; this takes a few minutes"
		build
	fi
	echo "$image"
	;;
*) die "usage: vm-image.sh" ;;
esac
