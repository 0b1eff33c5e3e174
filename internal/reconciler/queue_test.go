package reconciler

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestAQueueHasEachKeyOnceForItsEarliestTime(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	q, model := newQueue(), map[string]time.Time{}
	for range 3000 {
		key := fmt.Sprint(rng.IntN(20))
		at := time.Unix(rng.Int64N(100), 0)
		switch rng.IntN(8) {
		case 0:
			q.add(key)
			model[key] = time.Time{}
		case 1:
			q.remove(key)
			delete(model, key)
		case 2:
			taken := q.take(at)
			require.True(t, slices.IsSortedFunc(taken, func(a, b string) int { return model[a].Compare(model[b]) }), "the most overdue is first")
			due := slices.DeleteFunc(slices.Collect(maps.Keys(model)), func(key string) bool { return model[key].After(at) })
			require.ElementsMatch(t, due, taken)
			maps.DeleteFunc(model, func(key string, _ time.Time) bool { return slices.Contains(due, key) })
		default:
			q.addAt(key, at)
			if before, queued := model[key]; !queued || at.Before(before) {
				model[key] = at
			}
		}
		require.WithinDuration(t, earliest(append(slices.Collect(maps.Values(model)), never)...), q.next(), 0)
	}
}
