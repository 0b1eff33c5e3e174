package ceph

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/orchd/orchd/internal/services"
)

// Advise implements services.Advisor. It lists the daemons that orchd did not start, and asks before
// new ones would take their work: Ceph prefers an MDS that is bound to a file system to one that is not.
func (MDS) Advise(p services.Proposal, planned services.Planned) (advice services.Advice) {
	shared := mdsConfig(p.Service).Shared
	grows := planned.Grows || mdsConfig(p.Stored).Shared && !shared
	binds := grows && !shared
	if binds && planned.Foreign == nil && !p.HasDaemons && !planned.Tended {
		advice.Questions = append(advice.Questions,
			fmt.Sprintf("Ceph did not say whether the daemons of %s would displace one that orchd did not start", p.Service.Name()))
	}
	var displaced []string
	for _, name := range slices.Sorted(maps.Keys(planned.Foreign)) {
		other := planned.Foreign[name]
		warning := fmt.Sprintf("%s: %s; not started by orchd", name, other.Detail)
		switch {
		case other.Role == "":
		case binds && other.Yields && other.Group == p.Service.ID:
			displaced = append(displaced, name)
			advice.Warnings = append(advice.Warnings, warning+"; the new daemons are bound to its file system, so they displace it, with one failover")
		case grows || planned.DryRun:
			advice.Warnings = append(advice.Warnings, warning)
		}
	}
	if len(displaced) > 0 {
		advice.Questions = append(advice.Questions,
			fmt.Sprintf("the new daemons would displace %s, which orchd did not start, with a failover", strings.Join(displaced, ", ")))
	}
	return advice
}
