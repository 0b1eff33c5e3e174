package chaos

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestADealHasEveryFaultAndThenSomePairs(t *testing.T) {
	cards := []Card{{"freeze", Alone, 1}, {"kill", Servers, 5}, {"reboot", Hosts, 2}}
	for seed := range uint64(20) {
		deal := func(rounds int) [][]Card { return Deal(rand.New(rand.NewPCG(seed, 0)), cards, rounds) }
		short, long := deal(len(cards)), deal(200)
		assert.ElementsMatch(t, cards, slices.Concat(short...))
		require.Len(t, long, 200)
		assert.Equal(t, short, long[:len(short)])

		paired := slices.DeleteFunc(long, func(hand []Card) bool { return len(hand) == 1 })
		assert.NotEmpty(t, paired)
		for _, hand := range paired {
			assert.Equal(t, []Card{cards[2], cards[1]}, hand)
		}
	}
}
