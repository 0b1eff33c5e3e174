package immutable

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

// words are prefixes of each other, which is what a radix tree could confuse.
var words = []string{"", "a", "a.b", "ab", "abc", "b"}

func TestEveryVersionOfAMapStaysAsItWas(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	versions, models := []Map[int]{{}}, []map[string]int{{}}
	for value := range 300 {
		from, key := rng.IntN(len(versions)), words[rng.IntN(len(words))]
		model := maps.Clone(models[from])
		if rng.IntN(3) == 0 {
			versions = append(versions, versions[from].Without(key))
			delete(model, key)
		} else {
			versions = append(versions, versions[from].With(key, value))
			model[key] = value
		}
		models = append(models, model)
	}
	for i, m := range versions {
		require.Equal(t, models[i], maps.Collect(m.All()))
		var keys []string
		for key := range m.All() {
			keys = append(keys, key)
		}
		require.True(t, slices.IsSorted(keys), keys)
		for _, key := range words {
			want, exists := models[i][key]
			got, found := m.Get(key)
			require.Equal(t, exists, found)
			require.Equal(t, want, got)
		}
	}
}

func TestAnIndexFindsJustTheKeysThatHaveATerm(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	var index Index
	termsOf := map[string][]string{}
	for range 300 {
		key := words[rng.IntN(len(words))]
		var terms []string
		for range rng.IntN(4) {
			terms = append(terms, words[rng.IntN(len(words))])
		}
		index = index.Replace(key, termsOf[key], terms)
		termsOf[key] = terms

		for _, term := range words {
			var want []string
			for _, key := range words {
				if slices.Contains(termsOf[key], term) {
					want = append(want, key)
				}
			}
			require.Equal(t, want, slices.Collect(index.Keys(term)))
			require.Equal(t, len(want) > 0, index.Has(term))
		}
	}
}
