package chaos

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAScheduleHasEveryFaultAndThenSomePairs(t *testing.T) {
	kinds := []Kind{{"freeze", Alone, 1}, {"kill", Servers, 5}, {"reboot", Hosts, 2}}
	for seed := range uint64(20) {
		schedule := func(rounds int) [][]Kind { return Schedule(rand.New(rand.NewPCG(seed, 0)), kinds, rounds) }
		short, long := schedule(len(kinds)), schedule(200)
		assert.ElementsMatch(t, kinds, slices.Concat(short...))
		require.Len(t, long, 200)
		assert.Equal(t, short, long[:len(short)])

		paired := slices.DeleteFunc(long, func(together []Kind) bool { return len(together) == 1 })
		assert.NotEmpty(t, paired)
		for _, together := range paired {
			assert.Equal(t, []Kind{kinds[2], kinds[1]}, together)
		}
	}
}
