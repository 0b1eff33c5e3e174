package simulate

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/scheduler"
	"github.com/orchd/orchd/internal/scheduler/schedulertest"
	"github.com/orchd/orchd/internal/spec/specfile"
)

func runFleet(t testing.TB, text []byte) (steps, daemons int) {
	set, err := specfile.Read(specfile.Source{Name: "fleet.yaml", Text: text})
	require.NoError(t, err)
	plan, err := Run(set, Loss{})
	require.NoError(t, err)
	return len(plan.Steps), len(plan.Daemons)
}

func TestAGeneratedFleetReadsBackFromItsYAML(t *testing.T) {
	fresh := schedulertest.Fleet(12, 3, 4, 30)
	steps, daemons := runFleet(t, schedulertest.YAML(fresh))
	require.Equal(t, []int{30, 30}, []int{steps, daemons})
	steps, daemons = runFleet(t, schedulertest.YAML(schedulertest.Settled(fresh)))
	require.Equal(t, []int{0, 30}, []int{steps, daemons})
}

func BenchmarkReadAndRun(b *testing.B) {
	for _, services := range []int{1, 1000} {
		fresh := schedulertest.Fleet(10_000, 100, services, 100_000)
		for _, in := range []scheduler.Input{fresh, schedulertest.Settled(fresh)} {
			text := schedulertest.YAML(in)
			b.Run(fmt.Sprintf("services=%d/existing=%d", services, len(in.Daemons)), func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					runFleet(b, text)
				}
			})
		}
	}
}
