# promtool test rules deployments/alerts_test.yml
rule_files: [alerts.yml]
tests:
  - name: a server goes, and then the lead with it
    interval: 1m
    input_series:
      - {series: 'up{job="orchd", instance="a"}', values: 1x9 0x10}
      - {series: 'up{job="orchd", instance="b"}', values: 1x20}
      - {series: 'orchd_leader{job="orchd", instance="a"}', values: 1x9 stale}
      - {series: 'orchd_leader{job="orchd", instance="b"}', values: 0x20}
      - {series: 'orchd_servers_unreachable{job="orchd", instance="a"}', values: 1x9 stale}
    alert_rule_test:
      - {eval_time: 9m, alertname: OrchdNoLeader}
      - {eval_time: 11m, alertname: OrchdServerDown}
      - eval_time: 9m
        alertname: OrchdServerCutOff
        exp_alerts:
          - exp_labels: {job: orchd, severity: warning}
            exp_annotations: {summary: "Servers that do not answer the leader: 1; see orchctl cluster status"}
      - eval_time: 12m
        alertname: OrchdServerDown
        exp_alerts:
          - exp_labels: {job: orchd, instance: a, severity: warning}
            exp_annotations: {summary: a cannot be scraped; see orchctl cluster status}
      - eval_time: 12m
        alertname: OrchdNoLeader
        exp_alerts:
          - exp_labels: {job: orchd, severity: critical}
            exp_annotations: {summary: "No server is known to lead, so nothing is repaired; start a majority of them"}

  - name: backups that stop are too old after two intervals, and a short failure or a long downtime is no fault
    interval: 1m
    input_series:
      - {series: 'orchd_backup_age_seconds{instance="stuck"}', values: 0+60x200}
      - {series: 'orchd_backup_max_age_seconds{instance="stuck"}', values: 7200x200}
      - {series: 'orchd_backup_failing{instance="stuck"}', values: 0x59 1x140}
      - {series: 'orchd_backup_age_seconds{instance="well"}', values: 0+60x59 0+60x79 0+60x59}
      - {series: 'orchd_backup_max_age_seconds{instance="well"}', values: 7200x200}
      - {series: 'orchd_backup_failing{instance="well"}', values: 0x119 1x19 0x60}
      - {series: 'orchd_backup_age_seconds{instance="back"}', values: _x130 90000+60x9 0+60x59}
      - {series: 'orchd_backup_max_age_seconds{instance="back"}', values: _x130 7200x70}
    alert_rule_test:
      - {eval_time: 89m, alertname: OrchdBackupFailing}
      - {eval_time: 135m, alertname: OrchdBackupTooOld}
      - eval_time: 139m
        alertname: OrchdBackupFailing
        exp_alerts:
          - exp_labels: {instance: stuck, severity: warning}
            exp_annotations: {summary: The backups of stuck fail; orchctl status has the cause}
      - eval_time: 139m
        alertname: OrchdBackupTooOld
        exp_alerts:
          - exp_labels: {instance: stuck, severity: warning}
            exp_annotations: {summary: stuck has made no backup for 2h 19m 0s; see orchctl status}

  - name: a change of leader does not start the wait again
    interval: 1m
    input_series:
      - {series: 'orchd_hosts_unreachable{job="orchd", instance="a"}', values: 2x2 stale}
      - {series: 'orchd_hosts_unusable{job="orchd", instance="a"}', values: 1x2 stale}
      - {series: 'orchd_hosts_unreachable{job="orchd", instance="b"}', values: _x3 2x5}
      - {series: 'orchd_hosts_unusable{job="orchd", instance="b"}', values: _x3 1x5}
    alert_rule_test:
      - {eval_time: 4m, alertname: OrchdHostsUnreachable}
      - eval_time: 5m
        alertname: OrchdHostsUnreachable
        exp_alerts:
          - exp_labels: {job: orchd, severity: warning}
            exp_annotations: {summary: "Hosts that cannot be worked on: 3; see orchctl status"}

  - name: maintenance and a count of 0 are no fault, and a service that is down is not also short
    interval: 1m
    input_series:
      - {series: 'orchd_service_wanted{service="down"}', values: 3x20}
      - {series: 'orchd_service_ready{service="down"}', values: 0x20}
      - {series: 'orchd_service_in_maintenance{service="down"}', values: 0x20}
      - {series: 'orchd_service_state{service="down", state="Failed"}', values: 1x20}
      - {series: 'orchd_service_wanted{service="short"}', values: 3x20}
      - {series: 'orchd_service_ready{service="short"}', values: 2x20}
      - {series: 'orchd_service_in_maintenance{service="short"}', values: 0x20}
      - {series: 'orchd_service_state{service="short", state="Degraded"}', values: 1x20}
      - {series: 'orchd_service_wanted{service="in-maintenance"}', values: 3x20}
      - {series: 'orchd_service_ready{service="in-maintenance"}', values: 2x20}
      - {series: 'orchd_service_in_maintenance{service="in-maintenance"}', values: 1x20}
      - {series: 'orchd_service_wanted{service="off"}', values: 0x20}
      - {series: 'orchd_service_ready{service="off"}', values: 0x20}
    alert_rule_test:
      - eval_time: 16m
        alertname: OrchdServiceDown
        exp_alerts:
          - exp_labels: {service: down, severity: critical}
            exp_annotations: {summary: down has no ready daemon; see orchctl service show down}
      - eval_time: 16m
        alertname: OrchdServiceShort
        exp_alerts:
          - exp_labels: {service: short, severity: warning}
            exp_annotations: {summary: short is 1 short; see orchctl service explain short}
      - eval_time: 16m
        alertname: OrchdServiceFailed
        exp_alerts:
          - exp_labels: {service: down, severity: warning}
            exp_annotations: {summary: down has failed; see orchctl service show down}

  - name: skew is judged by each placement, and a pause gets an hour
    interval: 1m
    input_series:
      - {series: 'orchd_service_rack_skew{service="web"}', values: 2x60}
      - {series: 'orchd_service_max_skew{service="web"}', values: 1x60}
      - {series: 'orchd_service_rack_skew{service="loose"}', values: 2x60}
      - {series: 'orchd_service_max_skew{service="loose"}', values: 2x60}
      - {series: orchd_paused, values: 1x60}
    alert_rule_test:
      - {eval_time: 59m, alertname: OrchdPaused}
      - eval_time: 1h
        alertname: OrchdPaused
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "The fleet is paused, so nothing is repaired; run orchctl resume"}
      - eval_time: 1h
        alertname: OrchdRackSkew
        exp_alerts:
          - exp_labels: {service: web, severity: warning}
            exp_annotations: {summary: web has a skew of 2; see orchctl service rebalance web --dry-run}

  - name: the leader is slow, and then stops planning
    interval: 1m
    input_series:
      - {series: 'orchd_leader{instance="a"}', values: 1x40}
      - {series: 'orchd_hosts{instance="a"}', values: 6x40}
      - {series: 'orchd_plans_total{instance="a"}', values: 0+10x20 200x20}
      - {series: 'orchd_ssh_round_trip_seconds_bucket{le="5"}', values: 0+5x20}
      - {series: 'orchd_ssh_round_trip_seconds_bucket{le="10"}', values: 0+10x20}
      - {series: 'orchd_ssh_round_trip_seconds_bucket{le="+Inf"}', values: 0+10x20}
      - {series: 'orchd_reconcile_seconds_bucket{le="1"}', values: 0+5x20}
      - {series: 'orchd_reconcile_seconds_bucket{le="2.5"}', values: 0+10x20}
      - {series: 'orchd_reconcile_seconds_bucket{le="+Inf"}', values: 0+10x20}
    alert_rule_test:
      - {eval_time: 20m, alertname: OrchdReconcilerStalled}
      - eval_time: 20m
        alertname: OrchdSSHSlow
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: A tenth of the SSH round trips take over 5 s; --log-level debug names the hosts}
      - eval_time: 20m
        alertname: OrchdReconcileSlow
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "A tenth of the reconciler's passes take over 1 s; check the leader's CPU and the servers' disks"}
      - eval_time: 35m
        alertname: OrchdReconcilerStalled
        exp_alerts:
          - exp_labels: {instance: a, severity: critical}
            exp_annotations: {summary: "a leads but does not plan; see its log, or run orchctl cluster transfer-leader"}

  - name: storage that fails and then goes silent is one alert, and a warning gets half an hour
    interval: 1m
    input_series:
      - {series: 'orchd_storage_health{service="broken", grade="error", instance="a"}', values: 1x2 stale}
      - {series: 'orchd_storage_health{service="broken", grade="unknown", instance="b"}', values: _x3 1x30}
      - {series: 'orchd_storage_health{service="ailing", grade="warning"}', values: 1x30}
      - {series: 'orchd_storage_health{service="well", grade="ok"}', values: 1x30}
    alert_rule_test:
      - {eval_time: 4m, alertname: OrchdStorageFailing}
      - {eval_time: 29m, alertname: OrchdStorageWarning}
      - eval_time: 5m
        alertname: OrchdStorageFailing
        exp_alerts:
          - exp_labels: {service: broken, severity: critical}
            exp_annotations: {summary: broken reports an error or does not answer; see orchctl status}
      - eval_time: 30m
        alertname: OrchdStorageWarning
        exp_alerts:
          - exp_labels: {service: ailing, severity: warning}
            exp_annotations: {summary: ailing has had a warning for 30 minutes; see orchctl status}

  - name: disks are down in one rack, and another has only rebooted
    interval: 1m
    input_series:
      - {series: 'orchd_storage_rack_disks{service="ceph", rack="r1"}', values: 4x20}
      - {series: 'orchd_storage_rack_disks_up{service="ceph", rack="r1"}', values: 1x20}
      - {series: 'orchd_storage_rack_disks{service="ceph", rack="r2"}', values: 4x20}
      - {series: 'orchd_storage_rack_disks_up{service="ceph", rack="r2"}', values: 0x10 4x10}
    alert_rule_test:
      - {eval_time: 10m, alertname: OrchdStorageDisksDown}
      - eval_time: 15m
        alertname: OrchdStorageDisksDown
        exp_alerts:
          - exp_labels: {service: ceph, rack: r1, severity: warning}
            exp_annotations: {summary: "Disks of ceph that are down in rack r1: 3; see orchctl status"}

  - name: storage fills as a whole or in one rack, and a cluster with no disks is not full
    interval: 1m
    input_series:
      - {series: 'orchd_storage_used_bytes{service="full"}', values: 80x20}
      - {series: 'orchd_storage_total_bytes{service="full"}', values: 100x20}
      - {series: 'orchd_storage_used_bytes{service="new"}', values: 0x20}
      - {series: 'orchd_storage_total_bytes{service="new"}', values: 0x20}
      - {series: 'orchd_storage_used_bytes{service="uneven"}', values: 140x20}
      - {series: 'orchd_storage_total_bytes{service="uneven"}', values: 200x20}
      - {series: 'orchd_storage_rack_used_bytes{service="uneven", rack="r1"}', values: 85x20}
      - {series: 'orchd_storage_rack_total_bytes{service="uneven", rack="r1"}', values: 100x20}
      - {series: 'orchd_storage_rack_used_bytes{service="uneven", rack="r2"}', values: 55x20}
      - {series: 'orchd_storage_rack_total_bytes{service="uneven", rack="r2"}', values: 100x20}
    alert_rule_test:
      - {eval_time: 14m, alertname: OrchdStorageNearlyFull}
      - {eval_time: 14m, alertname: OrchdStorageRackNearlyFull}
      - eval_time: 15m
        alertname: OrchdStorageNearlyFull
        exp_alerts:
          - exp_labels: {service: full, severity: warning}
            exp_annotations: {summary: full is 80% full; add disks or delete data}
      - eval_time: 15m
        alertname: OrchdStorageRackNearlyFull
        exp_alerts:
          - exp_labels: {service: uneven, rack: r1, severity: warning}
            exp_annotations: {summary: uneven is 85% full in rack r1; add disks there}

  - name: a job fails, and another misses its turn
    interval: 1m
    input_series:
      - {series: 'orchd_job_failed{job="orchd", instance="a", service="backup"}', values: 0x2 1x2 0x5}
      - {series: 'orchd_job_missed{job="orchd", instance="a", service="report"}', values: 0x2 1x8}
    alert_rule_test:
      - {eval_time: 2m, alertname: OrchdJobFailed}
      - eval_time: 3m
        alertname: OrchdJobFailed
        exp_alerts:
          - exp_labels: {job: orchd, service: backup, severity: warning}
            exp_annotations: {summary: The last run of backup failed; see orchctl job show backup}
      - {eval_time: 7m, alertname: OrchdJobFailed}
      - eval_time: 7m
        alertname: OrchdJobMissed
        exp_alerts:
          - exp_labels: {job: orchd, service: report, severity: warning}
            exp_annotations: {summary: report has missed a run; see orchctl job show report}

  - name: an operation runs, and then fails
    interval: 1m
    input_series:
      - {series: 'orchd_operations{job="orchd", instance="a", state="Running"}', values: 1x2 0x2}
      - {series: 'orchd_operations{job="orchd", instance="a", state="Failed"}', values: 0x2 1x2}
    alert_rule_test:
      - {eval_time: 2m, alertname: OrchdOperationStopped}
      - eval_time: 3m
        alertname: OrchdOperationStopped
        exp_alerts:
          - exp_labels: {job: orchd, state: Failed, severity: warning}
            exp_annotations: {summary: A reboot or an upgrade is Failed; see orchctl operation ls}
