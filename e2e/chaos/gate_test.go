package chaos

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestMoreDownThanTheGateAllowsIsFound(t *testing.T) {
	const (
		// The first daemon is down from 20 to 30.
		first       = "10 start app 0 1 100, 20 stop app 0 1 100, 30 start app 0 1 101"
		up          = "10 start app 2 3 100"
		stopsBefore = "10 start app 1 2 100, 29 stop app 1 2 100"
	)
	both := []Permit{maintenanceOf("h1", 15, 99), maintenanceOf("h2", 15, 99)}
	for name, c := range map[string]struct {
		h1, h2, h3 string
		reboots    []int64
		permits    []Permit
		stateful   bool
		rejected   bool
	}{
		"one after the other":                      {h1: first, h2: "10 start app 1 2 100, 30 stop app 1 2 100", h3: up},
		"an overlap of a microsecond":              {h1: first, h2: stopsBefore, h3: up, rejected: true},
		"with one that never came back":            {h1: "10 start app 0 1 100, 20 stop app 0 1 100", h2: stopsBefore, h3: up, rejected: true},
		"with one that was slow to note its start": {h1: first + " r0 0 0", h2: stopsBefore, h3: up},
		"with one that a reboot has ended":         {h1: "10 start app 0 1 100, 30 start app 0 1 101", reboots: []int64{20}, h2: stopsBefore, h3: up},
		"maintenance of a stateless service":       {h1: first, h2: stopsBefore, h3: up, permits: both},
		"of a stateful one":                        {h1: first, h2: stopsBefore, h3: up, permits: both, stateful: true, rejected: true},
		"with the last daemon":                     {h1: first, h2: stopsBefore, h3: "10 start app 2 3 100, 25 stop app 2 3 100", permits: both, rejected: true},
	} {
		lives := slices.Concat(auditLog(t, "h1", c.h1, c.reboots...), auditLog(t, "h2", c.h2), auditLog(t, "h3", c.h3))
		err := CheckGate(lives, c.permits, Budget{Service: "app", MaxUnavailable: 1, Stateful: c.stateful})
		assert.Equal(t, c.rejected, err != nil, "%s: %v", name, err)
	}
}
