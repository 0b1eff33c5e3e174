//go:build e2e

package bench

import (
	"fmt"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/client"
	"github.com/orchd/orchd/internal/scheduler"
	"github.com/orchd/orchd/internal/scheduler/schedulertest"
	"github.com/orchd/orchd/internal/services/generic"
	"github.com/orchd/orchd/internal/status"
)

const (
	sharedHosts    = 200
	sharedRacks    = 10
	daemonsEach    = 3
	fewerServices  = 200
	moreServices   = 2000
	changesInARow  = 50
	changedService = "changed"
	// headStart lets the leader begin a plan before a write is sent.
	headStart   = 2 * time.Millisecond
	longestRest = 2 * time.Second
)

// crowd is a fleet of so many running services, each with a port of its own.
func crowd(services int) scheduler.Input {
	fleet := schedulertest.Fleet(sharedHosts, sharedRacks, services, services*daemonsEach)
	for i := range fleet.Services {
		fleet.Services[i].Config = generic.Config{Command: []string{"sleep", "infinity"}, Ports: map[string]int{"http": 10_000 + i}}
	}
	return schedulertest.Settled(fleet)
}

// editor changes one service of a leader's through the API.
type editor struct {
	*leader
	client  *client.Client
	version int
}

func newEditor(b *testing.B, services int) *editor {
	e := &editor{leader: newLeader(b, crowd(services))}
	e.start()
	e.client = client.NewLocal(e.socket)
	e.rollOut()
	return e
}

func (e *editor) close() {
	e.client.Close()
	e.stop()
}

// rollOut applies a new revision, and waits until every daemon runs it.
func (e *editor) rollOut() {
	e.version++
	text := fmt.Sprintf("{service_type: %s, placement: %d, update: {min_ready: 0s}, spec: {command: [sleep, %d], ports: {http: 80}}}",
		changedService, daemonsEach, e.version)
	_, err := e.client.Apply(e.b.Context(), apiv1.Apply{Files: []apiv1.SpecFile{{Text: text}}}, client.ChangeOptions{})
	require.NoError(e.b, err)
	e.untilReady(changedService, daemonsEach)
	for _, d := range e.store.State().DaemonsOf(changedService) {
		require.Equal(e.b, e.version, d.Revision)
	}
}

func (e *editor) setCount(count int) {
	_, err := e.client.UpdateService(e.b.Context(), changedService, apiv1.ServiceEdit{Count: &count}, client.ChangeOptions{})
	require.NoError(e.b, err)
}

// scale adds a daemon and takes it away again.
func (e *editor) scale() {
	for _, count := range []int{daemonsEach + 1, daemonsEach} {
		e.setCount(count)
		e.untilReady(changedService, count)
	}
}

// processorTime is what this process has used, on all cores.
func processorTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// recordCost notes the processor time of one change, which includes the routine polls and the garbage collection meanwhile.
func recordCost(b *testing.B, name string, change func()) {
	runtime.GC()
	before := processorTime(b)
	for range changesInARow {
		change()
	}
	record(name, "ms", 1000*(processorTime(b)-before).Seconds()/changesInARow)
}

// BenchmarkOneService measures what a change of one service costs the leader, among few services and among many.
func BenchmarkOneService(b *testing.B) {
	among := func(change string, services int) string {
		return fmt.Sprintf("one service: %s among %d", change, services)
	}
	for range *repeats {
		for _, services := range []int{fewerServices, moreServices} {
			e := newEditor(b, services)
			recordCost(b, among("a rollout", services), e.rollOut)
			recordCost(b, among("scaling up and down", services), e.scale)
			e.close()
		}
	}
	for _, change := range []string{"a rollout", "scaling up and down"} {
		judge(goal{Figure: among(change, moreServices), Per: among(change, fewerServices), Bound: 2})
	}
}

// BenchmarkWriteDuringPlan scales a service just after a host has dropped out, which has the leader plan every service.
func BenchmarkWriteDuringPlan(b *testing.B) {
	const write, plan = "write during a plan: the write", "write during a plan: the plan"
	e := newEditor(b, moreServices)
	defer e.close()
	name := e.store.State().Hosts.Keys()[0]
	host := e.hosts[name]
	is := func(state status.HostState) func(*status.View) bool {
		return func(view *status.View) bool { return view.Host(name).State == state }
	}
	for repeat := range *repeats {
		runtime.GC()
		// After a plan the leader rests for a while, and a write that came then would meet none.
		time.Sleep(longestRest)
		host.unreachable.Store(true)
		host.onDrop()
		time.Sleep(headStart)
		count := daemonsEach + 1 + repeat
		timed(write, func() { e.setCount(count) })
		record(plan, "s", e.until(is(status.HostOffline)).FleetPlanCost.Seconds())

		host.unreachable.Store(false)
		e.until(is(status.HostOnline))
		e.untilReady(changedService, count)
	}
	judge(goal{Figure: write, Per: plan, Bound: 0.25})
}
