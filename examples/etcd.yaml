# etcd, with one member in each rack. It has no TLS, so add that before you leave a trusted network.
service_type: etcd
placement:
  count: 3
spec:
  requires:
    packages: {apt: [etcd-server, etcd-client], dnf: [etcd]}
  command: [etcd]
  user: etcd
  isolation: strict
  stateful: true
  ports: {client: 2379, peer: 2380}
  env:
    ETCD_NAME: "{{.Name}}"
    ETCD_DATA_DIR: "{{.DataDir}}"
    ETCD_LISTEN_CLIENT_URLS: "http://0.0.0.0:{{.Ports.client}}"
    ETCD_LISTEN_PEER_URLS: "http://0.0.0.0:{{.Ports.peer}}"
    ETCD_ADVERTISE_CLIENT_URLS: "http://{{hostport .Host.Addr .Ports.client}}"
    ETCD_INITIAL_ADVERTISE_PEER_URLS: "http://{{hostport .Host.Addr .Ports.peer}}"
    # etcd reads these two only while its data folder is empty.
    # A sole member that is restarted with --accept-data-loss has no cluster to join, so it founds one.
    ETCD_INITIAL_CLUSTER_STATE: "{{if or .Bootstrap (eq (len .Peers) 1)}}new{{else}}existing{{end}}"
    ETCD_INITIAL_CLUSTER: "{{range $i, $p := .Peers}}{{if $i}},{{end}}{{.Name}}=http://{{hostport .Host.Addr .Ports.peer}}{{end}}"
    ETCD_PRE_VOTE: "true"
    # The other members, for the hooks.
    OTHERS: "{{range .Peers}}{{if ne .Name $.Name}}http://{{hostport .Host.Addr .Ports.client}} {{end}}{{end}}"
  health:
    http: "http://127.0.0.1:{{.Ports.client}}/health"
  hooks:
    before_add: [sh, members.sh, add, "{{.Bootstrap}}"]
    before_remove: [sh, members.sh, remove]
    ok_to_stop: [sh, members.sh, ok-to-stop]
  files:
    - path: members.sh
      content: |
        # Each action may be run again, and on another member's host.
        set -eu
        if [ -z "$OTHERS" ]; then
          # A new member can be alone and yet not the first: the others are scaled away or released, and have the data.
          [ "$1:${2-}" != add:false ] || { echo "no other member runs, and $ETCD_NAME would found a second cluster"; exit 1; }
          exit 0
        fi
        ETCDCTL_ENDPOINTS=$(echo $OTHERS | tr ' ' ,)
        export ETCDCTL_ENDPOINTS
        url=$ETCD_INITIAL_ADVERTISE_PEER_URLS
        if [ "$1" = ok-to-stop ]; then
          set -- $OTHERS
          healthy=$(etcdctl endpoint health 2>&1 | grep -c 'is healthy') || true
          [ "$healthy" = $# ] || [ "$healthy" -gt $((($# + 1) / 2)) ] || { echo "only $healthy of the $# others are healthy"; exit 1; }
          exit 0
        fi
        members=$(etcdctl member list)
        # By name, since a host's address can change. A member that has never started has no name yet.
        id=$(echo "$members" | grep -F -e ", started, $ETCD_NAME," -e ", unstarted, , $url," | cut -d, -f1)
        case $1:$id in
        add:) etcdctl member add "$ETCD_NAME" --peer-urls "$url" ;;
        remove:?*) etcdctl member remove "$id" ;;
        esac
