package scheduler

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/orchd/orchd/internal/inventory"
)

// maxHostReasons bounds the lines that explain a pending daemon host by host.
const maxHostReasons = 50

// whyNotStay says what keeps a daemon from staying on the host; "" if nothing does.
func (p *planner) whyNotStay(h *Host) string {
	placement := p.svc.Placement
	if len(placement.Hosts) > 0 && !p.listed[h.Name] {
		return "not among the placement's hosts"
	}
	if placement.HasLabel() && !placement.Label.Matches(h.Host) {
		return "no label " + placement.Label.String()
	}
	return whyTainted(h, inventory.NoExecute)
}

// whyNotReceive says what keeps a new daemon off the host; "" if nothing does.
func (p *planner) whyNotReceive(h *Host) string {
	if why := cmp.Or(p.whyNotStay(h), whyTainted(h, inventory.NoSchedule), h.Unavailable); why != "" {
		return why
	}
	if slices.Contains(h.Lacks, p.svc.Program) {
		return p.svc.Program + " is not installed"
	}
	return ""
}

// whyNotChosen is whyNotReceive for the scheduler's own choices, which also
// follow the default label and fill each host only once when there is no count.
func (p *planner) whyNotChosen(h *Host) string {
	if !p.hasDefaultLabel(h) {
		return "no label " + p.defaultLabel
	}
	if p.onEveryHost() && p.spread.onHost(h) > 0 {
		return "has its daemon already"
	}
	return p.whyNotReceive(h)
}

func whyTainted(h *Host, effect inventory.Effect) string {
	if taints := h.TaintsWith(effect); len(taints) > 0 {
		return "taint " + taints[0].String()
	}
	return ""
}

func (p *planner) hasDefaultLabel(h *Host) bool {
	_, has := h.Labels[p.defaultLabel]
	return has || p.defaultLabel == ""
}

// findDefaultLabel is the service's name, else its type, if any host carries it.
func (p *planner) findDefaultLabel() string {
	if p.svc.Placement.NamesHosts() {
		return ""
	}
	for _, key := range []string{p.svc.Name(), p.svc.Type} {
		if slices.ContainsFunc(p.hosts, func(h *Host) bool { _, has := h.Labels[key]; return has }) {
			return key
		}
	}
	return ""
}

func (p *planner) onEveryHost() bool {
	return p.svc.Placement.Count == nil && p.svc.Placement.NamesHosts()
}

func (p *planner) wanted() int {
	switch {
	case p.svc.Deleting:
		return 0
	case p.svc.Placement.Count != nil:
		return *p.svc.Placement.Count
	case !p.onEveryHost():
		return p.svc.DefaultCount
	}
	count := 0
	for _, h := range p.hosts {
		if p.whyNotStay(h) == "" {
			count++
		}
	}
	return count
}

// explainNoHost returns a summary, then what rules out each host.
func (p *planner) explainNoHost() []string {
	if len(p.hosts) == 0 {
		return []string{"no hosts are enrolled"}
	}
	tally := map[string]int{}
	var lines, parts []string
	for _, h := range p.hosts {
		why := p.whyNotChosen(h)
		tally[why]++
		if len(lines) < maxHostReasons {
			lines = append(lines, h.Name+": "+why)
		}
	}
	commonestFirst := func(a, b string) int { return cmp.Or(cmp.Compare(tally[b], tally[a]), cmp.Compare(a, b)) }
	for _, why := range slices.SortedFunc(maps.Keys(tally), commonestFirst) {
		parts = append(parts, fmt.Sprintf("%s (%d)", why, tally[why]))
	}
	return append([]string{fmt.Sprintf("0/%d hosts fit: %s", len(p.hosts), strings.Join(parts, ", "))}, lines...)
}
