# HAProxy in front of the shop. ../haproxy.yaml explains its settings.
service_type: lb
placement: {count: 1}
spec:
  requires:
    packages: [haproxy]
  command: [haproxy, -W, -db, -f, haproxy.cfg]
  validate: [haproxy, -c, -f, haproxy.cfg]
  user: haproxy
  isolation: strict
  reload_signal: USR2
  ports: {http: 8000}
  files:
    - {path: haproxy.cfg, source: haproxy.cfg, on_change: reload}
  health:
    http: "http://{{hostport .Host.Addr .Ports.http}}/healthz"
