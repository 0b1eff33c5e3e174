# A host with nothing but sshd, systemd and a folder of packages. No package's service is masked, so a test sees if one starts.
ARG BASE
FROM $BASE
COPY boot.sh /usr/local/sbin/boot
COPY disk-nodes.sh /usr/local/sbin/disk-nodes
# Units that would reach for the real machine's kernel or consoles are masked.
RUN rm -f /etc/ssh/ssh_host_* /etc/machine-id \
 && systemctl mask getty.target console-getty.service systemd-udevd.service systemd-binfmt.service \
      proc-sys-fs-binfmt_misc.automount systemd-modules-load.service systemd-logind.service systemd-pstore.service \
      sys-kernel-config.mount sys-kernel-debug.mount sys-kernel-tracing.mount apt-daily.timer apt-daily-upgrade.timer \
      fstrim.timer e2scrub_all.timer e2scrub_reap.service \
 && systemctl set-default multi-user.target \
 && install -d -m 0700 /root/.ssh
ENV container=docker
STOPSIGNAL SIGRTMIN+3
CMD ["/usr/local/sbin/boot"]
