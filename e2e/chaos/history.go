// Package chaos breaks a running cluster in seeded rounds, and checks what that did to its
// writes and daemons. The checks are plain functions; the rounds need Docker and the e2e tag.
package chaos

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/anishathalye/porcupine"
)

const (
	never = math.MaxInt64
	// A search that finds no order can take very long to give up.
	searchLimit = time.Minute
	shownOps    = 40
)

// History is what clients asked of a set of registers, and what they were told.
// A register is empty until it is written. It is safe for concurrent use.
type History struct {
	began time.Time
	mu    sync.Mutex
	ops   map[string][]porcupine.Operation
	tally Tally
}

// Tally counts operations on registers.
type Tally struct{ Acknowledged, Unknown, Reads int }

type access struct {
	write bool
	value string
}

var register = porcupine.Model{
	Init: func() any { return "" },
	Step: func(state, input, _ any) (bool, any) {
		a := input.(access)
		return a.write || a.value == state, a.value
	},
}

// NewHistory returns an empty one.
func NewHistory() *History {
	return &History{began: time.Now(), ops: map[string][]porcupine.Operation{}}
}

// ErrRefused is for a write that is known to have had no effect.
var ErrRefused = errors.New("refused")

// Write runs write and records it. One that fails may take effect at any later time, or never, unless that is with ErrRefused.
func (h *History) Write(key, value string, write func() error) error {
	op := porcupine.Operation{Input: access{true, value}, Call: h.now(), Return: never}
	err := write()
	if errors.Is(err, ErrRefused) {
		return err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if err == nil {
		op.Return = h.now()
		h.tally.Acknowledged++
	} else {
		h.tally.Unknown++
	}
	h.ops[key] = append(h.ops[key], op)
	return err
}

// Read runs read, and records the value of each register that it returns.
func (h *History) Read(read func() (map[string]string, error)) error {
	call := h.now()
	values, err := read()
	if err != nil {
		return err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	for key, value := range values {
		h.ops[key] = append(h.ops[key], porcupine.Operation{Input: access{false, value}, Call: call, Return: h.now()})
		h.tally.Reads++
	}
	return nil
}

// Tally returns the counts so far.
func (h *History) Tally() Tally {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.tally
}

// Check names each register whose history is not linearizable. No operation may be under way.
func (h *History) Check() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	var errs []error
	for _, key := range slices.Sorted(maps.Keys(h.ops)) {
		if result := porcupine.CheckOperationsTimeout(register, h.ops[key], searchLimit); result != porcupine.Ok {
			errs = append(errs, fmt.Errorf("no order explains the history of %s (%s), which ends:%s", key, result, h.describe(h.ops[key])))
		}
	}
	return errors.Join(errs...)
}

func (h *History) now() int64 { return int64(time.Since(h.began)) }

func (h *History) describe(ops []porcupine.Operation) string {
	var text strings.Builder
	for _, op := range ops[max(0, len(ops)-shownOps):] {
		a := op.Input.(access)
		verb := "read"
		end := "unknown"
		if a.write {
			verb = "write"
		}
		if op.Return != never {
			end = clock(h.began.Add(time.Duration(op.Return)))
		}
		fmt.Fprintf(&text, "\n  %s to %s: %s %q", clock(h.began.Add(time.Duration(op.Call))), end, verb, a.value)
	}
	return text.String()
}

// clock is in UTC, as the containers' logs are.
func clock(t time.Time) string { return t.UTC().Format("15:04:05.000") }
