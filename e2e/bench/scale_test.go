//go:build e2e

package bench

import (
	"cmp"
	"flag"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"github.com/orchd/orchd/internal/dev"
	"github.com/orchd/orchd/internal/helper/builds/buildstest"
	"github.com/orchd/orchd/internal/sandbox"
)

const daemonsPerHost = 5

var (
	largeFleet   = flag.Int("hosts", 1000, "the size of the large sandbox fleet; the small one is a tenth")
	largeRepeats = flag.Int("large-repeats", 0, "how often the large fleet converges, if not as often as -repeats says")
)

// sandboxFleet is SSH hosts in this process, apart from the servers'.
type sandboxFleet struct {
	*cluster
	hosts []*sandbox.Host
	// marker is the daemons' argument, by which they are found in the process list.
	marker string
}

func newSandboxFleet(b *testing.B, size int) *sandboxFleet {
	f, dir := &sandboxFleet{marker: fmt.Sprint("3600.", os.Getpid())}, b.TempDir()
	b.Cleanup(func() {
		for _, host := range f.hosts {
			host.Close()
		}
		for _, pid := range f.daemons() {
			_ = syscall.Kill(pid, syscall.SIGKILL) // it may have ended
		}
		// Each keeper writes its daemon's exit status.
		for range 100 {
			if os.RemoveAll(dir) == nil {
				break
			}
		}
	})
	// This process is every host's sshd.
	favour(os.Getpid(), favoured)
	b.Cleanup(func() { favour(os.Getpid(), "0") })
	f.cluster = newCluster(b)
	key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(f.ctl("", "ssh", "pubkey")))
	require.NoError(b, err)
	list := "name,addr,port,rack\n"
	homes := make([]string, size)
	for i := range homes {
		homes[i] = filepath.Join(dir, fmt.Sprint("h", i))
	}
	// The same flags give the same program as orchd has embedded.
	helper, err := buildstest.Source(runtime.GOARCH)
	require.NoError(b, err)
	require.NoError(b, dev.ShareHelper(helper, homes))
	for i, home := range homes {
		host, err := sandbox.StartHost(sandbox.HostConfig{
			Listen: netip.MustParseAddrPort("127.0.0.1:0"), Home: home, Authorized: key, Env: []string{"HOME=" + home, "PATH=/usr/bin:/bin"},
		})
		require.NoError(b, err)
		f.hosts, list = append(f.hosts, host), list+fmt.Sprintf("h%d,127.0.0.1,%d,r%d\n", i, host.Addr().Port(), i%10)
	}
	f.ctl(list, "host", "import", "-", "--user", "sandbox", "--no-sudo")
	f.awaitHosts()
	return f
}

// daemons reads the process list.
func (f *sandboxFleet) daemons() (pids []int) {
	entries, _ := os.ReadDir("/proc") // without it, none is found
	for _, entry := range entries {
		argv, _ := os.ReadFile("/proc/" + entry.Name() + "/cmdline") // the process may have ended
		if pid, err := strconv.Atoi(entry.Name()); err == nil && string(argv) == "sleep\x00"+f.marker+"\x00" {
			pids = append(pids, pid)
		}
	}
	return pids
}

func (f *sandboxFleet) logins() (total float64) {
	for _, host := range f.hosts {
		total += float64(host.Logins())
	}
	return total
}

// converge leaves the last repeat's daemons running.
func (f *sandboxFleet) converge(name string, times int) {
	count := daemonsPerHost * len(f.hosts)
	specs := fmt.Sprintf("{service_type: nap, placement: {count: %d}, spec: {command: [sleep, '%s']}, update: {min_ready: 0s}}", count, f.marker)
	for i := range times {
		if i > 0 {
			f.ctl("", "service", "rm", "nap", "--yes")
		}
		require.Empty(f.b, f.daemons())
		timed(name, func() { f.ctl(specs, "apply", "-f", "-") })
		await(f.b, "every daemon to be in the process list", func() bool { return len(f.daemons()) == count })
	}
}

func BenchmarkScale(b *testing.B) {
	b.Run("small", func(b *testing.B) { newSandboxFleet(b, *largeFleet/10).converge("small fleet: converge", *repeats) })
	b.Run("large", func(b *testing.B) {
		f := newSandboxFleet(b, *largeFleet)
		leader := f.leader()
		f.converge("large fleet: converge", cmp.Or(*largeRepeats, *repeats))
		f.rest(leader)
		require.Equal(b, leader, f.leader())
		record("large fleet: the leader's peak memory", "MB", f.megabytes(leader, "VmHWM"))
		record("large fleet: logins a host", "", f.logins()/float64(len(f.hosts)))
	})
	for _, g := range []goal{
		{Figure: "large fleet: converge", Per: "small fleet: converge", Bound: 12},
		{Figure: "large fleet: the leader's peak memory", Bound: 400},
		{Figure: "large fleet: ps", Bound: 0.3},
		{Figure: "large fleet: status", Bound: 0.3},
		{Figure: "idle: Raft writes"},
		{Figure: "idle: logins"},
		{Figure: "idle: memory, second half", Per: "idle: memory, first half", Bound: 1.05},
		{Figure: "idle: goroutines, second half", Per: "idle: goroutines, first half", Bound: 1.05},
	} {
		judge(g)
	}
}

// rest only watches the fleet, and then times the reads.
func (f *sandboxFleet) rest(leader int) {
	const samples = 10
	pids, logins, before := f.daemons(), f.logins(), f.metrics(leader)
	var after func(string) float64
	for i := range samples {
		time.Sleep(*idle / samples)
		half := []string{"first half", "second half"}[2*i/samples]
		after = f.metrics(leader)
		record("idle: memory, "+half, "MB", f.megabytes(leader, "VmRSS"))
		record("idle: goroutines, "+half, "", after("go_goroutines"))
	}
	rise := func(name string) float64 { return after(name) - before(name) }
	record("idle: Raft writes", "", rise("orchd_state_changes_total"))
	record("idle: logins", "", f.logins()-logins)
	record("idle: time between looks at a host", "s", idle.Seconds()*float64(len(f.hosts))/rise("orchd_ssh_round_trips_total"))
	record("idle: the leader's processor time a look", "ms", 1000*rise("process_cpu_seconds_total")/rise("orchd_ssh_round_trips_total"))
	for range *repeats {
		timed("large fleet: ps", func() { require.Equal(f.b, len(pids), strings.Count(f.ctl("", "ps"), " Running ")) })
		timed("large fleet: status", func() { require.Contains(f.b, f.ctl("", "status"), "no problems") })
	}
	require.Equal(f.b, pids, f.daemons())
}
