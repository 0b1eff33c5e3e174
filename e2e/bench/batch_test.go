//go:build e2e

package bench

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/client"
	"github.com/orchd/orchd/internal/scheduler"
	"github.com/orchd/orchd/internal/scheduler/schedulertest"
	"github.com/orchd/orchd/internal/spec/specfile"
)

const batchSize = 100

// BenchmarkBatch labels many hosts at once, for a service that goes wherever that label is.
func BenchmarkBatch(b *testing.B) {
	fleet := schedulertest.Settled(schedulertest.Fleet(plannedHosts, plannedRacks, manyServices, plannedDaemons))
	extra, err := specfile.Read(specfile.Source{Text: []byte("{service_type: extra, placement: {label: batch}, spec: {command: x}, update: {min_ready: 0s}}")})
	require.NoError(b, err)
	fleet.Services = append(fleet.Services, scheduler.Service{Service: extra.Services[0].Value})
	l := newLeader(b, fleet)
	timed("burst: a new leader sees every host", l.start)
	defer l.stop()
	l.untilReady("extra", 0)
	names := slices.Sorted(maps.Keys(l.hosts))
	for repeat := range *repeats {
		labelled, planned := l.store.labelled.Load(), l.store.planned.Load()
		timed("burst: until its daemons run", func() {
			var edits errgroup.Group
			for _, name := range names[repeat*batchSize:][:batchSize] {
				edits.Go(func() error {
					c := client.NewLocal(l.socket)
					defer c.Close()
					_, err := c.EditHost(b.Context(), name, apiv1.HostEdit{Labels: []string{"batch"}}, client.ChangeOptions{})
					return err
				})
			}
			require.NoError(b, edits.Wait())
			l.untilReady("extra", (repeat+1)*batchSize)
		})
		record("burst: commits of the labels", "", float64(l.store.labelled.Load()-labelled))
		record("burst: new plans", "", float64(l.store.planned.Load()-planned))
	}
	judge(goal{Figure: "burst: new plans", Bound: 1})
}
