//go:build e2e

package e2e

import (
	"crypto/rand"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/cli/clitest"
)

const megabyte = 1000 * 1000

// memory reads a line of the status of a server's process, in bytes.
func memory(b *testing.B, server, field string) float64 {
	return 1024 * clitest.Decode[float64](b, sh(server, "sed -n 's/^"+field+":\\(.*\\)kB/\\1/p' /proc/$(pgrep -x orchd)/status").OK(b))
}

// BenchmarkArtifact ships a large file to three hosts, and reports peak memory as a share of its size.
func BenchmarkArtifact(b *testing.B) {
	const size = 500 * megabyte
	for b.Loop() {
		file, err := os.Create(filepath.Join(b.TempDir(), "large"))
		require.NoError(b, err)
		_, err = io.CopyN(file, rand.Reader, size)
		require.NoError(b, err)
		require.NoError(b, file.Close())
		before := map[string]float64{}
		for _, server := range servers {
			before[server] = memory(b, server, "VmRSS")
		}

		cmd := exec.CommandContext(b.Context(), checkout+"/bin/orchctl", "--config", string(inProcess), "apply", "-f", "-")
		cmd.Stdin = strings.NewReader("service_type: a\nplacement: h1,h3,h5\nspec: {command: [sleep, 600], artifacts: [{path: large, source: " + file.Name() + "}]}")
		output, err := cmd.CombinedOutput()
		require.NoError(b, err, string(output))
		sh("h5", "cmp "+hostRoot+"/artifacts/* "+hostRoot+"/daemons/*/large").OK(b)

		var most float64
		for _, server := range servers {
			most = max(most, memory(b, server, "VmHWM")-before[server])
		}
		b.ReportMetric(most/size, "server-growth/size")
		b.ReportMetric(float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)*1024/size, "orchctl-peak/size")
		ctl("service", "rm", "a", "--yes").OK(b)
	}
}

// BenchmarkNoticing reports the longest that a repair, and the noticing of a frozen host, take over several tries.
func BenchmarkNoticing(b *testing.B) {
	const conf = hostRoot + "/daemons/a.h1.0/conf"
	apply("service_type: a\nplacement: h1\nspec: {command: [sleep, 600], files: [{path: conf, content: right}]}").OK(b)
	defer ctl("service", "rm", "a", "--yes")
	until := func(done func() bool) float64 {
		began := time.Now()
		require.Eventually(b, done, patience, 100*time.Millisecond)
		return time.Since(began).Seconds()
	}
	state := func(want string) func() bool {
		return func() bool { return string(ctlJSON[[]apiv1.Daemon](b, "ps")[0].State) == want }
	}
	var repair, loss float64
	for b.Loop() {
		for _, damage := range []string{"systemctl stop orchd-a.h1.0", "echo wrong >" + conf, "rm /etc/systemd/system/orchd-a.h1.0.service"} {
			sh("h1", damage).OK(b)
			repair = max(repair, until(func() bool {
				return sh("h1", "systemctl is-active orchd-a.h1.0; grep right "+conf+"; ls /etc/systemd/system/orchd-a.*").Code == 0
			}))
			until(state("Running"))
			start("", "docker", "pause", container("h1"))().OK(b)
			loss = max(loss, until(state("Unknown")))
			start("", "docker", "unpause", container("h1"))().OK(b)
			until(state("Running"))
		}
	}
	b.ReportMetric(repair, "s/repair")
	b.ReportMetric(loss, "s/loss")
}
