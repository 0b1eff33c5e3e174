# A web service, shipped as an artifact. "make examples" builds bin/web.
service_type: web
placement:
  count: 3
spec:
  command: [bin/web, --listen, "{{hostport .Host.Addr .Ports.http}}"]
  env: {GREETING: hello}
  ports: {http: 8080}
  artifacts:
    - {source: bin/web, path: bin/web}
  health:
    http: "http://{{hostport .Host.Addr .Ports.http}}/"
