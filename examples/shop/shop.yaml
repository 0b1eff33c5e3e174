# The application: a POST to /cgi-bin/orders adds an order, and a GET counts them.
service_type: shop
after: [db, db-logins]
placement:
  count: ${var.count}
spec:
  requires:
    packages: [busybox, postgresql-client]
  command: [busybox, httpd, -f, -p, "{{.Ports.http}}", -h, site]
  user: nobody
  ports: {http: 8080}
  env:
    PGHOST: '{{(index (members "db") 0).Host.Addr}}'
    PGDATABASE: shop
    PGUSER: shop_${var.login}
    PGPASSWORD: '{{secret "shop-${var.login}"}}'
  files:
    - {path: site/cgi-bin/orders, source: orders.sh, mode: "0755"}
    - {path: migrate.sh, source: migrate.sh}
    - {path: migrations/001-orders.sql, source: migrations/001-orders.sql}
  health:
    http: "http://{{hostport .Host.Addr .Ports.http}}/cgi-bin/orders"
    restart_after: 1m
  hooks:
    before_rollout: [sh, migrate.sh]
