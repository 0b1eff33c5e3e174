// Command round plays the rounds of one seed: three real servers, and five simulated hosts, under seeded
// clients and faults. It runs only as package sim builds it.
//
// That build has one thread and never preempts a goroutine, so nothing here needs a lock.
package main

import (
	cryptorand "crypto/rand"
	"encoding/binary"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"runtime/debug"
	"testing/synctest"
	"time"

	"github.com/orchd/orchd/e2e/sim"
)

// These are set by the build, to the functions that it adds to the runtime.
var (
	simulate     func(seed uint64, play func())
	useWallClock func(offset *int64)
)

func main() {
	seed := flag.Uint64("seed", 1, "decides everything")
	verbose := flag.Bool("v", false, "print the whole history as it happens, with the servers' logs")
	flag.Parse()
	if simulate == nil {
		fmt.Fprintln(os.Stderr, "round: this build has the plain Go runtime; run make sim")
		os.Exit(2)
	}
	var key [32]byte
	binary.BigEndian.PutUint64(key[:], *seed)
	cryptorand.Reader = rand.NewChaCha8(key)
	time.Local = time.UTC
	runtime.GOMAXPROCS(1)
	// The collector would reorder goroutines, at times that are not simulated.
	debug.SetGCPercent(-1)
	simulate(*seed, func() {
		w := newWorld(*seed, *verbose)
		w.play(sim.RoundsPerSeed)
		w.end("", "")
	})
}

// collectGarbage does so while no other goroutine can run.
func collectGarbage() {
	synctest.Wait()
	runtime.GC()
}

// end prints the outcome, and ends the process with whatever is still going on in it.
func (w *world) end(rule rule, violation string) {
	outcome := w.outcome()
	if rule != "" {
		outcome.Rule, outcome.Violation = string(rule), violation
		outcome.History = w.last()
	}
	if err := json.NewEncoder(os.Stdout).Encode(outcome); err != nil {
		os.Exit(1)
	}
	os.Exit(0)
}
