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

// Card is a kind of fault.
type Card struct {
	Name string
	Side Side
	// Copies is how many of it each deck but the first has.
	Copies int
}

// pairEvery is how rarely a fault that can have a partner gets one.
const pairEvery = 4

// Deal returns the faults of each round, with a host's before a server's. The first
// deck has each card once and no pairs. A longer deal starts as a shorter one does.
func Deal(rng *rand.Rand, cards []Card, rounds int) (deal [][]Card) {
	var full []Card
	for _, card := range cards {
		full = append(full, slices.Repeat([]Card{card}, card.Copies)...)
	}
	for deck := cards; len(deal) < rounds; deck = full {
		for _, i := range rng.Perm(len(deck)) {
			hand := []Card{deck[i]}
			partners := slices.DeleteFunc(slices.Clone(full), func(c Card) bool { return c.Side == Alone || c.Side == deck[i].Side })
			if len(deal) >= len(cards) && deck[i].Side != Alone && len(partners) > 0 && rng.IntN(pairEvery) == 0 {
				hand = append(hand, partners[rng.IntN(len(partners))])
				slices.SortFunc(hand, func(a, b Card) int { return int(b.Side - a.Side) })
			}
			deal = append(deal, hand)
		}
	}
	return deal[:rounds]
}
