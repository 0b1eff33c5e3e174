# The testbed: three orchd servers, six hosts and a Ceph cluster, all under real systemd.
# "make testbed" builds the images, starts this and enrols the hosts.
# For bare hosts, testbed.sh adds a second file, which lets each use its own disks.
version: "2.4"

x-machine: &machine
  image: orchd-testbed-host
  # What systemd needs to run as pid 1 without "privileged".
  cap_add: [SYS_ADMIN]
  security_opt: [apparmor=unconfined]
  tmpfs: [/run, /run/lock]

x-host: &host
  <<: *machine
  image: "orchd-testbed-host${ORCHD_TESTBED_BARE:-}"
  # A reboot ends the container.
  restart: unless-stopped

x-server: &server
  <<: *machine
  image: orchd-testbed-server

services:
  orchd1: {<<: *server, hostname: orchd1, ports: ["127.0.0.1:${ORCHD_TESTBED_PORTS:-1744}1:7440"]}
  orchd2: {<<: *server, hostname: orchd2, ports: ["127.0.0.1:${ORCHD_TESTBED_PORTS:-1744}2:7440"]}
  orchd3: {<<: *server, hostname: orchd3, ports: ["127.0.0.1:${ORCHD_TESTBED_PORTS:-1744}3:7440"]}
  # A monitor cannot change its address.
  h1: {<<: *host, hostname: h1, networks: {default: {ipv4_address: "${ORCHD_TESTBED_NET:-172.29.77}.101"}}}
  h2: {<<: *host, hostname: h2, networks: {default: {ipv4_address: "${ORCHD_TESTBED_NET:-172.29.77}.102"}}}
  h3: {<<: *host, hostname: h3, networks: {default: {ipv4_address: "${ORCHD_TESTBED_NET:-172.29.77}.103"}}}
  h4: {<<: *host, hostname: h4, networks: {default: {ipv4_address: "${ORCHD_TESTBED_NET:-172.29.77}.104"}}}
  h5: {<<: *host, hostname: h5, networks: {default: {ipv4_address: "${ORCHD_TESTBED_NET:-172.29.77}.105"}}}
  h6: {<<: *host, hostname: h6, networks: {default: {ipv4_address: "${ORCHD_TESTBED_NET:-172.29.77}.106"}}}
  ceph:
    <<: *machine
    hostname: ceph
    networks:
      default: {ipv4_address: "${ORCHD_TESTBED_NET:-172.29.77}.200"}

networks:
  default:
    ipam:
      config: [{subnet: "${ORCHD_TESTBED_NET:-172.29.77}.0/24"}]
