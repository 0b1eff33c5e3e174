# Prometheus' node exporter, on every host.
service_type: node-exporter
placement:
  host_pattern: "*"
spec:
  requires:
    packages: {apt: [prometheus-node-exporter]}
    users: [node-exporter]
  command: [prometheus-node-exporter, "--web.listen-address=:{{.Ports.metrics}}"]
  user: node-exporter
  isolation: strict
  resources: {cpu: 50m, memory: 64M}
  ports: {metrics: 9100}
  health:
    http: "http://127.0.0.1:{{.Ports.metrics}}/"
