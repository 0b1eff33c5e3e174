# The base image where a registry can be reached. Elsewhere testbed.sh builds the same with mmdebstrap.
ARG SUITE
FROM debian:$SUITE
COPY packages.txt /tmp/
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive xargs apt-get install -y --no-install-recommends </tmp/packages.txt \
 && rm -rf /var/lib/apt/lists/* /tmp/packages.txt
