package scheduler

import (
	"slices"
	"strconv"

	"github.com/orchd/orchd/internal/spec"
)

// Claims names what a service may contend for with others: its ports, its sysctls, and the services that it avoids.
//
// Two services that share no claim affect each other's plans only through the load on the hosts, and their room. So an input may
// leave out any service that is Settled and shares no claim with one in the input, and count its daemons in
// Host.OtherLoad and OtherUse instead, unless its plan DependsOnRoom. The plans of the rest are then those that the whole fleet would give them.
func Claims(svc spec.Service, daemons []spec.Daemon) []string {
	claims := []string{"service " + svc.Name()}
	for _, avoided := range svc.Placement.Avoid {
		claims = append(claims, "service "+avoided)
	}
	traits := svc.Traits()
	for name := range traits.Requires.Sysctls {
		claims = append(claims, "sysctl "+name)
	}
	ports := traits.Ports
	lastSlot := highestSlot(svc, len(ports), daemons)
	for _, first := range ports {
		for port := first; port <= min(first+lastSlot, maxPort); port++ {
			claims = append(claims, "port "+strconv.Itoa(port))
		}
	}
	slices.Sort(claims)
	return slices.Compact(claims)
}

// highestSlot bounds the slots that the service's daemons have, or that freeSlot may try.
func highestSlot(svc spec.Service, ports int, daemons []spec.Daemon) int {
	// Each other daemon of the service on a host rules out at most one slot for each pair of ports.
	highest := max(svc.HostCap()-1, 0) * ports * ports
	for _, d := range daemons {
		highest = max(highest, d.Slot)
	}
	return highest
}

// Settled reports whether the plan adds and removes no daemon, and so neither depends on the hosts' load nor changes it.
func (p ServicePlan) Settled() bool {
	return !slices.ContainsFunc(p.Steps, func(s Step) bool { return s.Action != Update })
}
