package ceph

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
)

var homeDaemon = services.Target{Daemon: spec.Daemon{Name: "nfs.home.h.1", Service: "nfs.home", Ordinal: 1}}

// prepareNFS prepares homeDaemon on a host with the facts, in a cluster that gives the answers.
func prepareNFS(t *testing.T, c NFSConfig, facts string, answers ...[2]string) (p spec.Process, changes []string) {
	t.Helper()
	fleet := newCluster(append(answers,
		[2]string{"describe_ganesha", facts}, [2]string{"osd pool ls", `[".nfs"]`},
		[2]string{"generate-minimal-conf", `[{"entity":"client.nfs.home.h.1","key":"SECRET"}]` + "\n[global]\n\tfsid = f\n"})...)
	fleet.services = []spec.Service{{Type: "nfs", ID: "home", Config: c}}
	processes, err := new(NFS).Provision(t.Context(), fleet, fleet.services[0], []services.Target{homeDaemon})
	require.NoError(t, err)
	return processes[0], fleet.changes
}

func ganeshaConf(p spec.Process) string { return p.Files[len(p.Files)-1].Content }

func TestAnExportIsRenderedAsItsSpecSays(t *testing.T) {
	render := func(x Export) string { return exportText(spec.Service{Config: NFSConfig{Export: x}}, "user") }
	for _, format1 := range []Export{{FS: "a"}, {FS: "a", Clients: []string{"192.0.2.0/24"}}} {
		assert.Contains(t, render(format1), "Squash = None;")
		assert.Equal(t, render(format1), render(format1.explicit()))
	}
	assert.Contains(t, render(Export{FS: "a", Clients: []string{"*"}, Squash: "root"}), "Squash = Root_Squash;\n\tAccess_Type = RW;")
	assert.Contains(t, render(Export{FS: "a", Clients: []string{"192.0.2.0/24", "::/0"}, Squash: "root"}),
		"Access_Type = None;\n\tCLIENT { Clients = 192.0.2.0/24, ::/1, 8000::/1; Access_Type = RW; }")
}

func TestADaemonKeepsItsNodeIDWhereverItsGaneshaCan(t *testing.T) {
	running := [][2]string{
		{"mon_sessions", `[{"entity_name":"client.nfs.home.h.1","addrs":{"addrvec":[{"addr":"192.0.2.1:0","nonce":7}]}}]`},
		{"watchers", "watcher=192.0.2.1:0/7 client.1"},
	}
	for name, c := range map[string]struct {
		major, table string
		answers      [][2]string
		id, changes  string
	}{
		"new on 4":              {major: "4", table: "0", id: "1", changes: "leave 1;enter 1;"},
		"new on 9":              {major: "9", table: "node0", id: "node1", changes: "leave 1;enter node1;"},
		"known on 6":            {major: "6", table: "0\n1", id: "1"},
		"known on 9":            {major: "9", table: "node1", id: "node1"},
		"moved from 9 to 4":     {major: "4", table: "node1", id: "node1"},
		"moved, and removed":    {major: "4\nnode-id node1", id: "node1", changes: "leave 1;enter node1;"},
		"downgraded":            {major: "6\nnode-id 1", table: "node1", id: "1", changes: "leave 1;enter 1;"},
		"version unknown":       {major: "\nnode-id 1", table: "node1", id: "node1"},
		"upgraded, and running": {major: "9", table: "1", answers: running, id: "1"},
		"upgraded, and stopped": {major: "9", table: "1", id: "node1", changes: "leave 1;enter node1;"},
	} {
		t.Run(name, func(t *testing.T) {
			answers := append([][2]string{{"print_nodes", c.table}, {"quorum_status", "{}"}}, c.answers...)
			p, changes := prepareNFS(t, NFSConfig{}, "major "+c.major, answers...)
			assert.Contains(t, ganeshaConf(p), `nodeid = "`+c.id+`";`)
			const keysAndSharing = 2
			assert.Equal(t, c.changes, strings.TrimPrefix(strings.Join(changes[keysAndSharing:], ""), "select_namespace 30 .nfs home;"))
		})
	}
}

