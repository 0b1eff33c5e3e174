package ceph

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/sshexec"
)

const (
	testFSID  = "11111111-2222-3333-4444-555555555555"
	orchToken = "SECRET-token"
	gib       = int64(1) << 30
)

// bareFleet has hosts h1 to h4, each in a rack of its own, and nothing of Ceph.
func bareFleet(t *testing.T) *steward {
	s := &steward{
		t: t, records: map[string][]byte{}, disks: map[string][]spec.Disk{}, files: map[string]string{},
		answers: map[string]string{}, replies: map[string]sshexec.Reply{},
	}
	for i := 1; i <= 4; i++ {
		h := placedHost(fmt.Sprint("h", i), fmt.Sprint("r", i), "")
		h.Addr = fmt.Sprint("192.0.2.", i)
		s.hosts = append(s.hosts, h)
		s.disks[h.Name] = nil
	}
	return s
}

// builtCluster is at rest. It has monitors on h1 to h3, managers on h1 and h2, and osd.0 to osd.3 on /dev/sda of h1 to h4.
func builtCluster(t *testing.T) *steward {
	s := bareFleet(t)
	s.services = []spec.Service{
		{Type: TypeCluster, Config: ClusterConfig{}}, {Type: TypeMon, Config: MonConfig{}}, {Type: TypeMgr, Config: MgrConfig{}}, plainOSDService(),
	}
	cluster := &clusterRecord{
		FSID: testFSID, MonKey: "SECRET-mon", AdminKey: "SECRET-admin", BootstrapKey: "SECRET-bootstrap",
		Formed: true, HasStorage: true, Built: true, MonEpoch: 3, FailureDomain: bucketRack, ConfHosts: []string{"h1", "h2", "h3", "h4"},
	}
	for _, h := range s.hosts[:3] {
		cluster.Monitors = append(cluster.Monitors, monitor{Name: h.Name, Host: h.Name, Addrs: "[v2:" + h.Addr + ":3300]"})
		s.deploy("mon."+h.Name, h.Name)
	}
	s.deploy("mgr.h1", "h1")
	s.deploy("mgr.h2", "h2")
	s.save(cluster)
	for i, h := range s.hosts {
		s.files[h.Name+":"+adminConfPath] = cluster.clientConf()
		s.runOSD(i, h.Name, "sda")
	}
	s.clearLogs()
	return s
}

func placedHost(name, rack, datacenter string) services.Host {
	h := inventory.NewHost(name)
	h.Rack, h.Datacenter, h.Supervisor = rack, datacenter, inventory.Systemd
	return services.Host{Host: h, Online: true}
}

// hdd and ssd are blank. Their IDs end in the name.
func hdd(name string, gibibytes int64) spec.Disk {
	return spec.Disk{
		Path: "/dev/" + name, Aliases: []string{"/dev/disk/by-id/wwn-" + name}, ID: "wwn-" + name, Serial: "SN-" + name,
		IDFile: "/sys/block/" + name + "/serial", IDSum: "sum-" + name, Kind: spec.DiskPlain, Size: gibibytes * gib, Rotational: true,
	}
}

func ssd(name string, gibibytes int64) spec.Disk {
	d := hdd(name, gibibytes)
	d.Rotational = false
	return d
}

func withLabel(d spec.Disk, uuid string) spec.Disk {
	d.Head, d.Signatures = []byte(blueStoreLabel+uuid+"\n"), []string{"ceph_bluestore"}
	return d
}

func driveGroup(id string, config OSDConfig, hosts ...string) spec.Service {
	return spec.Service{Type: TypeOSD, ID: id, Config: config, Placement: spec.Placement{Hosts: hosts}}
}

func byPath(names ...string) (filter DiskFilter) {
	for _, name := range names {
		filter.Paths = append(filter.Paths, DiskPath{Path: "/dev/" + name})
	}
	return filter
}

var (
	everyDisk = DiskFilter{All: true}
	spinning  = DiskFilter{Rotational: new(true)}
	solid     = DiskFilter{Rotational: new(false)}
)

func uuidOf(id int) string { return fmt.Sprint("uuid-", id) }

