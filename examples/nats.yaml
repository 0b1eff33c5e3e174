# A NATS cluster. It needs a secret first:
#   openssl rand -hex 16 | orchctl secret set nats-route-password
service_type: nats
placement:
  count: 3
spec:
  requires:
    packages: [nats-server]
  command: [nats-server, --config, nats.conf]
  user: nats
  isolation: strict
  ports: {client: 4222, route: 6222, monitor: 8222}
  stop: {signal: INT}
  files:
    # Members tell each other of newcomers, so a change of this file needs no reload.
    - path: nats.conf
      content: |
        server_name: {{quote .Name}}
        server_tags: [{{quote (print "rack:" .Host.Rack)}}]
        port: {{.Ports.client}}
        http: "127.0.0.1:{{.Ports.monitor}}"
        cluster {
          name: {{quote .Service}}
          port: {{.Ports.route}}
          connect_retries: 30
          authorization { user: route, password: {{quote (secret "nats-route-password")}} }
          routes: [
          {{- range .Peers}}{{if ne .Name $.Name}}
            "nats://route:{{urlquery (secret "nats-route-password")}}@{{hostport .Host.Addr .Ports.route}}"
          {{- end}}{{end}}
          ]
        }
  health:
    # The check goes through SSH, so it reaches a port that only the host can.
    http: "http://127.0.0.1:{{.Ports.monitor}}/healthz"
