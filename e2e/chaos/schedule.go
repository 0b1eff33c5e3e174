package chaos

import (
	"math/rand/v2"
	"slices"
)

// Side says what a fault breaks. One on the hosts' side can be paired with one on the servers'.
type Side int

// The sides. A fault that is Alone needs the rest of the cluster to work.
const (
	Alone Side = iota
	Servers
	Hosts
)

// Kind is a kind of fault.
type Kind struct {
	Name string
	Side Side
	// Weight is how many rounds it gets in each cycle but the first.
	Weight int
}

// pairEvery is how rarely a fault that can have a partner gets one.
const pairEvery = 4

// Schedule returns the faults of each round, with a host's before a server's. Rounds come in
// shuffled cycles, of which the first has each kind once and no pairs.
// A longer schedule starts as a shorter one does.
func Schedule(rng *rand.Rand, kinds []Kind, rounds int) (schedule [][]Kind) {
	var weighted []Kind
	for _, kind := range kinds {
		weighted = append(weighted, slices.Repeat([]Kind{kind}, kind.Weight)...)
	}
	for cycle := kinds; len(schedule) < rounds; cycle = weighted {
		for _, i := range rng.Perm(len(cycle)) {
			together := []Kind{cycle[i]}
			partners := slices.DeleteFunc(slices.Clone(weighted), func(c Kind) bool { return c.Side == Alone || c.Side == cycle[i].Side })
			if len(schedule) >= len(kinds) && cycle[i].Side != Alone && len(partners) > 0 && rng.IntN(pairEvery) == 0 {
				together = append(together, partners[rng.IntN(len(partners))])
				slices.SortFunc(together, func(a, b Kind) int { return int(b.Side - a.Side) })
			}
			schedule = append(schedule, together)
		}
	}
	return schedule[:rounds]
}
