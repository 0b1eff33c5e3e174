//go:build e2e

package bench

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"net"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/cli/clitest"
	"github.com/orchd/orchd/internal/sandbox"
	"github.com/orchd/orchd/internal/sandbox/simulated"
)

const (
	simulatedServices = 50
	simulatedRacks    = 100
	smallSimulated    = 100
	// scalings is how often the small service is scaled up and down for one sample.
	scalings = 20
)

var largeSimulated = flag.Int("simulated-hosts", 10_000, "the size of the large fleet of simulated hosts")

// simulatedFleet is one SSH server in this process, on which each user is a machine.
type simulatedFleet struct {
	*cluster
	// name starts the names of its figures.
	name     string
	sshd     *sandbox.Host
	machines map[string]*simulated.Machine
}

func newSimulatedFleet(b *testing.B, name string, size int) *simulatedFleet {
	f := &simulatedFleet{name: name, machines: map[string]*simulated.Machine{}}
	// The servers end first.
	b.Cleanup(func() { f.sshd.Close() })
	f.cluster = newCluster(b)
	for i := range size {
		f.machines[fmt.Sprint("h", i)] = simulated.NewMachine(fmt.Sprint("h", i))
	}
	key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(f.ctl("", "ssh", "pubkey")))
	require.NoError(b, err)
	f.sshd, err = sandbox.StartHost(sandbox.HostConfig{
		Listener: listenOnAllOfLoopback(b), Home: b.TempDir(), Authorized: key,
		Serve: func(user string, session io.ReadWriter) { f.machines[user].Serve(session) },
	})
	require.NoError(b, err)
	var list strings.Builder
	list.WriteString("name,addr,port,user,rack\n")
	for i := range size {
		fmt.Fprintf(&list, "h%[1]d,127.1.%[2]d.%[3]d,%[4]d,h%[1]d,r%[5]d\n", i, i/250, i%250+1, f.sshd.Addr().Port(), i%simulatedRacks)
	}
	timed(name+": enrol", func() {
		f.ctl(list.String(), "host", "import", "-", "--no-sudo")
		f.awaitHosts()
	})
	return f
}

// listenOnAllOfLoopback gives each host an address of its own with one descriptor. The socket is tied to the loopback device.
func listenOnAllOfLoopback(b *testing.B) *net.TCPListener {
	config := net.ListenConfig{Control: func(_, _ string, socket syscall.RawConn) error {
		var tied error
		err := socket.Control(func(fd uintptr) { tied = syscall.BindToDevice(int(fd), "lo") })
		return errors.Join(err, tied)
	}}
	listener, err := config.Listen(b.Context(), "tcp4", ":0")
	require.NoError(b, err)
	return listener.(*net.TCPListener)
}

// counts asks the machines themselves.
func (f *simulatedFleet) counts() (running, starts int) {
	for _, machine := range f.machines {
		r, s := machine.Counts()
		running, starts = running+r, starts+s
	}
	return running, starts
}

func (f *simulatedFleet) converge() {
	const service = "--- {service_type: %s, placement: {count: %d}, spec: {command: [nap]}, update: {min_ready: 0s}}\n"
	total := daemonsPerHost * len(f.machines)
	var specs string
	for i := range simulatedServices {
		specs += fmt.Sprintf(service, fmt.Sprint("nap", i), total/simulatedServices)
	}
	timed(f.name+": converge", func() { f.ctl(specs, "apply", "-f", "-", "--timeout", patience.String()) })
	running, _ := f.counts()
	require.Equal(f.b, total, running)
	f.ctl(fmt.Sprintf(service, "small", 3), "apply", "-f", "-")
}

// rest returns the cores that the leader takes while nothing happens.
func (f *simulatedFleet) rest(leader int, length time.Duration) (cores float64) {
	const samples = 10
	before, logins, used := f.metrics(leader), f.sshd.Logins(), f.processorTime(leader)
	for range samples {
		time.Sleep(length / samples)
		record(f.name+": the idle leader's memory", "MB", f.megabytes(leader, "VmRSS"))
	}
	cores = (f.processorTime(leader) - used).Seconds() / length.Seconds()
	record(f.name+": the idle leader's cores", "", cores)
	record(f.name+": idle Raft writes", "", f.metrics(leader)("orchd_state_changes_total")-before("orchd_state_changes_total"))
	record(f.name+": idle logins", "", float64(f.sshd.Logins()-logins))
	return cores
}

