//go:build e2e && full

package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/cli/clitest"
)

func TestARackThatIsCutOffAndHealedEndsWithJustWhatIsWanted(t *testing.T) {
	fresh(t)
	apply(example(t, "web.yaml") + "replace_after: 5s\n---\nservice_type: mds\nservice_id: myfs\nplacement: h1,h5\nreplace_after: 5s").OK(t)
	ctl("mds", "update", "myfs", "--placement", "2").OK(t)
	web := requireRunning(t, "web", 3)
	heal := cutOff(t, "h5", "h6")
	clitest.Eventually(t, func(c *assert.CollectT) {
		assert.Len(c, onHosts(c, "web", hosts[:4]...), 3)
		assert.Len(c, onHosts(c, "mds.myfs", hosts[:4]...), 2)
	})
	assert.NotContains(t, mdsKeys(t), "mds.myfs.h5.1", "it is fenced")
	require.Len(t, onHosts(t, "web", "h5", "h6"), 1, "the stale copy")

	heal()
	clitest.Eventually(t, func(c *assert.CollectT) {
		assert.Empty(c, sh("h5", "ls "+hostRoot+"/daemons").OK(c)+sh("h6", "ls "+hostRoot+"/daemons").OK(c))
		requireRunning(c, "mds.myfs", 2)
	})
	survivors := 0
	for name, p := range requireRunning(t, "web", 3) {
		if web[name] == p {
			survivors++
		}
	}
	assert.Equal(t, 2, survivors)
	ctl("service", "rm", "web", "--yes").OK(t)
	requireMDS(t, 2)
}

func TestRestartingTheMDSServiceFailsOverOnceAndLosesNothing(t *testing.T) {
	fresh(t)
	before := scale(t, 3)
	first := fsEpoch(t)
	verify := keepWriting(t, "/restart")
	ctl("service", "restart", "mds.myfs").OK(t)
	verify()

	for name, m := range requireMDS(t, 3) {
		assert.NotEqual(t, before[name].PID, m.PID, name)
	}
	assert.Len(t, rankHolders(t, first), 2, "the one from before, and its successor")
}
