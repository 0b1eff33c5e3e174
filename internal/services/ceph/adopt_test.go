package ceph

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/sshexec"
)

// handBuilt has the daemons of builtCluster, in Ceph's own units. conf follows the fsid in each host's ceph.conf.
func handBuilt(t *testing.T, conf string) *steward {
	s := builtCluster(t)
	keys := []string{adminEntity, bootstrapEntity}
	for i, h := range s.hosts {
		survey := fmt.Sprintf("store %s\nvolume %s block %d disk - /dev/sda -\n", h.Name, uuidOf(i), 100*gib)
		for _, d := range s.daemons {
			if d.Host == h.Name {
				survey += fmt.Sprintf("unit ceph-%s@%s.service\n", d.Service, idOf(d.Name))
			}
		}
		for line := range strings.Lines("[global]\nfsid = " + testFSID + "\n" + conf) {
			survey += "conf " + line
		}
		s.replies[h.Name+": survey"] = sshexec.Reply{Stdout: survey}
		keys = append(keys, osdName(i))
	}
	s.answers = map[string]string{
		"auth ls":       `{"auth_dump":` + listOf(keys, func(entity string) string { return fmt.Sprintf(`{"entity":%q,"key":"SECRET-%[1]s"}`, entity) }) + "}",
		"auth get mon.": `[{"key":"SECRET-mon"}]`,
		"fs dump":       "{}", "service dump": "{}", "mon metadata": "[]", "mgr metadata": "[]", "osd metadata": "[]",
	}
	s.services, s.daemons = nil, nil
	clear(s.records)
	s.host("h1").Labels = inventory.Labels{adminLabel: ""}
	return s
}

func (s *steward) editSurvey(host, from, to string) {
	s.replies[host+": survey"] = sshexec.Reply{Stdout: strings.ReplaceAll(s.replies[host+": survey"].Stdout, from, to)}
}

func TestAnAdoptionRefusesWhatItCannotRunAsItIs(t *testing.T) {
	for want, arrange := range map[string]func(*steward){
		"cephadm manages this cluster": func(s *steward) {
			s.answers["config dump"] = `[{"section":"mgr","name":"mgr/orchestrator/orchestrator","value":"cephadm"}]`
		},
		"h2 runs in a container":          func(s *steward) { s.answers["osd metadata"] = `[{"hostname":"h2","container_image":"ceph"}]` },
		"no key for mon.":                 func(s *steward) { s.answers["auth get mon."] = "[]" },
		"no enrolled host runs osd.3":     func(s *steward) { s.host("h4").Online = false },
		"no enrolled host runs mon.h3":    func(s *steward) { s.editSurvey("h3", testFSID, "other") },
		"the store of mon.h2 is not":      func(s *steward) { s.editSurvey("h2", "store h2", "") },
		"osd.3 on h4 is not BlueStore":    func(s *steward) { s.editSurvey("h4", " disk ", " unlabelled ") },
		"osd.3 has osd_data = /srv":       func(s *steward) { s.editSurvey("h4", "conf fsid", "conf osd data = /srv\nconf fsid") },
		"mgr.late runs on h4, and is not": func(s *steward) { s.editSurvey("h4", "store h4", "unit ceph-mgr@late.service") },
		"orchd looks after other":         func(s *steward) { s.save(&clusterRecord{FSID: "other"}) },
	} {
		s := handBuilt(t, "")
		arrange(s)
		_, err := s.command(CommandAdopt, nil)
		assert.ErrorContains(t, err, want)
		assert.Empty(t, s.changes)
	}
}

func TestAnAdoptionTakesOneDaemonAtATimeAndMovesNoData(t *testing.T) {
	s := handBuilt(t, "")
	s.commit(s.command(CommandAdopt, nil))
	assert.Empty(t, s.changes)
	assert.True(t, s.cluster().Formed, "it is never founded")
	assert.Equal(t, "wwn-sda", s.osd(uuidOf(3)).Volumes[0].Disk)
	for _, name := range strings.Fields("mon.h3 mon.h2 mon.h1 mgr.h2 mgr.h1 osd.0 osd.1 osd.2 osd.3") {
		assert.True(t, s.service(TypeMon).Unmanaged)
		s.pass()
		require.Equal(t, []string{"take over " + name}, containing(s.changes, "take over", "assign", "ceph osd"))
		s.pass()
		require.Empty(t, containing(s.changes, "take over", "assign", "crush"), "until %s is ready", name)
		s.daemon(name).Stage = spec.StageDeployed
	}
	s.pass()
	assert.Nil(t, s.cluster().Adoption)
	assert.False(t, s.service(TypeMon).Unmanaged)

	assert.Empty(t, s.commit(s.command(CommandAdopt, nil)).Steps, "a second time")
}

func TestAnAdoptedDaemonKeepsTheSettingsThatTheMonitorsDoNotTake(t *testing.T) {
	s := handBuilt(t, `mon_host = old
ms_bind_ipv6 = false
public network = 192.0.2.0/24
cluster network = 198.51.100.0/24
debug_ms = 1
refused = 1
contested = 1
[osd]
osd_memory_target = 2G
osd_max_backfills = 2
[osd.3]
osd_max_backfills = 9
`)
	s.answers["config dump"] = `[{"section":"osd","name":"contested","value":"2"}]`
	s.commit(s.command(CommandAdopt, nil))
	assert.Equal(t, ClusterConfig{PublicNetwork: "192.0.2.0/24", ClusterNetwork: "198.51.100.0/24"}, clusterConfig(s))
	assert.Equal(t, map[string]string{"ms_bind_ipv6": "false"}, s.cluster().Connection)
	assert.Equal(t, confFile{"global": {"debug_ms": "1", "refused": "1"}, "osd": {"osd_memory_target": "2G"}}, parseConf(s.cluster().Adoption.Settings))

	s.answers["config dump"] = `[{"section":"osd","name":"contested"},{"section":"global","name":"debug_ms"},{"section":"osd","name":"osd_memory_target"}]`
	s.pass()
	s.clearLogs()
	kept, err := takeOver(t.Context(), s, []services.Target{{Daemon: spec.Daemon{Name: "osd.3"}, Host: s.host("h4").Host}})
	require.NoError(t, err)
	assert.Equal(t, map[string][]string{"osd.3": {"contested = 1", "osd_max_backfills = 9", "refused = 1"}}, kept)
	assert.Equal(t, []string{"h4: retire ceph-osd@3.service 3 uuid-3"}, s.changes)
}

func TestOneHostsAddressIsNotStoredForEveryDaemon(t *testing.T) {
	var daemons []*adoptedRecord
	for _, name := range []string{"mon.a", "mgr.a", "osd.0"} {
		daemons = append(daemons, &adoptedRecord{Daemon: name, Service: spec.TypeOf(name), Host: "h1", Settings: map[string]string{"public_addr": "192.0.2.1"}})
	}
	assert.Empty(t, sharedSettings(daemons, nil))
}
