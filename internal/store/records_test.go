package store

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/services/generic"
	"github.com/orchd/orchd/internal/spec"
)

func TestOnlyTheRepeatsOfAFaultShareAnEvent(t *testing.T) {
	var state State
	for range 3 {
		state.Record(time.Now(), Event{Type: "DaemonCrashed", Daemon: "a"})
		state.Record(time.Now(), Event{Type: "ServiceRunning"})
	}
	state.Record(time.Now(), Event{Type: "DaemonCrashed", Daemon: "b"})
	var got []string
	for e := range state.Events.All() {
		got = append(got, fmt.Sprint(e.Seq, e.Daemon, e.Repeats))
	}
	assert.Equal(t, []string{"20", "40", "5a2", "60", "7b0"}, got)
}

func TestOldRevisionsGoUnlessTheyAreGoodOrInUse(t *testing.T) {
	var state State
	state.Daemons.Put(spec.Daemon{Service: "a", Revision: 2})
	revise := func(version int, hook string) int {
		g := generic.Config{Command: []string{fmt.Sprint(version)}, Hooks: generic.Hooks{BeforeAdd: []string{hook}}}
		return state.Revise(time.Now(), spec.Service{Type: "a", Config: g, Good: 4}, "").Revision
	}
	for version := 1; version <= 15; version++ {
		require.Equal(t, version, revise(version, "x"))
	}
	assert.Equal(t, 9, revise(9, "another hook"))
	var numbers []int
	for _, r := range state.RevisionsOf("a") {
		numbers = append(numbers, r.Number)
	}
	assert.Equal(t, []int{2, 4, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}, numbers)
}
