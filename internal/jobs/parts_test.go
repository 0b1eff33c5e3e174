package jobs

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/orchd/orchd/internal/hostapi"
	"github.com/orchd/orchd/internal/spec"
)

func TestWhenAPartEnds(t *testing.T) {
	now := time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)
	fresh := spec.RunPart{State: spec.RunRunning, Attempt: 1, Due: now}
	run := spec.Run{Number: 1, State: spec.RunRunning, Started: now}
	ended := func(attempt hostapi.Attempt) Witness {
		attempt.Token = run.Token(fresh)
		return Witness{Reached: true, HasOutput: true, Attempt: attempt}
	}
	const goesOn, retried = "it goes on", "it is tried again"
	for name, tc := range map[string]struct {
		witness          Witness
		begun, cancelled bool
		want             string
	}{
		"success":                      {witness: ended(hostapi.Attempt{Exited: true})},
		"success just before a cancel": {witness: ended(hostapi.Attempt{Exited: true}), cancelled: true},
		"a process that runs":          {witness: ended(hostapi.Attempt{Active: true}), cancelled: true, want: goesOn},
		"a failure":                    {witness: ended(hostapi.Attempt{Exited: true, Status: 1}), want: retried},
		"a failure after a cancel":     {witness: ended(hostapi.Attempt{Exited: true, Status: 1}), cancelled: true, want: "status 1"},
		"a timeout":                    {witness: ended(hostapi.Attempt{Exited: true, Stopped: true, TimedOut: true}), want: retried},
		"a stop that it ends well at":  {witness: ended(hostapi.Attempt{Exited: true, Stopped: true}), want: "stopped before its end"},
		"a power cut":                  {witness: ended(hostapi.Attempt{}), want: "outcome is unknown"},
		"a host that was reinstalled":  {witness: Witness{Reached: true}, begun: true, want: "lost the record"},
		"a host out of reach":          {cancelled: true, want: goesOn},
		"a cancel before the start":    {witness: Witness{Reached: true}, cancelled: true, want: "cancelled by ops"},
		"a cancel during the start":    {witness: Witness{Reached: true, Starting: true}, cancelled: true, want: goesOn},
		"an install that fails":        {witness: Witness{Reached: true, Obstacle: "no such user"}, want: "not started: no such user"},
		"a daemon that is gone":        {witness: Witness{Gone: true}, want: "removed"},
	} {
		t.Run(name, func(t *testing.T) {
			given := run
			given.Parts = []spec.RunPart{fresh}
			given.Parts[0].Begun = tc.begun
			if tc.cancelled {
				given.CancelledBy = "ops"
			}
			next, _ := Advance(given, spec.Job{Retries: 1}, func(spec.RunPart) Witness { return tc.witness }, now)
			switch part := next.Parts[0]; tc.want {
			case "":
				assert.Equal(t, spec.RunSucceeded, next.State)
			case goesOn, retried:
				assert.True(t, next.Active())
				assert.Equal(t, tc.want == retried, part.Attempt == 2)
			default:
				assert.Equal(t, spec.RunFailed, next.State)
				assert.Contains(t, part.Reason, tc.want)
			}
		})
	}
}

func TestTheEndOfTheOutputIsKept(t *testing.T) {
	assert.Equal(t, []string{"two", "three"}, lastBytes([]string{"one", "two", "three"}, 15))
	assert.Equal(t, []string{"xxxxxxx"}, lastBytes([]string{"one", strings.Repeat("x", 100)}, 10))
}
