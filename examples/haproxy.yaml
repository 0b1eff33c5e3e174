# HAProxy in front of web.yaml. It lists the daemons of web that are ready, and reloads
# whenever that list changes, so a release of web drops no request.
service_type: haproxy
placement:
  count: 1
spec:
  requires:
    packages: [haproxy]
  # -W runs a master process, which reloads on USR2 and keeps its pid.
  command: [haproxy, -W, -db, -f, haproxy.cfg]
  # A config with a mistake in it never replaces the one that works.
  validate: [haproxy, -c, -f, haproxy.cfg]
  user: haproxy
  isolation: strict
  # With this, its port may be 80 or 443.
  capabilities: [NET_BIND_SERVICE]
  reload_signal: USR2
  ports: {http: 8000}
  files:
    - path: haproxy.cfg
      on_change: reload
      content: |
        global
          maxconn 1000
          hard-stop-after 30s
        defaults
          mode http
          timeout connect 2s
          timeout client 30s
          timeout server 30s
          # After a reload, the old process answers once more on each idle connection, and does not cut it.
          option idle-close-on-response
          # That process has the old list, so its idle connections have to end within web's stop.drain, 5s.
          timeout http-keep-alive 3s
          # A listed host whose name does not resolve would otherwise fail validate, and keep every later list out.
          default-server init-addr libc,none
          # These are for a crash or a lost host. A release needs neither.
          retries 3
          option redispatch 1
        frontend http
          bind {{hostport .Host.Addr .Ports.http}}
          monitor-uri /healthz
          default_backend web
        backend web
          balance roundrobin
        {{- range ready "web"}}
          server {{.Name}} {{hostport .Host.Addr .Ports.http}} check inter 1s
        {{- end}}
  health:
    http: "http://{{hostport .Host.Addr .Ports.http}}/healthz"