// runOSD adds a raw one that is up and in, with its disk, record and daemon.
func (s *steward) runOSD(id int, host, disk string) {
	d := withLabel(hdd(disk, 100), uuidOf(id))
	s.disks[host] = append(s.disks[host], d)
	s.save(&osdRecord{UUID: uuidOf(id), Service: TypeOSD, Host: host, State: osdActive, ID: id, Volumes: []volume{wholeOf(d, roleData)}, Key: "SECRET-" + osdName(id)})
	s.osdMap = append(s.osdMap, mappedOSD{id: id, uuid: uuidOf(id), host: host, rack: s.host(host).Rack, weight: 0.5, reweight: 1, usedGiB: 10, pgs: 32})
	s.deploy(osdName(id), host)
}

func (s *steward) deploy(name, host string) {
	d := spec.Daemon{ID: spec.DaemonID(len(s.daemons) + 1), Name: name, Service: spec.TypeOf(name), Host: host, Stage: spec.StageDeployed}
	s.daemons = append(s.daemons, services.Daemon{Daemon: d, Ready: true})
}

func (s *steward) undeploy(name string) {
	s.daemons = slices.DeleteFunc(s.daemons, func(d services.Daemon) bool { return d.Name == name })
}

func (s *steward) put(svc spec.Service) {
	if stored := s.service(svc.Name()); stored != nil {
		*stored = svc
	} else {
		s.services = append(s.services, svc)
	}
}

func (s *steward) removeService(name string) {
	s.services = slices.DeleteFunc(s.services, func(svc spec.Service) bool { return svc.Name() == name })
}

func (s *steward) save(records ...record) {
	s.t.Helper()
	require.NoError(s.t, save(s.t.Context(), s, records...))
}

func firstOf[T any](items []T, match func(T) bool) *T {
	if i := slices.IndexFunc(items, match); i >= 0 {
		return &items[i]
	}
	return nil
}

func (s *steward) host(name string) *services.Host {
	return firstOf(s.hosts, func(h services.Host) bool { return h.Name == name })
}

func (s *steward) service(name string) *spec.Service {
	return firstOf(s.services, func(svc spec.Service) bool { return svc.Name() == name })
}

func (s *steward) daemon(name string) *services.Daemon {
	return firstOf(s.daemons, func(d services.Daemon) bool { return d.Name == name })
}

func (s *steward) mapped(id int) *mappedOSD {
	return firstOf(s.osdMap, func(o mappedOSD) bool { return o.id == id })
}

func (s *steward) unmap(id int) {
	s.osdMap = slices.DeleteFunc(s.osdMap, func(o mappedOSD) bool { return o.id == id })
}

func (s *steward) cluster() *clusterRecord {
	cluster, err := readCluster(s)
	require.NoError(s.t, err)
	return cluster
}

func (s *steward) changeCluster(edit func(*clusterRecord)) {
	_, err := editCluster(s.t.Context(), s, edit)
	require.NoError(s.t, err)
}

// osd is nil if there is no such record.
func (s *steward) osd(uuid string) *osdRecord {
	o, err := readOSD(s, uuid)
	require.NoError(s.t, err)
	return o
}

func (s *steward) changeOSD(uuid string, edit func(*osdRecord)) {
	o := s.osd(uuid)
	edit(o)
	s.save(o)
}

// osdsOf lists the records of a service.
func (s *steward) osdsOf(service string) []*osdRecord {
	osds, err := readOSDs(s)
	require.NoError(s.t, err)
	return slices.DeleteFunc(osds, func(o *osdRecord) bool { return o.Service != service })
}

func (s *steward) members(forGood bool, names ...string) (members []services.Member) {
	for _, name := range names {
		members = append(members, services.Member{Daemon: s.daemon(name).Daemon, ForGood: forGood})
	}
	return members
}

// assertRefusal wants no error if the text is empty.
func assertRefusal(t *testing.T, err error, text string) {
	t.Helper()
	if text == "" {
		assert.NoError(t, err)
	} else {
		assert.ErrorContains(t, err, text)
	}
}

// mappedOSD is one as Ceph has it. It is out if its reweight is 0, and its disk has 100 GiB.
type mappedOSD struct {
	id               int
	uuid, host, rack string
	down, destroyed  bool
	weight, reweight float64
	usedGiB, pgs     int
}

func replicatedRule(id int, domain string) string {
	return fmt.Sprintf(`{"rule_id":%d,"steps":[{"op":"take","item_name":"default"},{"op":"chooseleaf_firstn","type":%q},{"op":"emit"}]}`, id, domain)
}

