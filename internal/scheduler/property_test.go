package scheduler

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/inventory"
)

const seeds = 300

func TestEvenRacksStayWithinOneAndSurvivorsStay(t *testing.T) {
	for seed := range uint64(seeds) {
		rng := rand.New(rand.NewPCG(seed, 1))
		racks, size := 1+rng.IntN(4), 1+rng.IntN(3)
		w := newWorld(t, slices.Repeat([]int{size}, racks)...)
		for range 12 {
			before, count := len(w.Daemons), rng.IntN(racks*size+1)
			plan := w.place(fmt.Sprint(count))
			require.Len(t, plan.Steps, max(count-before, before-count), "seed %d", seed)
			perRack := make([]int, racks)
			for _, d := range w.Daemons {
				perRack[w.host(d.Host).Rack[1]-'1']++
			}
			require.LessOrEqual(t, slices.Max(perRack)-slices.Min(perRack), 1, "seed %d: %v", seed, perRack)
		}
	}
}

func TestAnyHistoryGivesAStablePlanThatBreaksNoRule(t *testing.T) {
	for seed := range uint64(seeds) {
		rng := rand.New(rand.NewPCG(seed, 2))
		pick := func(options ...string) string { return options[rng.IntN(len(options))] }
		w := newWorld(t, 1+rng.IntN(3), rng.IntN(3), rng.IntN(4))
		for range 15 {
			host := w.Hosts[rng.IntN(len(w.Hosts))].Name
			w.label(pick("mds", "mds", "mds-"), host)
			w.taint(pick("x-", "x-", "x-", "x:NoSchedule", "x:NoExecute"), host)
			w.host(host).Unavailable = pick("", "", "", "unreachable")
			plan := w.place(pick("0", "2", "7", "3 label:mds", "label:mds", "h1,h2", "2 h1,h3"))

			require.Len(t, w.Daemons, plan.Wanted-plan.Pending, "seed %d", seed)
			require.Empty(t, w.settle().Steps, "seed %d", seed)
			for _, step := range plan.Steps {
				if step.Action == Add {
					requireMayReceive(t, w, w.host(step.Daemon.Host))
				}
			}

			w.Services[0].Placement.Count = new(rng.IntN(6))
			want := Schedule(w.Input)
			shuffled := Input{Hosts: slices.Clone(w.Hosts), Services: w.Services, Daemons: slices.Clone(w.Daemons)}
			slices.Reverse(shuffled.Hosts)
			rng.Shuffle(len(w.Daemons), func(i, j int) { shuffled.Daemons[i], shuffled.Daemons[j] = shuffled.Daemons[j], shuffled.Daemons[i] })
			require.Equal(t, want, Schedule(shuffled), "seed %d", seed)
		}
	}
}

func requireMayReceive(t *testing.T, w *world, h *Host) {
	t.Helper()
	placement := w.Services[0].Placement
	require.Empty(t, h.Unavailable)
	require.Empty(t, h.TaintsWith(inventory.NoSchedule))
	require.Empty(t, h.TaintsWith(inventory.NoExecute))
	require.True(t, !placement.HasLabel() || placement.Label.Matches(h.Host))
	require.True(t, placement.Hosts == nil || slices.Contains(placement.Hosts, h.Name))
}
