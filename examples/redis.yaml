# Redis with a replica in each other rack, and three Sentinels that fail over between them.
# First: openssl rand -hex 16 | orchctl secret set redis-password
# Both programs copy the password into files of their own, so change it there with CONFIG SET and SENTINEL SET too.
service_type: redis
placement:
  count: 3
spec:
  requires:
    packages: {apt: [redis-server], dnf: [redis]}
    # On a machine, and not in a container, Redis also wants vm.overcommit_memory: 1.
    sysctls: {net.core.somaxconn: 8192}
  command: [sh, start.sh]
  user: redis
  isolation: strict
  stateful: true
  resources: {cpu: 250m, memory: 512M}
  ports: {client: 6379}
  env:
    REDISCLI_AUTH: '{{secret "redis-password"}}'
    BOOTSTRAP: "{{.Bootstrap}}"
    OTHERS: "{{range .Peers}}{{if ne .Name $.Name}}{{.Host.Addr}},{{.Ports.client}} {{end}}{{end}}"
  health:
    command: [sh, -c, "redis-cli -p {{.Ports.client}} ping | grep -qx PONG"]
  files:
    - {path: start.sh, source: redis-start.sh}
    - path: settings.conf
      content: |
        port {{.Ports.client}}
        tcp-backlog 8192
        dir {{quote .DataDir}}
        appendonly yes
        maxmemory 384mb
        replica-announce-ip {{.Host.Addr}}
        requirepass {{quote (secret "redis-password")}}
        masterauth {{quote (secret "redis-password")}}
---
service_type: sentinel
placement:
  count: 3
spec:
  requires:
    packages: {apt: [redis-sentinel], dnf: [redis]}
    users: [sentinel]
  command: [redis-sentinel, "{{.DataDir}}/sentinel.conf"]
  user: sentinel
  isolation: strict
  resources: {cpu: 50m, memory: 64M}
  ports: {client: 26379}
  health:
    tcp: "{{.Ports.client}}"
  files:
    # Sentinel rewrites this file with what it learns, such as who the master is by now.
    - path: sentinel.conf
      once: true
      content: |
        port {{.Ports.client}}
        dir {{quote .DataDir}}
        requirepass {{quote (secret "redis-password")}}
        sentinel resolve-hostnames yes
        sentinel announce-hostnames yes
        sentinel announce-ip {{.Host.Addr}}
        {{- with index (members "redis") 0}}
        sentinel monitor main {{.Host.Addr}} {{.Ports.client}} 2
        {{- end}}
        sentinel auth-pass main {{quote (secret "redis-password")}}
        sentinel down-after-milliseconds main 5000
