// Package ansible reads Ansible inventories, with Ansible's precedence of variables.
//
// Inventories hold passwords. Variables that orchd does not need are dropped as they are read, and no message quotes
// a value or a line: a typing mistake can put a password anywhere.
package ansible

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/orchd/orchd/internal/inventory/importer/hostrange"
)

const (
	groupAll       = "all"
	groupUngrouped = "ungrouped"
	// maxWork bounds the hosts that a file names, repeats included, plus the groups that they inherit.
	maxWork = 2_000_000
)

var errTooLarge = fmt.Errorf("it has more than %d hosts, or too many groups for its hosts; split the file", hostrange.MaxNames)

// Options says what to read besides the file.
type Options struct {
	// Dir holds group_vars and host_vars. If it is empty, there are none.
	Dir string
	// RackFrom is a variable, or a path into one with dots, that comes before the usual sources of a rack.
	RackFrom string
	// Getenv leads to Ansible's own configuration. If it is nil, none is read.
	Getenv func(string) string
}

// Result is an inventory's hosts, in the order of their first mention.
type Result struct {
	Hosts    []Host
	Warnings []string
}

type group struct {
	name string
	// position is where it was first named.
	position string
	parents  []*group
	priority int
	// depth is the length of the longest chain of parents up to all.
	depth int
	vars  vars
	// declared is set by a section of hosts or children.
	declared bool
}

type member struct {
	name, position string
	groups         []*group
	vars           vars
}

// Inventory is what one file or a folder of them says, whatever their syntax.
type Inventory struct {
	Options
	name     string
	groups   map[string]*group
	members  map[string]*member
	order    []*member
	work     int
	warnings []string
	// used has the groups that an INI file names without declaring them, in order of mention.
	used []*group
}

// New returns an empty inventory. name is its file or folder, for messages.
func New(name string, o Options) *Inventory {
	inv := &Inventory{Options: o, name: name, groups: map[string]*group{}, members: map[string]*member{}}
	inv.group(groupAll, name).declared = true
	inv.group(groupUngrouped, name).declared = true
	return inv
}

func (inv *Inventory) warnf(format string, args ...any) {
	inv.warnings = append(inv.warnings, fmt.Sprintf(format, args...))
}

// group returns the group of that name, and makes it if need be.
func (inv *Inventory) group(name, position string) *group {
	if inv.groups[name] == nil {
		inv.groups[name] = &group{name: name, position: position, priority: 1}
	}
	return inv.groups[name]
}

// setGroupVar takes a variable from the inventory file, the only place where a priority counts.
func (inv *Inventory) setGroupVar(g *group, name string, value source) (err error) {
	if name != "ansible_group_priority" {
		g.vars.set(name, value, inv.RackFrom)
	} else if g.priority, err = strconv.Atoi(value.read(nil).text); err != nil {
		return errors.New("ansible_group_priority is not a whole number")
	}
	return nil
}

// addPattern puts the hosts of a pattern in a group. As in Ansible, a port counts only at a host's first mention.
func (inv *Inventory) addPattern(g *group, pattern, position string, own vars) error {
	pattern, portText := hostrange.SplitPort(pattern)
	names, err := hostrange.Expand(pattern)
	if err != nil {
		return err
	}
	given := &value{text: portText, variable: "the port", position: position}
	ignored := false
	for _, name := range names {
		isNew := inv.members[name] == nil
		m, err := inv.addHost(g, name, position)
		if err != nil {
			return err
		}
		if isNew && portText != "" {
			m.vars[port] = given
		}
		m.vars.overlay(own)
		ignored = ignored || portText != "" && (m.vars[port] == nil || m.vars[port].text != portText)
	}
	if ignored {
		inv.warnf("%s: the port after the name is not used, as in Ansible, because the host was named before or has ansible_port", position)
	}
	return nil
}

func (inv *Inventory) addHost(g *group, name, position string) (*member, error) {
	m := inv.members[name]
	if inv.work++; inv.work > maxWork || m == nil && len(inv.order) == hostrange.MaxNames {
		return nil, errTooLarge
	}
	if m == nil {
		m = &member{name: name, position: position}
		inv.members[name] = m
		inv.order = append(inv.order, m)
	}
	if g.name != groupAll && g.name != groupUngrouped {
		m.groups = append(m.groups, g)
	}
	return m, nil
}

// measure gives each group its depth, and refuses a group that contains itself.
func (inv *Inventory) measure() error {
	const visiting = -1
	all := inv.groups[groupAll]
	var visit func(g *group) error
	visit = func(g *group) error {
		if g.depth == visiting {
			return fmt.Errorf("%s: group %.80q is among its own children; take it out of one of them", g.position, g.name)
		}
		if g.depth > 0 {
			return nil
		}
		if g != all && len(g.parents) == 0 {
			g.parents = []*group{all}
		}
		depth := 0
		g.depth = visiting
		for _, parent := range g.parents {
			if err := visit(parent); err != nil {
				return err
			}
			depth = max(depth, parent.depth+1)
		}
		g.depth = depth
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(inv.groups)) {
		if err := visit(inv.groups[name]); err != nil {
			return err
		}
	}
	return nil
}

// groupsOf lists a host's groups, inherited ones too, from the weakest to the strongest.
func (inv *Inventory) groupsOf(m *member) (groups []*group, err error) {
	queue := slices.Clone(m.groups)
	seen := map[*group]bool{}
	if len(queue) == 0 {
		queue = []*group{inv.groups[groupUngrouped]}
	}
	for ; len(queue) > 0; queue = queue[1:] {
		if g := queue[0]; !seen[g] {
			seen[g] = true
			groups = append(groups, g)
			queue = append(queue, g.parents...)
			inv.work += len(g.parents)
		}
	}
	if inv.work > maxWork {
		return nil, fmt.Errorf("%s: %w", inv.name, errTooLarge)
	}
	slices.SortFunc(groups, func(a, b *group) int {
		return cmp.Or(cmp.Compare(a.depth, b.depth), cmp.Compare(a.priority, b.priority), strings.Compare(a.name, b.name))
	})
	return groups, nil
}
