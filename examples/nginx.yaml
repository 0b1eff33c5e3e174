# nginx from an image, in three racks. The hosts need no engine, and no way to the registry.
service_type: nginx
placement:
  count: 3
spec:
  image:
    ref: nginx:stable
    arch: [amd64]
  resources: {cpu: 100m, memory: 128M}
  ports: {http: 80}
  files:
    - path: /etc/nginx/conf.d/default.conf
      on_change: reload
      content: |
        server {
          listen {{.Ports.http}};
          location / { return 200 "hello from {{.Name}} in rack {{.Host.Rack}}\n"; }
        }
  health:
    http: "http://127.0.0.1:{{.Ports.http}}/"
