package scheduler

import (
	"cmp"
	"slices"
)

// nextToGo picks the daemon whose loss costs least.
func (p *planner) nextToGo(daemons []Daemon) Daemon {
	return slices.MinFunc(daemons, p.goesBefore)
}

func (p *planner) goesBefore(a, b Daemon) int {
	hostA, hostB := p.host(a.Host), p.host(b.Host)
	misplacedFirst := trueFirst(p.misplaced[a.Ordinal] != "", p.misplaced[b.Ordinal] != "")
	// With one daemon on every host, a well-placed one would only be put back.
	if p.onEveryHost() && misplacedFirst != 0 {
		return misplacedFirst
	}
	return cmp.Or(
		trueFirst(!a.Installed, !b.Installed),
		misplacedFirst,
		trueFirst(!a.Healthy || hostA.Unavailable != "", !b.Healthy || hostB.Unavailable != ""),
		trueFirst(!a.Active, !b.Active),
		cmp.Compare(p.spread.onHost(hostB), p.spread.onHost(hostA)),
		cmp.Compare(p.spread.inRack(hostB), p.spread.inRack(hostA)),
		cmp.Compare(p.spread.inDatacenter(hostB), p.spread.inDatacenter(hostA)),
		trueFirst(!a.Pinned, !b.Pinned),
		cmp.Compare(b.Ordinal, a.Ordinal),
	)
}
