# One image for servers and hosts: the testbed's host, with the files that rig.sh lays out.
ARG HOST
FROM $HOST
COPY root /
