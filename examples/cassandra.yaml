# Cassandra over racks. Debian has no Cassandra package, so only the rendering of
# the two files below is tested. The command, the check and the hook have never been run.
service_type: cassandra
placement:
  count: 6
  spread: strict
spec:
  command: [cassandra, -f]
  user: cassandra
  stateful: true
  data_dir: /var/lib/cassandra-orchd
  ports: {cql: 9042, storage: 7000}
  limits: {open_files: 100000}
  stop: {timeout: 5m}
  env:
    JVM_EXTRA_OPTS: >-
      -Dcassandra.config=file://{{.Dir}}/conf/cassandra.yaml
      -Dcassandra-rackdc.properties=file://{{.Dir}}/conf/cassandra-rackdc.properties
      -Dcassandra.storagedir={{.DataDir}}
  files:
    - path: conf/cassandra-rackdc.properties
      content: |
        dc={{or .Host.Datacenter "dc1"}}
        rack={{.Host.Rack}}
    # A node that lists itself as a seed joins without streaming data, so each lists
    # the seeds other than itself, unless it is alone.
    - path: conf/cassandra.yaml
      content: |
        cluster_name: {{quote .Service}}
        listen_address: {{quote .Host.Addr}}
        rpc_address: {{quote .Host.Addr}}
        storage_port: {{.Ports.storage}}
        native_transport_port: {{.Ports.cql}}
        endpoint_snitch: GossipingPropertyFileSnitch
        partitioner: org.apache.cassandra.dht.Murmur3Partitioner
        num_tokens: 16
        commitlog_sync: periodic
        commitlog_sync_period: 10s
        seed_provider:
          - class_name: org.apache.cassandra.locator.SimpleSeedProvider
            parameters:
              - seeds: "{{$comma := ""}}
                {{- range .Seeds}}{{if or (ne .Name $.Name) (eq (len $.Seeds) 1)}}
                  {{- $comma}}{{hostport .Host.Addr .Ports.storage}}{{$comma = ","}}
                {{- end}}{{end}}"
  health:
    tcp: "{{.Ports.cql}}"
  hooks:
    before_remove:
      - sh
      - -c
      - |
        [ "$(basename "$PWD")" = "$ORCH_DAEMON" ] || { echo "its host is down: run nodetool removenode, then orchctl daemon rm --skip-hooks"; exit 1; }
        nodetool netstats | grep -q DECOMMISSIONED || nodetool decommission
update:
  deadline: 6h
