package main

import (
	"fmt"
	"hash/fnv"
	"os"
	"time"

	"github.com/orchd/orchd/e2e/sim"
)

// shownLines is how much of its history a failed round prints.
const shownLines = 60

// moment is a time since the round began. No jump of a clock changes it.
type moment = time.Duration

// history is all that has happened in a round.
type history struct {
	began   time.Time
	verbose bool
	lines   []string
	counts  map[string]int
}

func (h *history) now() moment { return time.Since(h.began) }

func (h *history) notef(format string, args ...any) {
	line := fmt.Sprintf("%8.3f ", h.now().Seconds()) + fmt.Sprintf(format, args...)
	h.lines = append(h.lines, line)
	if h.verbose {
		fmt.Fprintln(os.Stderr, line)
	}
}

// count notes that a kind of thing was done or checked, so that a run can show that it was.
func (h *history) count(what string) { h.counts[what]++ }

func (h *history) last() []string { return h.lines[max(len(h.lines)-shownLines, 0):] }

func (h *history) outcome() sim.Outcome {
	trace := fnv.New64a()
	for _, line := range h.lines {
		trace.Write([]byte(line))
	}
	return sim.Outcome{Trace: fmt.Sprintf("%x", trace.Sum64()), Counts: h.counts, Seconds: int(h.now().Seconds())}
}
