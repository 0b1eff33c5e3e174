package scheduler

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestARosterGivesThePlanOfTheWholeFleet(t *testing.T) {
	plans, fromSamples := 0, 0
	forEachChange(t, func(h history) {
		in := h.Input
		in.Hosts = slices.Clone(in.Hosts)
		for _, original := range h.Hosts {
			for i := range h.IntN(30) {
				twin := original
				// Some come before the original, and some after.
				twin.Name, twin.OtherLoad = fmt.Sprint(pick(h, "a", "z"), original.Name, "-", i), h.IntN(4)
				twin.OtherUse = h.resources()
				in.Hosts = append(in.Hosts, twin)
			}
		}
		roster := NewRoster(slices.Clone(in.Hosts))
		want := Schedule(in)
		require.Equal(t, want, roster.Schedule(in))
		require.Equal(t, want, roster.With(want.Services).Without(want.Services).Schedule(in))

		plans++
		if needed, mayLeaveOut := roster.hostsOf(in); mayLeaveOut && len(want.Services) > 0 {
			if _, samples := roster.sample(needed); len(samples) > 0 && roster.holds(want, samples) {
				fromSamples++
			}
		}
	})
	assert.Greater(t, fromSamples, plans/10, "of %d", plans)
}
