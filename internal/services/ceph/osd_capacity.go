package ceph

import (
	"fmt"
	"slices"

	"github.com/orchd/orchd/internal/words"
)

// capacity is what Ceph says of where data is, and of where it may go.
type capacity struct {
	osds  osdMap
	tree  crushTree
	rules []crushRule
	usage osdUsage
}

// space is in KiB.
type space struct{ used, total int64 }

// checkDrain refuses to empty OSDs whose data the others could not take: for want of failure domains, or of room.
// leaving has their IDs, with those of the OSDs that are being emptied already.
func (c *capacity) checkDrain(leaving []int) error {
	for _, pool := range c.osds.Pools {
		i := slices.IndexFunc(c.rules, func(r crushRule) bool { return r.ID == pool.Rule })
		if i < 0 {
			return fmt.Errorf("pool %s has the unknown CRUSH rule %d", pool.Name, pool.Rule)
		}
		for _, level := range c.rules[i].levels(pool.Size) {
			if err := c.checkPool(pool, c.rules[i], level, leaving); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *capacity) checkPool(pool poolInfo, rule crushRule, level level, leaving []int) error {
	domains, concerned := c.spaceByDomain(rule, level.kind, leaving)
	if !concerned {
		return nil
	}
	var all space
	remaining := 0
	for _, s := range domains {
		all.used += s.used
		all.total += s.total
		if s.total > 0 {
			remaining++
		}
	}
	if remaining < level.needed {
		return fmt.Errorf("pool %s keeps its copies in %s, and this would leave OSDs in %s; add a disk first",
			pool.Name, words.Count(level.needed, level.kind), words.Count(remaining, level.kind))
	}
	if err := c.checkRoom("the OSDs of pool "+pool.Name, all); err != nil {
		return err
	}
	// With no domain to spare, each has its own share, and nothing can move from one to another.
	for name, s := range domains {
		if remaining == level.needed && s.total > 0 {
			if err := c.checkRoom(level.kind+" "+name, s); err != nil {
				return err
			}
		}
	}
	return nil
}

// spaceByDomain has what each of the rule's failure domains holds now, and the size of its OSDs that stay and are up.
// concerned is false if the rule puts nothing on those that leave.
func (c *capacity) spaceByDomain(rule crushRule, kind string, leaving []int) (domains map[string]space, concerned bool) {
	domains = map[string]space{}
	usage := c.usage.byID()
	for _, o := range c.osds.OSDs {
		domain := c.tree.above(o.name(), kind)
		if domain == "" || !rule.reaches(&c.tree, o.name()) {
			continue
		}
		takesData := o.In == 1 && c.tree.node(o.name()).Weight > 0
		s := domains[domain]
		s.used += usage[o.ID].UsedKiB
		if slices.Contains(leaving, o.ID) {
			concerned = concerned || takesData || usage[o.ID].PGs > 0
		} else if takesData && o.Up == 1 {
			s.total += usage[o.ID].KiB
		}
		domains[domain] = s
	}
	return domains, concerned
}

func (c *capacity) checkRoom(what string, s space) error {
	if fill := float64(s.used) / float64(s.total); fill >= c.osds.NearFull {
		return fmt.Errorf("%s would be %.0f%% full, and Ceph warns from %.0f%%; add a disk first", what, 100*fill, 100*c.osds.NearFull)
	}
	return nil
}
