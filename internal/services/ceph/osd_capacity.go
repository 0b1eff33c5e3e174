package ceph

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/words"
)

// capacity is what Ceph says of where data is, and of where it may go.
type capacity struct {
	osds  osdMap
	tree  crushTree
	rules []crushRule
	usage osdUsage
}

func readCapacity(ctx context.Context, fleet services.Fleet, cluster *clusterRecord) (*capacity, error) {
	c := new(capacity)
	commands := []command{{"osd", "dump"}, {"osd", "tree"}, {"osd", "crush", "rule", "dump"}, {"osd", "df"}}
	if err := askCeph(ctx, fleet, commands, &c.osds, &c.tree, &c.rules, &c.usage); err != nil {
		return nil, fmt.Errorf("cannot tell whether the data would find room: %w", err)
	}
	return c, cluster.checkFSID(c.osds.FSID)
}

// space is in KiB.
type space struct{ used, total int64 }

// spread is the space of each failure domain, by name.
type spread map[string]space

// sum also counts the domains that can take data.
func (s spread) sum() (all space, usable int) {
	for _, domain := range s {
		all.used += domain.used
		all.total += domain.total
		if domain.total > 0 {
			usable++
		}
	}
	return all, usable
}

// need is what a pool's rule asks of one type of bucket.
type need struct {
	pool poolInfo
	rule crushRule
	level
}

func (c *capacity) needs() (needs []need, err error) {
	for _, pool := range c.osds.Pools {
		i := slices.IndexFunc(c.rules, func(r crushRule) bool { return r.ID == pool.Rule })
		if i < 0 {
			return nil, fmt.Errorf("pool %s has the unknown CRUSH rule %d", pool.Name, pool.Rule)
		}
		for _, level := range c.rules[i].levels(pool.Size) {
			needs = append(needs, need{pool, c.rules[i], level})
		}
	}
	return needs, nil
}

func (n need) errTooFew(remaining int) error {
	return fmt.Errorf("pool %s keeps its copies in %s, and this would leave OSDs in %s; add a disk first",
		n.pool.Name, words.Count(n.needed, n.kind), words.Count(remaining, n.kind))
}

// checkDrain refuses to empty OSDs whose data the others could not take: for want of failure domains, or of room.
// leaving has their IDs, with those of the OSDs that are being emptied already.
func (c *capacity) checkDrain(leaving []int) error {
	needs, err := c.needs()
	if err != nil {
		return err
	}
	for _, n := range needs {
		if err := c.checkDrainFor(n, leaving); err != nil {
			return err
		}
	}
	return nil
}

func (c *capacity) checkDrainFor(n need, leaving []int) error {
	domains, concerned := c.spaceByDomain(n, leaving)
	if !concerned {
		return nil
	}
	all, remaining := domains.sum()
	if remaining < n.needed {
		return n.errTooFew(remaining)
	}
	if err := c.checkRoom("the OSDs of pool "+n.pool.Name, all); err != nil {
		return err
	}
	// With no domain to spare, each has its own share, and nothing can move from one to another.
	for _, name := range slices.Sorted(maps.Keys(domains)) {
		if s := domains[name]; remaining == n.needed && s.total > 0 {
			if err := c.checkRoom(n.kind+" "+name, s); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkMove refuses a tree that leaves a pool short of failure domains, or of room in one. A shortage that it does not worsen may stay.
func (c *capacity) checkMove(after *capacity) error {
	needs, err := c.needs()
	if err != nil {
		return err
	}
	for _, n := range needs {
		if err := c.checkMoveFor(n, after); err != nil {
			return err
		}
	}
	return nil
}

func (c *capacity) checkMoveFor(n need, after *capacity) error {
	before, _ := c.spaceByDomain(n, nil)
	domains, _ := after.spaceByDomain(n, nil)
	all, had := before.sum()
	_, remaining := domains.sum()
	if remaining < n.needed && remaining < had {
		return n.errTooFew(remaining)
	}
	if remaining != n.needed {
		return nil
	}
	// With no domain to spare, each has to hold an equal share.
	for _, name := range slices.Sorted(maps.Keys(domains)) {
		share := space{used: all.used / int64(remaining), total: domains[name].total}
		isWorse := had > remaining || share.total < before[name].total
		if err := c.checkRoom(n.kind+" "+name, share); err != nil && share.total > 0 && isWorse {
			return err
		}
	}
	return nil
}

// spaceByDomain has what each of the rule's failure domains holds now, and the size of its OSDs that stay and are up.
// concerned is false if the rule puts nothing on those that leave.
func (c *capacity) spaceByDomain(n need, leaving []int) (domains spread, concerned bool) {
	domains = spread{}
	usage := c.usage.byID()
	for _, o := range c.osds.OSDs {
		domain := c.tree.above(o.name(), n.kind)
		if domain == "" || !n.rule.reaches(&c.tree, o.name()) {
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