// answer fails the test for a question that it does not expect.
func (s *steward) answer(command string, isChange bool) string {
	if answer, canned := s.answers[command]; canned || isChange {
		return answer
	}
	switch command {
	case "status":
		return fmt.Sprintf(`{"fsid":%q,"health":{"status":"HEALTH_OK"},"mgrmap":{"available":%t},"pgmap":{"pgs_by_state":[{"state_name":%q,"count":32}]}}`,
			testFSID, !s.managerDown, cmp.Or(s.pgs, "active+clean"))
	case "quorum_status":
		return quorumOf(3, 1, 2, 3)
	case "mgr dump":
		return `{"active_name":"h1","available":true,"standbys":[{"name":"h2"}]}`
	case "osd dump":
		return s.osdDump()
	case "osd tree":
		return s.osdTree()
	case "osd df":
		return `{"nodes":` + listOf(s.osdMap, func(o mappedOSD) string {
			return fmt.Sprintf(`{"id":%d,"kb":%d,"kb_used":%d,"pgs":%d}`, o.id, 100<<20, o.usedGiB<<20, o.pgs)
		}) + "}"
	case "osd crush rule dump":
		return "[" + replicatedRule(0, bucketHost) + "," + replicatedRule(1, bucketRack) + "]"
	case "fs ls", "config dump":
		return "[]"
	}
	if !strings.HasPrefix(command, "config-key dump") {
		s.t.Errorf("there is no answer for ceph %s", command)
	}
	return "{}"
}

func listOf[T any](items []T, text func(T) string) string {
	var texts []string
	for _, item := range items {
		texts = append(texts, text(item))
	}
	return "[" + strings.Join(texts, ",") + "]"
}

// quorumOf has the monitors of the hosts with these numbers.
func quorumOf(epoch int, hosts ...int) string {
	names := listOf(hosts, func(n int) string { return fmt.Sprintf(`"h%d"`, n) })
	monitors := listOf(hosts, func(n int) string {
		return fmt.Sprintf(`{"name":"h%d","public_addrs":{"addrvec":[{"type":"v2","addr":"192.0.2.%[1]d:3300"}]}}`, n)
	})
	return fmt.Sprintf(`{"quorum_names":%s,"quorum_leader_name":"h1","monmap":{"epoch":%d,"fsid":%q,"mons":%s}}`, names, epoch, testFSID, monitors)
}

func (s *steward) osdDump() string {
	bit := map[bool]int{true: 1}
	osds := listOf(s.osdMap, func(o mappedOSD) string {
		state := map[bool]string{false: "exists", true: "destroyed"}[o.destroyed]
		return fmt.Sprintf(`{"osd":%d,"uuid":%q,"up":%d,"in":%d,"up_from":5,"weight":%v,"state":[%q]}`, o.id, o.uuid, bit[!o.down], bit[o.reweight > 0], o.reweight, state)
	})
	flags := map[string][]string{}
	for _, bucket := range s.noOut {
		flags[bucket] = []string{"noout"}
	}
	return fmt.Sprintf(`{"fsid":%q,"nearfull_ratio":0.85,"pools":[{"pool_name":"data","size":3,"crush_rule":1}],"osds":%s,"crush_node_flags":%s}`,
		testFSID, osds, services.EncodeJSON(flags))
}

func (s *steward) osdTree() string {
	var paths []string
	for _, o := range s.osdMap {
		paths = append(paths, fmt.Sprintf("rack=%s host=%s osd=%s", o.rack, o.host, osdName(o.id)))
	}
	tree := treeOf(paths...)
	for _, o := range s.osdMap {
		tree.node(osdName(o.id)).Weight = o.weight
	}
	return string(services.EncodeJSON(tree))
}

// treeOf takes paths below the default root, such as "rack=r1 host=h1 osd=osd.0". It skips a bucket with no name.
func treeOf(paths ...string) *crushTree {
	nodes := []crushNode{{ID: -1, Name: defaultRoot, Type: bucketRoot}}
	for _, path := range paths {
		parent := 0
		for step := range strings.FieldsSeq(path) {
			kind, name, _ := strings.Cut(step, "=")
			if name == "" {
				continue
			}
			i := slices.IndexFunc(nodes, func(n crushNode) bool { return n.Name == name })
			if i < 0 {
				i = len(nodes)
				nodes = append(nodes, crushNode{ID: -1 - i, Name: name, Type: kind})
				nodes[parent].Children = append(nodes[parent].Children, -1-i)
			}
			parent = i
		}
	}
	return &crushTree{Nodes: nodes}
}
