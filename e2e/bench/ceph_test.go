//go:build e2e

package bench

import (
	"flag"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var cephRepeats = flag.Int("ceph-repeats", 3, "how often each contender builds the Ceph cluster")

// BenchmarkCeph builds the cluster of examples/ceph.yaml on hosts that have its packages: with orchd, and with a plain parallel script.
func BenchmarkCeph(b *testing.B) {
	const (
		testbed = "deployments/testbed/testbed.sh"
		hosts   = "e2e/testdata/ceph-hosts.sh"
		byOrchd = "Ceph to HEALTH_OK: orchd"
		byHand  = "Ceph to HEALTH_OK: a plain script"
	)
	b.Chdir("../..")
	b.Setenv("BARE", "1")
	b.Setenv("ORCHCTL_CONFIG", ".testbed/orchctl.yaml")
	defer func() { assert.NoError(b, exec.CommandContext(b.Context(), testbed, "down").Run()) }()
	command(b, "", testbed, "up")
	command(b, "", hosts, "install")
	// Compose takes seconds to find the containers, which must not count for the script.
	script := []string{"e2e/testdata/ceph-by-hand.sh"}
	for _, host := range []string{"h1", "h2", "h3", "h4", "h5", "h6"} {
		script = append(script, strings.TrimSpace(command(b, "", testbed, "compose", "ps", "-q", host)))
	}
	verifyAndReset := func() {
		require.Equal(b, "HEALTH_OK\n", command(b, "", testbed, "on", "h1", "ceph", "health"))
		require.Contains(b, command(b, "", testbed, "on", "h1", "ceph", "osd", "stat"), "6 osds: 6 up")
		command(b, "", hosts, "reset")
	}
	for range *cephRepeats {
		timedAtRest(b, byHand, func() { command(b, "", script...) })
		verifyAndReset()
		timedAtRest(b, byOrchd, func() { command(b, "", "bin/orchctl", "apply", "-f", "examples/ceph.yaml", "--yes") })
		verifyAndReset()
	}
	judge(goal{Figure: byOrchd, Per: byHand, Bound: 1.5})
}
