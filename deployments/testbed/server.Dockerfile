FROM orchd-testbed-host
COPY orchd orchctl /usr/bin/
COPY orchd.service /lib/systemd/system/
COPY orchd.sysusers /usr/lib/sysusers.d/orchd.conf
RUN systemd-sysusers && systemctl disable ssh.service
