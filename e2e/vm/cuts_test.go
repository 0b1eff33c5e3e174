//go:build e2e && full

package vm

import (
	"crypto/sha256"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/e2e/overlay"
)

var (
	cuts  = flag.Int("cuts", 20, "how many power cuts each kind of work gets")
	seed  = flag.Uint64("seed", 0, "picks the moments of the power cuts; 0 picks a seed")
	syncs = flag.String("syncs", "on", "off builds orchd without its syncs, and then the tests of power cuts have to fail")
)

// enoughCuts is the least number from which a test demands that some have fallen inside the work.
const enoughCuts = 20

func newRandom(t *testing.T) *rand.Rand {
	t.Helper()
	chosen := *seed
	if chosen == 0 {
		chosen = rand.Uint64N(1e9) + 1
	}
	t.Logf("seed %d", chosen)
	return rand.New(rand.NewPCG(chosen, 0))
}

// spread returns, in random order, one random number from each of as many equal parts of the range from 0 to limit as there are cuts.
func spread(random *rand.Rand, limit float64) (numbers []float64) {
	for _, part := range random.Perm(*cuts) {
		numbers = append(numbers, (float64(part)+random.Float64())/float64(*cuts)*limit)
	}
	return numbers
}

func syncsAreOff(t *testing.T) bool {
	t.Helper()
	require.Contains(t, []string{"on", "off"}, *syncs, "-syncs")
	return *syncs == "off"
}

// orchdForHosts returns the path of the orchd whose host loses its power.
func orchdForHosts(t *testing.T) string {
	t.Helper()
	if !syncsAreOff(t) {
		return checkout + "/bin/orchd"
	}
	helper := goBuild(t, "orchd-host", overlay.WithoutHostSyncs)
	packed := run("", nil, "gzip", "-1", "--no-name", "--stdout", helper).OK(t)
	return goBuild(t, "orchd", []overlay.Patch{{File: "internal/helper/builds/embedded/amd64.gz", New: packed}})
}

// orchdForServer returns the path of the orchd that loses its own power.
func orchdForServer(t *testing.T) string {
	t.Helper()
	patches := overlay.WithFrequentSnapshots
	if syncsAreOff(t) {
		patches = slices.Concat(patches, overlay.WithoutServerSyncs)
	}
	return goBuild(t, "orchd", patches)
}

// goBuild returns the path of one of the programs in cmd, built with the patches.
func goBuild(t *testing.T, program string, patches []overlay.Patch) string {
	t.Helper()
	texts, err := overlay.Apply(checkout, patches)
	require.NoError(t, err)
	folder := t.TempDir()
	file, err := overlay.Write(folder, texts)
	require.NoError(t, err)
	run("", append(os.Environ(), "CGO_ENABLED=0"),
		"go", "build", "-C", checkout, "-trimpath", "-ldflags=-s -w", "-tags", "embedhelper", "-overlay", file, "-o", folder, "./cmd/"+program).OK(t)
	return filepath.Join(folder, program)
}

// filler returns text of about that size, which no other name has any part of.
func filler(name string, size int) string { return strings.Repeat(name+"\n", size/(len(name)+1)) }

func hashOf(content string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(content))) }
