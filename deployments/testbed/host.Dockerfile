ARG BASE
FROM $BASE
COPY boot.sh /usr/local/sbin/boot
COPY ceph-setup.sh /usr/local/sbin/ceph-setup
# Units that would reach for the real machine's kernel or consoles are masked.
RUN rm -f /etc/ssh/ssh_host_* /etc/machine-id /var/lib/dbus/machine-id \
 && systemctl mask getty.target console-getty.service systemd-udevd.service systemd-sysctl.service \
      systemd-binfmt.service proc-sys-fs-binfmt_misc.automount systemd-modules-load.service \
      systemd-logind.service systemd-pstore.service sys-kernel-config.mount sys-kernel-debug.mount \
      sys-kernel-tracing.mount ceph-crash.service apt-daily.timer apt-daily-upgrade.timer \
      fstrim.timer e2scrub_all.timer e2scrub_reap.service etcd.service nats-server.service haproxy.service \
      nfs-ganesha.service nfs-ganesha-lock.service nfs-ganesha-config.service rpcbind.service rpcbind.socket \
      nfs-client.target run-rpc_pipefs.mount proc-fs-nfsd.mount nvmf-autoconnect.service \
 && systemctl set-default multi-user.target \
 && install -d -m 0700 /root/.ssh
ENV container=docker
STOPSIGNAL SIGRTMIN+3
CMD ["/usr/local/sbin/boot"]
