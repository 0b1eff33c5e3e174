package scheduler

import (
	"fmt"

	"github.com/orchd/orchd/internal/spec"
)

// MaxWanted is the most daemons that all services together may want. A plan takes memory for each of them.
const MaxWanted = 500_000

// CheckWanted refuses an input that wants more than MaxWanted daemons, without planning it.
// If earlier is not nil, an input that wants no more than that one passes too, so that a state which is over the limit can shrink.
func CheckWanted(in Input, earlier func() Input) error {
	// Most fleets are so far below the limit that no placement has to be matched against the hosts.
	if sumWanted(in, func(Service) int { return len(in.Hosts) }) <= MaxWanted {
		return nil
	}
	wanted := countWanted(in)
	if wanted <= MaxWanted || earlier != nil && wanted <= countWanted(earlier()) {
		return nil
	}
	return fmt.Errorf("the services would want %d daemons in all, and the limit is %d; lower a count or count_per_host, or match fewer hosts", wanted, MaxWanted)
}

// countWanted is the sum of Wanted over the services of the input's plan.
func countWanted(in Input) int {
	f := &fleet{}
	f.indexHosts(in.Hosts)
	matching := map[filterKey]int{}
	return sumWanted(in, func(svc Service) int {
		filter := f.filterOf(svc)
		key := filter.key()
		if _, counted := matching[key]; !counted {
			matching[key] = f.countMatching(filter)
		}
		return matching[key]
	})
}

// countMatching counts the hosts on which a daemon may stay.
func (f *fleet) countMatching(filter filter) int {
	rules := compile(filter)
	shortlist, _ := rules.shortlist(f)
	matching := map[*machine]bool{}
	for _, m := range shortlist {
		if rules.whyNotStay(m).none() {
			matching[m] = true
		}
	}
	return len(matching)
}

func sumWanted(in Input, matchingHosts func(Service) int) (total int) {
	existing := map[string]int{}
	for i := range in.Daemons {
		if d := &in.Daemons[i]; !d.Going() {
			existing[d.Service]++
		}
	}
	for _, svc := range in.Services {
		total += wantedOf(&svc, existing[svc.Name()], func() int { return matchingHosts(svc) })
	}
	return total + in.OtherWanted
}

// wantedOf is how many daemons a service wants, given how many it has and how many hosts its placement matches.
func wantedOf(svc *Service, existing int, matchingHosts func() int) int {
	switch {
	case svc.Deleting:
		return 0
	case svc.HoldsStill():
		return existing
	case svc.Placement.Count != nil:
		return *svc.Placement.Count
	case !svc.Placement.OnEveryHost():
		return svc.Traits().DefaultCount
	}
	return min(matchingHosts()*svc.Placement.PerHost(), spec.MaxCount)
}
