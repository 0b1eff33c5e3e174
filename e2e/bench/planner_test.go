//go:build e2e

package bench

import (
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/cli/clitest"
	"github.com/orchd/orchd/internal/quantity"
	"github.com/orchd/orchd/internal/scheduler"
	"github.com/orchd/orchd/internal/scheduler/schedulertest"
)

const (
	plannedHosts   = 10_000
	plannedRacks   = 100
	plannedDaemons = 100_000
	manyServices   = 1000
)

func BenchmarkPlanner(b *testing.B) {
	for _, services := range []int{1, manyServices} {
		name := map[int]string{1: "planner, one service", manyServices: "planner, many services"}[services]
		fleets := map[string]scheduler.Input{
			name:               schedulertest.Fleet(plannedHosts, plannedRacks, services, plannedDaemons),
			name + ", a tenth": schedulertest.Fleet(plannedHosts/10, plannedRacks, max(services/10, 1), plannedDaemons/10),
		}
		for range *repeats {
			for _, figure := range slices.Sorted(maps.Keys(fleets)) {
				var plan scheduler.Plan
				runtime.GC()
				timed(figure, func() { plan = scheduler.Schedule(fleets[figure]) })
				require.Equal(b, 10*len(fleets[figure].Hosts), placedBy(plan))
			}
		}
		judge(goal{Figure: name, Bound: 1})
		judge(goal{Figure: name, Per: name + ", a tenth", Bound: 15})
	}
}

// BenchmarkPlannerFit gives every service its own resources, on a fleet with room for all and on one with room for a part.
func BenchmarkPlannerFit(b *testing.B) {
	for _, try := range []struct {
		name   string
		least  quantity.Bytes
		allFit bool
	}{{"planner, with resources", 1 << 30, true}, {"planner, with resources on a full fleet", 8 << 30, false}} {
		fleet := schedulertest.Fleet(plannedHosts, plannedRacks, manyServices, plannedDaemons)
		schedulertest.GiveResources(&fleet, try.least)
		for range *repeats {
			var plan scheduler.Plan
			runtime.GC()
			timed(try.name, func() { plan = scheduler.Schedule(fleet) })
			require.Positive(b, placedBy(plan))
			require.Equal(b, try.allFit, placedBy(plan) == plannedDaemons)
		}
		judge(goal{Figure: try.name, Bound: 1})
	}
}

func placedBy(plan scheduler.Plan) (daemons int) {
	for _, svc := range plan.Services {
		daemons += len(svc.Steps)
	}
	return daemons
}

func BenchmarkSimulate(b *testing.B) {
	fleet := schedulertest.Fleet(plannedHosts, plannedRacks, manyServices, plannedDaemons)
	for _, try := range []struct {
		name  string
		fleet scheduler.Input
	}{{"simulate", fleet}, {"simulate, with every daemon as a document", schedulertest.Settled(fleet)}} {
		file := filepath.Join(b.TempDir(), "fleet.yaml")
		require.NoError(b, os.WriteFile(file, schedulertest.YAML(try.fleet), 0o600))
		for range *repeats {
			var output string
			timed(try.name, func() { output = command(b, "", checkout+"/bin/orchctl", "simulate", "-f", file, "-o", "json") })
			require.Len(b, clitest.Decode[apiv1.Plan](b, output).Daemons, plannedDaemons)
		}
		judge(goal{Figure: try.name, Bound: 5})
	}
}
