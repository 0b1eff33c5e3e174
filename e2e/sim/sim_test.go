//go:build e2e

package sim

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/orchd/orchd/e2e/overlay"
)

var (
	rounds    = flag.Int("rounds", 1000, "how many to play")
	firstSeed = flag.Uint64("seed", 0, "that of the first rounds; 0 picks one")
	without   = flag.String("without", "", "the name of a safeguard to leave out")
	replay    = flag.Bool("replay", false, "print all that happens under the one seed, with the servers' logs")
)

// coveringRounds are enough for every verb, fault and check to come up.
const coveringRounds = 500

// covered are the counts that such a run has to have. Without one, the simulation has stopped doing what the manual says.
var covered = map[string][]string{
	"verb: ": {
		"apply", "scale", "rollback", "promote", "restart", "rebalance", "secret set", "drain", "uncordon", "maintenance enter", "maintenance exit",
		"job run", "job cancel", "reboot", "operation cancel", "daemon restart", "daemon replace", "daemon rm", "service rm",
		"daemon stop", "daemon start", "service stop", "service start", "pause", "resume", "backup", "status",
	},
	"fault: ": {
		"server crash", "unsynced write lost", "partition of servers", "slow disk", "clock jump", "restore", "upgrade", "late request", "lost answer",
		"doubled Raft message", "late change", "doubled change", "refused logins", "partition of a host", "slow stop", "daemon crash", "host loss",
		"reinstalled host", "missing disk",
	},
	"checked: ": {"quiet", "fence", "one copy", "data", "gate", "purge", "own things", "status", "host keys", "secrets", "format", "writes", "jobs"},
	"":          {"late changes refused", "snapshots sent", "reboots"},
}

func TestSimulation(t *testing.T) {
	var patches []overlay.Patch
	if *without != "" {
		at := slices.IndexFunc(Safeguards, func(s Safeguard) bool { return s.Name == *without })
		require.GreaterOrEqual(t, at, 0, "there is no safeguard %q; e2e/sim/safeguards.go has them", *without)
		patches = Safeguards[at].Patches
	}
	require.Positive(t, *rounds, "ROUNDS")
	program := build(t, patches...)
	first := *firstSeed
	if first == 0 {
		first = 1 + rand.Uint64N(1_000_000_000)
	}
	if *replay {
		printHistory(t, program, first)
		return
	}
	t.Run("a seed plays the same way each time", func(t *testing.T) {
		assert.Equal(t, Play(t.Context(), program, first), Play(t.Context(), program, first))
	})
	t.Run("seeds that have failed before", func(t *testing.T) {
		playAll(t.Context(), program, keptSeeds(t)).require(t)
	})
	t.Run("rounds", func(t *testing.T) {
		began, seeds := time.Now(), seedsFor(first, *rounds)
		t.Logf("seeds %d to %d, with %d rounds each", first, seeds[len(seeds)-1], RoundsPerSeed)
		played := playAll(t.Context(), program, seeds)
		t.Logf("%d rounds have passed, and %v of simulated time, in %v\n%s",
			played.counts[RoundsPassed], played.simulated, time.Since(began).Round(time.Second), played.table())
		played.require(t)
		for kind, names := range covered {
			for _, name := range names {
				assert.True(t, played.counts[kind+name] > 0 || *rounds < coveringRounds, "no round had %s%s", kind, name)
			}
		}
	})
}

func TestEachSafeguardIsMissed(t *testing.T) {
	for _, safeguard := range Safeguards {
		t.Run(safeguard.Name, func(t *testing.T) {
			program, ownRules := build(t, safeguard.Patches...), regexp.MustCompile(safeguard.Breaks)
			// Its absence may upset a round in other ways too, but one of its own rules has to show it.
			for _, seed := range seedsFor(1, 2000) {
				outcome := Play(t.Context(), program, seed)
				if outcome.Rule != "" {
					t.Logf("seed %d breaks the rule %q: %s", seed, outcome.Rule, outcome.Violation)
				}
				if ownRules.MatchString(outcome.Rule) {
					return
				}
			}
			t.Errorf("no round has broken %s without it", safeguard.Breaks)
		})
	}
}

func build(t *testing.T, patches ...overlay.Patch) string {
	program, err := Build(t.Context(), checkout, t.TempDir(), patches...)
	require.NoError(t, err)
	return program
}

func printHistory(t *testing.T, program string, seed uint64) {
	round := exec.CommandContext(t.Context(), program, "-v", "-seed", fmt.Sprint(seed))
	round.Env, round.Stderr = roundEnv, os.Stdout
	require.NoError(t, round.Run())
	playAll(t.Context(), program, []uint64{seed}).require(t)
}

func seedsFor(first uint64, rounds int) (seeds []uint64) {
	for len(seeds)*RoundsPerSeed < rounds {
		seeds = append(seeds, first+uint64(len(seeds)))
	}
	return seeds
}

// keptSeeds reads the number at the start of each line that is no comment.
func keptSeeds(t *testing.T) (seeds []uint64) {
	text, err := os.ReadFile("testdata/seeds.txt")
	require.NoError(t, err)
	for line := range strings.Lines(string(text)) {
		if words := strings.Fields(line); len(words) > 0 && words[0] != "#" {
			seed, err := strconv.ParseUint(words[0], 10, 64)
			require.NoError(t, err)
			seeds = append(seeds, seed)
		}
	}
	return seeds
}

// tally sums up the outcomes of many seeds.
type tally struct {
	counts    map[string]int
	simulated time.Duration
	// failure is that of the lowest seed that has failed, if any has.
	failure    Outcome
	failedSeed uint64
}

// playAll uses every core, and begins no more seeds once one has failed.
func playAll(ctx context.Context, program string, seeds []uint64) tally {
	sum := tally{counts: map[string]int{}}
	var mu sync.Mutex
	players, failed := errgroup.WithContext(ctx)
	players.SetLimit(runtime.GOMAXPROCS(0))
	for _, seed := range seeds {
		players.Go(func() error {
			if failed.Err() != nil {
				return failed.Err()
			}
			outcome := Play(ctx, program, seed)
			mu.Lock()
			defer mu.Unlock()
			return sum.add(seed, outcome)
		})
	}
	_ = players.Wait() // the tally has the failure
	return sum
}

func (s *tally) add(seed uint64, outcome Outcome) error {
	s.simulated += time.Duration(outcome.Seconds) * time.Second
	for what, count := range outcome.Counts {
		s.counts[what] += count
	}
	if outcome.Rule == "" {
		return nil
	}
	if s.failure.Rule == "" || seed < s.failedSeed {
		s.failure, s.failedSeed = outcome, seed
	}
	return fmt.Errorf("seed %d has failed", seed)
}

func (s tally) table() string {
	var table strings.Builder
	for _, what := range slices.Sorted(maps.Keys(s.counts)) {
		fmt.Fprintf(&table, "%9d  %s\n", s.counts[what], what)
	}
	return table.String()
}

func (s tally) require(t *testing.T) {
	if s.failure.Rule != "" {
		t.Fatalf("seed %d breaks the rule %q:\n%s\n\nWhat happened last, in simulated seconds:\n%s\n\nTo see all of it: make sim SEED=%[1]d REPLAY=true WITHOUT=%[5]s",
			s.failedSeed, s.failure.Rule, s.failure.Violation, strings.Join(s.failure.History, "\n"), *without)
	}
}
