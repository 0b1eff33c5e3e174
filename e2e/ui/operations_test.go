//go:build e2e

package ui

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/spec"
)

func TestAnOperationShowsItsProgressUntilItEnds(t *testing.T) {
	m, p := openMadeUp(t, 4, 3)
	p.shows("#verdict", "All well")
	m.edit(func() {
		m.fleet.Operations = []apiv1.Operation{{ID: 7, Kind: "reboot", State: spec.OperationRunning, Reason: "<b>h3</b>: rebooting", Done: 3, Total: 12}}
	})
	p.shows("#verdict", "Operation 7: Running")
	p.shows("#operations .mark", "Running, 3 of 12 done")
	p.shows("#operations", "<b>h3</b>: rebooting")
	assert.InDelta(t, 0.25, eval[float64](t, p, all("#operations progress")+"[0].position"), 0.001)
	p.shoot("operation")

	m.edit(func() { m.fleet.Operations[0].Blocked = true })
	p.shows("#operations .mark.warn", "Blocked")
	m.edit(func() { m.fleet.Operations = nil })
	p.has(0, "#operations .operation")
}
