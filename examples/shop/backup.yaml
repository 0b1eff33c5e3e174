# Dumps the database on a schedule, to /var/backups/shop/backup.0 on its host, and keeps a week of dumps.
service_type: backup
after: [db-logins]
job:
  schedule: ${var.backup_schedule}
  timeout: 1h
  retries: 2
spec:
  requires:
    packages: [postgresql-client]
  command: [sh, backup.sh]
  user: backup
  data_dir: /var/backups/shop
  env:
    PGHOST: '{{(index (members "db") 0).Host.Addr}}'
    PGDATABASE: shop
    PGUSER: shop_${var.login}
    PGPASSWORD: '{{secret "shop-${var.login}"}}'
  files:
    - {path: backup.sh, source: backup.sh}
