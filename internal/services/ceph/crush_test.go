package ceph

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
)

func TestEveryBucketGetsANameOfItsOwn(t *testing.T) {
	for name, c := range map[string]struct {
		hosts []services.Host
		tree  []string
		want  []string
	}{
		"no rack":    {hosts: []services.Host{placedHost("h1.example", "", "")}, want: []string{"host=h1"}},
		"everything": {hosts: []services.Host{placedHost("h1", "r1", "east")}, want: []string{"datacenter=east rack=r1 host=h1"}},
		"a rack's name in two datacenters": {
			hosts: []services.Host{placedHost("h1", "r", "east"), placedHost("h2", "r", "west")},
			want:  []string{"datacenter=east rack=east-r host=h1", "datacenter=west rack=west-r host=h2"},
		},
		"the first of those has its bucket": {
			hosts: []services.Host{placedHost("h1", "r", "east"), placedHost("h2", "r", "west")}, tree: []string{"datacenter=east rack=r host=h1"},
			want: []string{"datacenter=east rack=r host=h1", "datacenter=west rack=west-r host=h2"},
		},
		"a long name outlasts the clash": {
			hosts: []services.Host{placedHost("h2", "r", "west")}, tree: []string{"datacenter=west rack=west-r"},
			want: []string{"datacenter=west rack=west-r host=h2"},
		},
		"one short name": {
			hosts: []services.Host{placedHost("n.a", "", ""), placedHost("n.b", "", "")},
			want:  []string{"host=host-n.a", "host=host-n.b"},
		},
		"a rack named as its host":     {hosts: []services.Host{placedHost("a", "a", "")}, want: []string{"rack=rack-a host=host-a"}},
		"a rack named as the root":     {hosts: []services.Host{placedHost("h1", "default", "")}, want: []string{"rack=rack-default host=h1"}},
		"a name that another type has": {hosts: []services.Host{placedHost("h1", "r1", "")}, tree: []string{"room=r1"}, want: []string{"rack=rack-r1 host=h1"}},
		"what CRUSH cannot spell":      {hosts: []services.Host{placedHost("h1", "row 1/é", "")}, want: []string{"rack=row_1_2f_c3a9 host=h1"}},
	} {
		places := crushPlaces(c.hosts, treeOf(c.tree...))
		for i, h := range c.hosts {
			assert.Equal(t, "root=default "+c.want[i], places[h.Name].location(), name)
		}
	}
}

func TestABucketWithDataMovesOnlyAfterAQuestion(t *testing.T) {
	s := builtCluster(t)
	s.host("h4").Rack = "r1"
	s.host("h3").Rack = "" // what the inventory does not say is left to CRUSH
	s.insert("h4", hdd("sdb", 100))
	s.commit(s.command(CommandAddOSDs, addDisk("h4", "/dev/sdb")))
	problems := s.pass().Storage.Problems
	assert.Empty(t, containing(s.changes, "crush move"))
	require.Len(t, problems, 1)
	assert.Equal(t, "orchctl ceph move-buckets", problems[0].Next)

	s.clearLogs()
	effects := s.commit(s.command(CommandMoveBuckets, struct{}{}))
	assert.Len(t, containing(effects.Questions, "move data"), 1)
	assert.Equal(t, []string{"ceph osd crush move h4 root=default rack=r1"}, s.changes)
}

// putInRack moves the host of an OSD of builtCluster, in the inventory and in CRUSH.
func (s *steward) putInRack(osd int, rack string) {
	s.hosts[osd].Rack, s.mapped(osd).rack = rack, rack
}

func TestTheRackRuleNeedsARackForEachCopy(t *testing.T) {
	for name, c := range map[string]struct {
		arrange func(*steward)
		want    string
	}{
		"four racks":          {func(*steward) {}, bucketRack},
		"two racks":           {func(s *steward) { s.putInRack(2, "r1"); s.putInRack(3, "r2") }, ""},
		"a host with no rack": {func(s *steward) { s.putInRack(3, "") }, ""},
		"an adopted cluster":  {func(s *steward) { s.changeCluster(func(c *clusterRecord) { c.Adopted = true }) }, ""},
		"five copies": {func(s *steward) {
			s.service(TypeCluster).Config = ClusterConfig{Common: Common{Options: map[string]string{"osd_pool_default_size": "5"}}}
		}, ""},
	} {
		s := builtCluster(t)
		s.changeCluster(func(c *clusterRecord) { c.FailureDomain = "" })
		s.answers["osd crush rule dump replicated_rack"] = replicatedRule(1, bucketRack)
		c.arrange(s)
		s.pass()
		assert.Equal(t, c.want, s.cluster().FailureDomain, name)
		assert.Equal(t, c.want != "", len(containing(s.changes, "osd_pool_default_crush_rule 1")) == 1, name)
		assert.Empty(t, containing(s.changes, "pool set"), "pools with data keep their rule")
	}
}

