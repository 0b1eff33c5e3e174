# HAProxy in front of web.yaml. When web is scaled, the backend list is written
# again and HAProxy reloads it.
service_type: haproxy
placement:
  count: 1
spec:
  requires:
    packages: [haproxy]
  # -W runs a master process, which reloads on USR2 and keeps its pid.
  command: [haproxy, -W, -db, -f, haproxy.cfg]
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
          retries 3
          retry-on conn-failure empty-response
          option redispatch 1
        frontend http
          bind {{hostport .Host.Addr .Ports.http}}
          monitor-uri /healthz
          default_backend web
        backend web
          balance roundrobin
        {{- range members "web"}}
          server {{.Name}} {{hostport .Host.Addr .Ports.http}} check inter 1s
        {{- end}}
  health:
    http: "http://{{hostport .Host.Addr .Ports.http}}/healthz"
