package lifecycle

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/orchd/orchd/internal/spec"
)

func TestHealthSources(t *testing.T) {
	const unchecked = "Unknown, working: its health has not been checked yet"
	driver := healthFrom(spec.HealthFromDriver)
	verdicts{
		{"its check passes", steps{passesCheck}, isReady},
		{"its check has yet to be made", steps{notChecked}, unchecked},
		{"its check cannot be made", steps{cannotCheck}, "Unknown, blocked: cannot check its health: no tool"},
		{"which counts neither way", steps{poll, cannotCheck, poll, passesCheck}, isReady},
		{"its driver has yet to answer", steps{driver}, unchecked},
		{"its driver says ready", steps{driver, reportsReady}, isReady + "standby"},
		{"its driver does not list it", steps{driver, starting, reportsDead}, "Creating, working: starting: unlisted"},
		{"its driver cannot say", steps{driver, reportFails}, "Unknown, blocked: cannot check its health: broken"},
		{"its driver spoke of the process before", steps{driver, reportsReady, restarted, acts(nil, runsAnew)}, "Creating, working: starting: unlisted"},
		{"its driver has the whole deadline", steps{driver, reportsReady, poll, reportsDead, after(59 * time.Second)}, "Creating, working: not ready: unlisted"},
		{"its host is believed while in reach", steps{healthFrom(spec.HealthFromHostOrDriver), reportsDead}, isReady},
	}.check(t)
}

func TestWhoIsLost(t *testing.T) {
	driver, either := healthFrom(spec.HealthFromDriver), healthFrom(spec.HealthFromHostOrDriver)
	for _, tc := range []struct {
		name  string
		given steps
		want  bool
	}{
		{"within replace_after", steps{unreachable}, false},
		{"past it", steps{lost}, true},
		{"its driver sees it dead", steps{driver, lost, reportsDead}, true},
		{"its driver sees it alive", steps{driver, lost, reportsReady}, false},
		{"its driver cannot say", steps{driver, lost, reportFails}, false},
		{"seen dead since its host last answered", steps{either, poll, lost, reportsDead}, true},
		{"seen dead only before that", steps{either, reportsDead, poll, lost}, false},
	} {
		t.Run(tc.name, func(t *testing.T) { assert.Equal(t, tc.want, play(tc.given...).decision.Status.Lost) })
	}
}
