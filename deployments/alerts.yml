# Prometheus alert rules for orchd. They expect one job for each cluster, whose name starts with "orchd".
# "max by" carries an alert across a change of leader, after which its series come from another instance.
groups:
  - name: orchd
    rules:
      - alert: OrchdServerDown
        expr: up{job=~"orchd.*"} == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped; see orchctl cluster status"

      - alert: OrchdNoLeader
        expr: max by (job) (up{job=~"orchd.*"}) unless on (job) orchd_leader == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No server is known to lead, so nothing is repaired; start a majority of them

      - alert: OrchdServerCutOff
        expr: max by (job) (orchd_servers_unreachable) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Servers that do not answer the leader: {{ $value }}; see orchctl cluster status"

      - alert: OrchdReconcilerStalled
        expr: orchd_leader == 1 unless (orchd_hosts and increase(orchd_plans_total[5m]) > 0)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} leads but does not plan; see its log, or run orchctl cluster transfer-leader"

      # The wait lets a server that has been down for long make its backup.
      - alert: OrchdBackupTooOld
        expr: orchd_backup_age_seconds > orchd_backup_max_age_seconds
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has made no backup for {{ $value | humanizeDuration }}; see orchctl status"

      - alert: OrchdBackupFailing
        expr: orchd_backup_failing == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "The backups of {{ $labels.instance }} fail; orchctl status has the cause"

      - alert: OrchdPaused
        expr: max by (job) (orchd_paused) == 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: The fleet is paused, so nothing is repaired; run orchctl resume

      - alert: OrchdHostsUnreachable
        expr: max by (job) (orchd_hosts_unreachable + orchd_hosts_unusable) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Hosts that cannot be worked on: {{ $value }}; see orchctl status"

      - alert: OrchdServiceDown
        expr: max by (job, service) (orchd_service_ready == 0 and orchd_service_wanted > 0) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.service }} has no ready daemon; see orchctl service show {{ $labels.service }}"

      - alert: OrchdServiceShort
        expr: max by (job, service) (orchd_service_wanted - orchd_service_in_maintenance - (orchd_service_ready > 0)) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.service }} is {{ $value }} short; see orchctl service explain {{ $labels.service }}"

      - alert: OrchdServiceFailed
        expr: max by (job, service) (orchd_service_state{state="Failed"}) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.service }} has failed; see orchctl service show {{ $labels.service }}"

      - alert: OrchdJobFailed
        expr: max by (job, service) (orchd_job_failed) == 1
        labels: {severity: warning}
        annotations:
          summary: "The last run of {{ $labels.service }} failed; see orchctl job show {{ $labels.service }}"

      - alert: OrchdJobMissed
        expr: max by (job, service) (orchd_job_missed) == 1
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.service }} has missed a run; see orchctl job show {{ $labels.service }}"

      - alert: OrchdRackSkew
        expr: max by (job, service) (orchd_service_rack_skew > orchd_service_max_skew)
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.service }} has a skew of {{ $value }}; see orchctl service rebalance {{ $labels.service }} --dry-run"

      - alert: OrchdStorageFailing
        expr: max by (job, service) (orchd_storage_health{grade=~"error|unknown"}) == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.service }} reports an error or does not answer; see orchctl status"

      - alert: OrchdStorageWarning
        expr: max by (job, service) (orchd_storage_health{grade="warning"}) == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.service }} has had a warning for 30 minutes; see orchctl status"

      - alert: OrchdStorageDisksDown
        expr: max by (job, service, rack) (orchd_storage_rack_disks - orchd_storage_rack_disks_up) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Disks of {{ $labels.service }} that are down in rack {{ $labels.rack }}: {{ $value }}; see orchctl status"

      - alert: OrchdStorageNearlyFull
        expr: max by (job, service) (orchd_storage_used_bytes / orchd_storage_total_bytes) >= 0.8
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.service }} is {{ $value | humanizePercentage }} full; add disks or delete data"

      # With a copy in each rack, the smallest rack fills while the whole still has room.
      - alert: OrchdStorageRackNearlyFull
        expr: max by (job, service, rack) (orchd_storage_rack_used_bytes / orchd_storage_rack_total_bytes) >= 0.85
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.service }} is {{ $value | humanizePercentage }} full in rack {{ $labels.rack }}; add disks there"

      - alert: OrchdOperationStopped
        expr: max by (job, state) (orchd_operations{state=~"Failed|Blocked"}) > 0
        labels: {severity: warning}
        annotations:
          summary: "A reboot or an upgrade is {{ $labels.state }}; see orchctl operation ls"

      - alert: OrchdSSHSlow
        expr: histogram_quantile(0.9, sum by (job, le) (rate(orchd_ssh_round_trip_seconds_bucket[5m]))) > 5
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A tenth of the SSH round trips take over 5 s; --log-level debug names the hosts

      - alert: OrchdReconcileSlow
        expr: histogram_quantile(0.9, sum by (job, le) (rate(orchd_reconcile_seconds_bucket[5m]))) > 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A tenth of the reconciler's passes take over 1 s; check the leader's CPU and the servers' disks
