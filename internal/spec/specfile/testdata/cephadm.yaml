service_type: host
hostname: h1
location: {root: default, room: b, row: 2, rack: r1}
labels: [_admin, _no_schedule]
status: ''
---
service_type: mds
service_id: spare
service_name: mds.spare
placement:
  hosts:
  - {hostname: h2, name: '', network: ''}
  - h1
unmanaged: true
config:
  mds cache-reservation: 0.10
  debug_mds: 1/5
spec:
  shared: true
status: {running: 2, size: 2}
events:
- service was created
---
service_type: rgw
service_id: east
placement: {host_pattern: '*', count_per_host: 2}
networks: [192.0.2.0/24]
spec:
  rgw_realm: r
  rgw_zonegroup: g
  rgw_zone: z
  rgw_frontend_port: 8443
  rgw_frontend_type: beast
  rgw_exit_timeout_secs: 120
  ssl: true
  tls_secret: pem
---
service_type: nfs
service_id: home
spec:
  port: 12049
  pool: p
  namespace: ns
  fs: myfs
  pseudo: /home
  clients: ['2001:db8::/32']
