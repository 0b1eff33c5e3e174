package ceph

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestADrainNeedsFailureDomainsAndRoom(t *testing.T) {
	fill := func(s *steward, usedGiB int) {
		for i := range s.osdMap {
			s.osdMap[i].usedGiB = usedGiB
		}
	}
	for name, c := range map[string]struct {
		arrange func(*steward)
		refusal string
	}{
		"a rack to spare":       {func(*steward) {}, ""},
		"two hosts in one rack": {func(s *steward) { s.mapped(1).rack = "r1" }, "would leave OSDs in 2 racks"},
		"another is down":       {func(s *steward) { s.mapped(0).down = true }, "in 2 racks"},
		"another is out":        {func(s *steward) { s.mapped(0).reweight = 0 }, "in 2 racks"},
		"another has no weight": {func(s *steward) { s.mapped(0).weight = 0 }, "in 2 racks"},
		"another is about to drain": {func(s *steward) {
			s.commit(s.command(CommandRemoveOSDs, RemoveOSDs{OSDs: []string{"0"}}))
		}, "in 2 racks"},
		"it holds nothing": {func(s *steward) {
			s.mapped(0).down = true
			s.mapped(3).reweight, s.mapped(3).pgs = 0, 0
		}, ""},
		"just below nearfull": {func(s *steward) { fill(s, 63) }, ""},
		"just above nearfull": {func(s *steward) { fill(s, 64) }, "pool data would be 85% full"},
		"its rack has to take it all": {func(s *steward) {
			fill(s, 45)
			s.mapped(3).rack = "r3"
		}, "rack r3 would be 90% full"},
		"the rule is for another class": {func(s *steward) {
			s.mapped(0).down = true
			s.answers["osd crush rule dump"] = `[{"rule_id":1,"steps":[{"op":"take","item_name":"default~ssd"},{"op":"chooseleaf_firstn","type":"rack"}]}]`
		}, ""},
		"an unknown rule":       {func(s *steward) { s.answers["osd crush rule dump"] = "[]" }, "unknown CRUSH rule 1"},
		"usage does not parse":  {func(s *steward) { s.answers["osd df"] = "ID CLASS" }, "cannot tell"},
		"another cluster's map": {func(s *steward) { s.answers["osd dump"] = `{"fsid":"other"}` }, `answer for cluster "other"`},
	} {
		t.Run(name, func(t *testing.T) {
			s := builtCluster(t)
			c.arrange(s)
			_, err := s.command(CommandRemoveOSDs, RemoveOSDs{OSDs: []string{"osd.3"}})
			assertRefusal(t, err, c.refusal)
		})
	}
}

func TestADrainCountsTheRacksOfARuleWithTwoSteps(t *testing.T) {
	s := builtCluster(t)
	s.mapped(1).rack = "r1"
	s.answers["osd crush rule dump"] = `[{"rule_id":1,"steps":[{"op":"take","item_name":"default"},
		{"op":"choose_firstn","num":0,"type":"rack"},{"op":"chooseleaf_firstn","num":1,"type":"host"},{"op":"emit"}]}]`
	_, err := s.command(CommandRemoveOSDs, RemoveOSDs{OSDs: []string{"3"}})
	assert.ErrorContains(t, err, "2 racks")
}
