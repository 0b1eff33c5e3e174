//go:build e2e && full

package e2e

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// This waits out the five minutes that orchd allows, so it runs on one release of Ceph only.
func TestAnNFSDaemonThatIsStuckInGraceIsNotRunning(t *testing.T) {
	fresh(t)
	scale(t, 1)
	ctl("nfs", "update", "home", "--fs", "myfs", "--clients", "*", "--placement", "h3").OK(t)
	began, release := time.Now(), holdInGrace(t)
	require.EventuallyWithT(t, func(c *assert.CollectT) { assert.EqualValues(c, "Failed", firstNFSDaemon(c).State) }, 7*time.Minute, 2*time.Second)
	assert.Greater(t, time.Since(began), 5*time.Minute)
	assert.Contains(t, ctl("status").OK(t), "in a grace period for over 5 minutes")

	release()
	awaitState(t, "nfs.home.h3.0", "Running")
}
