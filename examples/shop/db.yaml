# PostgreSQL, on one host. README.md beside this file says how to run the stack.
service_type: db
placement: {count: 1}
spec:
  requires:
    packages: [postgresql]
  command: [sh, start.sh, "{{.Host.Addr}}", "{{.Ports.sql}}"]
  user: postgres
  stateful: true
  ports: {sql: 5432}
  # INT is a fast shutdown. TERM would wait for every client to leave.
  stop: {signal: INT}
  files:
    - {path: start.sh, source: db-start.sh}
    # Only the first start reads it.
    - {path: password, content: '{{secret "db-admin"}}', on_change: none}
    - path: pg_hba.conf
      on_change: reload
      content: |
        local all postgres peer
        host  all all samenet scram-sha-256
  health:
    command: [pg_isready, -h, "{{.Host.Addr}}", -p, "{{.Ports.sql}}"]
---
# Makes the database, and gives its two logins their passwords. The shop uses one of them, so the other can be changed.
service_type: db-logins
after: [db]
job: {timeout: 1m}
spec:
  requires:
    packages: [postgresql-client]
  command: [psql, --no-psqlrc, --set, ON_ERROR_STOP=1, --file, logins.sql]
  user: nobody
  env:
    PGHOST: '{{(index (members "db") 0).Host.Addr}}'
    PGUSER: postgres
    PGPASSWORD: '{{secret "db-admin"}}'
    PASSWORD_A: '{{secret "shop-a"}}'
    PASSWORD_B: '{{secret "shop-b"}}'
  files:
    - {path: logins.sql, source: logins.sql}