func TestTheRackRuleWaitsUntilCRUSHHasTheRacks(t *testing.T) {
	s := builtCluster(t)
	s.changeCluster(func(c *clusterRecord) { c.FailureDomain = "" })
	for i := range s.osdMap {
		s.osdMap[i].rack = "" // the hosts got their racks after their OSDs
	}
	s.answers["osd crush rule dump replicated_rack"] = replicatedRule(1, bucketRack)
	s.pass()
	assert.Empty(t, containing(s.changes, "osd_pool_default_crush_rule"))
}

func TestARackWithDataIsNotMovedForANewOSD(t *testing.T) {
	s := builtCluster(t)
	s.host("h1").Datacenter = "east"
	s.hosts = append(s.hosts, placedHost("h5", "r1", "east"))
	s.answers["osd tree"] = string(services.EncodeJSON(treeOf("rack=r1 host=h1 osd=osd.0", "rack=r1 host=h5")))
	s.insert("h5", hdd("sdb", 100))
	s.commit(s.command(CommandAddOSDs, addDisk("h5", "/dev/sdb")))
	s.pass()
	assert.Empty(t, containing(s.changes, "crush move r1"))
}

func TestAFailureDomainThatTheOSDsCannotFillIsNotAcceptedInSilence(t *testing.T) {
	s := builtCluster(t)
	effects, err := s.plan(spec.Service{Type: TypeCluster, Config: ClusterConfig{FailureDomain: bucketDatacenter}})
	report := s.pass()
	assert.True(t, err != nil || len(effects.Warnings)+len(report.Storage.Warnings)+len(report.Storage.Problems)+len(report.Services) > 0)
}

func TestNoTwoHostsOrRacksShareABucket(t *testing.T) {
	places := crushPlaces([]services.Host{placedHost("n.a", "r1", ""), placedHost("n.b", "r1", "")}, treeOf("rack=r1 host=n osd=osd.0"))
	assert.NotEqual(t, places["n.a"].Host, places["n.b"].Host)
	places = crushPlaces([]services.Host{placedHost("h1", "a b", ""), placedHost("h2", "a_b", "")}, treeOf())
	assert.NotEqual(t, places["h1"].Rack, places["h2"].Rack)
}

func TestAMoveOfBucketsNeedsFailureDomainsAndRoom(t *testing.T) {
	for name, c := range map[string]struct {
		arrange func(*steward)
		refusal string
	}{
		"three racks stay": {func(s *steward) { s.host("h4").Rack = "r1" }, ""},
		"two racks stay": {func(s *steward) {
			s.host("h3").Rack, s.host("h4").Rack = "r1", "r2"
		}, "pool data keeps its copies in 3 racks, and this would leave OSDs in 2 racks"},
		"every rack is renamed": {func(s *steward) {
			for i := range s.hosts {
				s.hosts[i].Rack += "b"
			}
		}, ""},
		"it was as short before": {func(s *steward) {
			s.putInRack(2, "r1")
			s.putInRack(3, "r2")
			s.host("h4").Rack = "r1"
		}, ""},
		"a rack would be too small for its copy": {func(s *steward) {
			s.host("h4").Rack = "r1"
			for i := range s.osdMap {
				s.osdMap[i].usedGiB = 66
			}
		}, "rack r2 would be 88% full"},
		"the rule does not reach the new rack": {func(s *steward) {
			s.answers["osd crush rule dump"] = `[{"rule_id":1,"steps":[{"op":"take","item_name":"r1"},{"op":"chooseleaf_firstn","type":"host"}]}]`
			s.host("h1").Rack = "r2"
		}, "would leave OSDs in 0 hosts"},
	} {
		t.Run(name, func(t *testing.T) {
			s := builtCluster(t)
			c.arrange(s)
			_, err := s.command(CommandMoveBuckets, struct{}{})
			assertRefusal(t, err, c.refusal)
		})
	}
}