func TestWhatAnNFSDaemonNeedsFollowsItsHost(t *testing.T) {
	debian, changes := prepareNFS(t, NFSConfig{Port: 12049}, "major 4\n")
	assert.Contains(t, changes[1], "Server_Scope = f-.nfs-home;")
	assert.Contains(t, ganeshaConf(debian), "Allow_Set_Io_Flusher_Fail = true;")
	assert.Contains(t, ganeshaConf(debian), "Monitoring_Port = 19587;")
	assert.Equal(t, nfsProgram, debian.Command[0])
	assert.Len(t, debian.Libraries, 1)

	redHat, _ := prepareNFS(t, NFSConfig{Port: 12049}, "major 5\nrpm\nselinux\ndefault-metrics-port\n")
	assert.NotContains(t, ganeshaConf(redHat), "Monitoring_Port")
	assert.Contains(t, redHat.Command, "/run/ganesha/nfs.home.h.1.pid")
	assert.Contains(t, redHat.Libraries, spec.Library{File: "libganesha_rados_urls.so", Package: "nfs-ganesha-rados-urls"})

	for nfsPort, want := range map[int]int{1: 7539, 2049: 9587, 57997: 65535, 57998: 1024} {
		assert.Equal(t, want, metricsPort(nfsPort))
	}
}

func TestASuspendedDaemonLeavesTheGraceTableAndCephFSButKeepsItsKey(t *testing.T) {
	c, svc := newCluster(), spec.Service{Type: "nfs", ID: "home", Config: NFSConfig{Export: Export{FS: "a"}}}
	require.NoError(t, new(NFS).Suspend(t.Context(), c, svc, []spec.Daemon{homeDaemon.Daemon}))
	assert.Equal(t, []string{"select_namespace 30 .nfs home;leave 1;evict a nfs.home.h.1;"}, c.changes)
}

// fakeTable keeps each node as a file. Its ganesha-rados-grace puts $prefix before a number, and exits with $status.
const fakeTable = `
objects() {
	case $1 in
	listomapkeys) ls ;;
	setomapval) cat >"$3" ;;
	rmomapkey) rm "$3" ;;
	esac
}
grace() {
	case $2 in [0-9]*) node=$prefix$2 ;; *) node=$2 ;; esac
	case $works$1 in add) : >"$node" ;; remove) rm -f "$node" ;; esac
	return "$status"
}
`

func TestTheGraceTableIsChangedWithAnyVersionOfItsTool(t *testing.T) {
	const version4, version9, broken = "status=0", "prefix=node status=139", "works=no status=0"
	for _, c := range []struct {
		tool, before, call, after string
		fails                     bool
	}{
		{tool: version4, call: "enter 1", after: "1"},
		{tool: version9, call: "enter 1", after: "1"},
		{tool: version9, call: "enter node1", after: "node1"},
		{tool: version4, before: "1 11 node2", call: "leave 1 2 3", after: "11"},
		{tool: version9, before: "1 11 node2", call: "leave 1 2 3", after: "11"},
		{tool: broken, call: "enter 1", fails: true},
		{tool: broken, before: "node1", call: "leave 1", after: "node1", fails: true},
	} {
		table := t.TempDir()
		for node := range strings.FieldsSeq(c.before) {
			require.NoError(t, os.WriteFile(filepath.Join(table, node), nil, 0o600))
		}
		cmd := exec.CommandContext(t.Context(), "sh", "-c", nfsScript+fakeTable+c.tool+"\ntrap ls EXIT\n"+c.call)
		cmd.Dir = table
		after, err := cmd.Output()
		assert.Equal(t, c.fails, err != nil, "%+v: %v", c, err)
		assert.Equal(t, strings.Fields(c.after), strings.Fields(string(after)), "%+v", c)
	}
}
