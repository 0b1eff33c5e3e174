service_type: host
hostname: h1
addr: 192.0.2.11
location: {datacenter: dc1, rack: r1}
labels: [mds, disk=ssd]
taints: ["dedicated=workers:NoSchedule"]
ssh: {user: ops, port: 2222}
status: cordoned
---
service_type: mds
service_id: myfs
placement:
  count: 3
  label: mds
  selector: "disk in (ssd,nvme),!legacy"
  hosts: [h1, h2]
  host_pattern: "h*"
  racks: [r1, r2, r3]
  tolerations: [{key: dedicated, operator: Equal, value: workers, effect: NoSchedule}]
  prefer: "disk=nvme"
  avoid: [rgw.east]
  max_per_host: 1
  max_per_rack: 2
  spread: strict
  max_skew: 3
  spread_by: rack
---
service_type: web
service_id: blue
placement: {count: 6}
spec:
  command: [bin/web, --listen, "{{.Host.Addr}}:{{.Ports.http}}"]
  env: {MODE: live}
  user: www-data
  ports: {http: 8080}
  files: [{path: web.conf, content: "rack = {{.Host.Rack}}", mode: "0640", on_change: reload}]
  artifacts: [{source: ./web, path: bin/web}, {source: site.tar, extract: true}]
  reload_signal: HUP
  stop: {signal: TERM, timeout: 30s, drain: 5s}
  validate: [bin/web, --check]
  limits: {open_files: 65536, memory: 2G, cpu: 200%}
  stateful: true
  data_dir: /srv/web
  health: {http: "http://{{.Host.Addr}}:{{.Ports.http}}/", restart_after: 1m}
  hooks: {before_add: [join], before_remove: [leave, now], ok_to_stop: [], before_rollout: [migrate]}
update: {max_unavailable: 2, min_ready: 1s, deadline: 2m, auto_rollback: true, canary: 25%, promote: 10m}
after: [mds.myfs, db]
replace_after: 15m
unmanaged: true
---
service_type: backup
job: {schedule: "30 2 * * *", time_zone: Europe/Berlin, timeout: 1h, retries: 2}
spec: {command: [bin/backup]}
---
service_type: daemon
service: mds.myfs
ordinal: 4
host: h1
state: Failed
active: true
