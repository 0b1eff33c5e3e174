//go:build e2e

package chaos

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var busyFlag = flag.Duration("busy", 0, "how long TestBusyServersKeepTheirLeader lasts; 0 skips it")

// TestBusyServersKeepTheirLeader has the clients work with no fault but that every core is taken, and counts Raft's terms.
func TestBusyServersKeepTheirLeader(t *testing.T) {
	if *busyFlag == 0 {
		t.Skip("make chaos-busy runs it")
	}
	r := &run{rig: newRig(t, true), t: t}
	r.load = newLoad(t, r.rig)
	r.check()
	first := r.term()
	// Each server competes with a loop for each core, in its own container and at its own priority.
	for _, s := range r.servers {
		for range runtime.NumCPU() {
			s.run(t, "systemd-run -q sh -c 'while :; do :; done'")
		}
	}
	rounds := 0
	for began := time.Now(); time.Since(began) < *busyFlag && !t.Failed(); rounds++ {
		r.play(rand.New(rand.NewPCG(*seedFlag, uint64(rounds))), []fault{justWrites})
	}
	loadAverage, err := os.ReadFile("/proc/loadavg")
	require.NoError(t, err)
	last := r.term()
	fmt.Printf("%d elections in %v and %d acknowledged writes, with a load average of %s on %d cores\n",
		last-first, *busyFlag, r.load.Tally().Acknowledged, strings.Fields(string(loadAverage))[0], runtime.NumCPU())
	if !assert.Equal(t, first, last, "the term has changed") {
		for _, s := range r.servers {
			fmt.Printf("--- %s\n%s\n", s, s.run(t, "journalctl -q -u orchd -o cat | grep -E 'raft:|leading' || :"))
		}
	}
}

func justWrites(r *round) func() {
	r.awaitWrites(40)
	return func() {}
}

// term is the leader's, from the fence of a host. It is up to date once the fleet is at rest.
func (r *run) term() (term int) {
	var cluster string
	var generation int
	_, err := fmt.Sscan(r.hosts[0].run(r.t, "cat "+hostFolder+"/fence"), &cluster, &generation, &term)
	require.NoError(r.t, err)
	return term
}