// scaleOneService counts what the leader takes beyond its idle work.
func (f *simulatedFleet) scaleOneService(leader int, idleCores float64) {
	for range *repeats {
		began, used := time.Now(), f.processorTime(leader)
		for range scalings {
			f.ctl("", "service", "update", "small", "--count", "4")
			f.ctl("", "service", "update", "small", "--count", "3")
		}
		beyondIdle := (f.processorTime(leader) - used).Seconds() - idleCores*time.Since(began).Seconds()
		record(f.name+": the leader's processor time to scale one service", "ms", 1000*beyondIdle/(2*scalings))
	}
}

func (f *simulatedFleet) read() {
	running, _ := f.counts()
	for range *repeats {
		timed(f.name+": status", func() { require.Contains(f.b, f.ctl("", "status"), "no problems") })
		timed(f.name+": ps", func() { require.Equal(f.b, running, strings.Count(f.ctl("", "ps"), " Running ")) })
	}
}

// failOver kills the leader, and follows its successor until that has seen the whole fleet.
func (f *simulatedFleet) failOver(leader int) {
	const window = time.Second
	_, starts := f.counts()
	logins := f.sshd.Logins()
	require.NoError(f.b, f.servers[leader].Process.Kill())
	began, successor, busiest := time.Now(), leader, 0
	await(f.b, "a login by the next leader", func() bool { return f.sshd.Logins() > logins })
	for last := logins; last < logins+len(f.machines); time.Sleep(window) {
		require.Less(f.b, time.Since(began), patience)
		now := f.sshd.Logins()
		busiest, last = max(busiest, now-last), now
		if successor == leader {
			successor = f.leader()
		}
	}
	f.awaitHosts()
	record(f.name+": until a new leader has seen every host", "s", time.Since(began).Seconds())
	record(f.name+": its most logins in a second", "", float64(busiest))
	await(f.b, "every service to be seen ready", func() bool {
		for _, svc := range clitest.Decode[[]apiv1.Service](f.b, f.ctl("", "service", "ls", "-o", "json")) {
			if svc.Ready != svc.Wanted {
				return false
			}
		}
		return true
	})
	// Each leader logs in to every host, so a second change of leader would show in the logins too.
	require.Equal(f.b, successor, f.leader())
	record(f.name+": its logins a host", "", float64(f.sshd.Logins()-logins)/float64(len(f.machines)))
	_, after := f.counts()
	record(f.name+": daemons that it started", "", float64(after-starts))
}

// BenchmarkSimulated has real servers, real SSH and the helper's real messages. Only the machines behind them are simulated.
func BenchmarkSimulated(b *testing.B) {
	const small, large = "100 simulated hosts", "simulated fleet"
	b.Run("small", func(b *testing.B) {
		f := newSimulatedFleet(b, small, smallSimulated)
		f.converge()
		f.scaleOneService(f.leader(), f.rest(f.leader(), *idle/10))
	})
	b.Run("large", func(b *testing.B) {
		f := newSimulatedFleet(b, large, *largeSimulated)
		leader := f.leader()
		f.converge()
		idleCores := f.rest(leader, *idle)
		f.read()
		f.scaleOneService(leader, idleCores)
		require.Equal(b, leader, f.leader())
		record(large+": the leader's peak memory", "MB", f.megabytes(leader, "VmHWM"))
		f.failOver(leader)
	})
	const scaling = ": the leader's processor time to scale one service"
	for _, g := range []goal{
		{Figure: large + ": the idle leader's cores", Bound: 0.25},
		{Figure: large + ": the idle leader's memory", Bound: 2000},
		{Figure: large + ": idle Raft writes"},
		{Figure: large + ": status", Bound: 0.3},
		{Figure: large + ": ps", Bound: 1},
		{Figure: large + scaling, Per: small + scaling, Bound: 2},
		{Figure: large + ": its logins a host", Bound: 1},
		{Figure: large + ": daemons that it started"},
	} {
		judge(g)
	}
}
