# A whole Ceph cluster on six bare hosts in three racks: a file system, and S3 on port 8080.
#   orchctl apply -f examples/ceph.yaml --dry-run    lists the disks that it would write to
#   orchctl apply -f examples/ceph.yaml --yes
service_type: host
hostname: h1
location: {rack: r1}
labels: [_admin]
---
service_type: host
hostname: h2
location: {rack: r1}
---
service_type: host
hostname: h3
location: {rack: r2}
---
service_type: host
hostname: h4
location: {rack: r2}
---
service_type: host
hostname: h5
location: {rack: r3}
---
service_type: host
hostname: h6
location: {rack: r3}
---
service_type: ceph
spec:
  # Hosts with more than one network need this too:
  # public_network: 192.0.2.0/24
  failure_domain: rack
  filesystems: [myfs]
config:
  # Ceph warns once a monitor's file system is 70% full, which a shared one often is.
  mon_data_avail_warn: 10
---
service_type: mon
placement: {count: 3}
---
service_type: mgr
placement: {count: 2}
---
service_type: osd
service_id: all
placement: {host_pattern: "h[1-6]"}
spec:
  # Every blank disk. The default method, lvm, needs a kernel with the device mapper.
  data_devices: {all: true}
  method: raw
---
service_type: mds
service_id: myfs
placement: {count: 2}
---
service_type: rgw
service_id: s3
placement: {count: 2}
spec: {rgw_frontend_port: 8080}
