//go:build e2e

package ui

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/spec"
)

var madeUpOperation = apiv1.OperationDetail{
	Operation: apiv1.Operation{ID: 7, Kind: "reboot", State: spec.OperationRunning, Done: 1, Total: 3, By: "token ci", Started: time.Now()},
	Command:   "apt-get -y upgrade",
	Tasks: []apiv1.Task{
		{Subject: "node1", Host: "node1", Group: "rack r1", State: "Done", Reason: "rebooted"},
		{Subject: "node2", Host: "node2", Group: "rack r1", State: "Rebooting"},
		{Subject: "node4", Host: "node4", Group: "rack r2", State: "Pending"},
	},
}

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
	p.choose("operation", "7")
	p.has(3, "#detail .daemon")
	p.shows("#detail .daemon:first-of-type", "node2rack r1, Rebooting")
	p.shows("#detail", "apt-get -y upgrade")
	p.shoot("operation")

	m.edit(func() { m.fleet.Operations[0].Blocked = true })
	p.shows("#operations .mark.warn", "Blocked")
	m.edit(func() { m.fleet.Operations = nil })
	p.has(0, "#operations .operation")
}
