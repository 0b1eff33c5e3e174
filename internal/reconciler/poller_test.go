package reconciler

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestASlowBackendRestsForAsLongAsItTookUnlessItIsAsked(t *testing.T) {
	ended := time.Now()
	for took, rest := range map[time.Duration]time.Duration{0: time.Second, 3 * time.Second: 3 * time.Second, time.Minute: maxBreather} {
		p := poller{began: ended.Add(-took), ended: ended}
		assert.Equal(t, ended.Add(rest), p.gentlyDueAt(time.Second))
		p.ask()
		assert.Zero(t, p.gentlyDueAt(time.Second))
	}
}
