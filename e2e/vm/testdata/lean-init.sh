#!/bin/sh
# The first process of a lean machine. It does what udev, networkd and fstab would, and then becomes systemd.
# systemd sees only the units in /etc/systemd/system, and those that are written here.
set -eu
export PATH=/usr/sbin:/usr/bin
mount -t devtmpfs devtmpfs /dev
mount -t tmpfs tmpfs /run
modprobe -a virtio_pci virtio_net
ip -batch - <<END
link set eth0 up
address add 10.0.2.15/24 dev eth0
END

# With a name that is not below /dev, systemd does not wait for udev to announce the disk.
# The kernel's command line has the options.
cd /dev
mount --no-canonicalize -t ext4 -o "${mount_options:?}" nvme0n2 /var/lib/orchd-host
mount --no-canonicalize -t ext4 -o "$mount_options" nvme0n3 /srv

mkdir /run/lean /run/sshd
cd /run/lean
for target in sysinit basic network-online; do
	printf '[Unit]\nDefaultDependencies=no\n' >$target.target
done
printf '[Unit]\nWants=lean-sshd.service\nAllowIsolate=yes\n' >multi-user.target
cat >lean-sshd.service <<END
[Service]
Type=notify
ExecStart=/usr/sbin/sshd -D -e -o UsePAM=no -o LogLevel=ERROR
ExecStartPost=/bin/echo lean machine is up
END
# There is no journal, and a server's unit may not open the console.
mkdir orchd.service.d
printf '[Service]\nStandardOutput=append:/run/orchd.log\n' >orchd.service.d/output.conf

cd /
export SYSTEMD_UNIT_PATH=/etc/systemd/system:/run/lean SYSTEMD_GENERATOR_PATH=/run/none SYSTEMD_ENVIRONMENT_GENERATOR_PATH=/run/none
exec /lib/systemd/systemd --unit=multi-user.target --default-standard-output=tty
