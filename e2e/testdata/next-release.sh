#!/bin/sh
# Brings a bare host's Ceph up to that in /srv/next, and notes when.
set -eu
date -u +%FT%T.%NZ >>/root/upgraded
echo 'deb [trusted=yes] file:/srv/next ./' >/etc/apt/sources.list
apt-get -qq update
dpkg-query -W -f '${db:Status-Status} ${Package}\n' 'ceph*' radosgw | sed -n 's/^installed //p' |
	xargs apt-get -qq -y --no-install-recommends -o Dpkg::Options::=--force-confold install
