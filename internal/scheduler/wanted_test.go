package scheduler

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/spec"
)

// onSixHosts has so many services with one placement.
func onSixHosts(t *testing.T, services int, placement string) (in Input) {
	for i := range 6 {
		in.Hosts = append(in.Hosts, Host{Host: inventory.NewHost(fmt.Sprint("h", i))})
	}
	p, err := spec.ParsePlacement(placement)
	require.NoError(t, err)
	for i := range services {
		in.Services = append(in.Services, Service{Service: spec.Service{Type: fmt.Sprint("s", i), Placement: p}})
	}
	return in
}

func TestTheLimitCountsWhatIsWantedOverAllServices(t *testing.T) {
	for _, c := range []struct {
		services  int
		placement string
		refusal   string
	}{
		{5, "100000", ""},
		{6, "100000", "600000 daemons"},
		{30, "count-per-host:20000 h*", "3000000 daemons"},
		{25, "count-per-host:20000 h1", ""},
		{26, "count-per-host:20000 h1", "520000 daemons"},
		{30, "count-per-host:20000 label:nowhere", ""},
	} {
		if err := CheckWanted(onSixHosts(t, c.services, c.placement), nil); c.refusal == "" {
			assert.NoError(t, err, c)
		} else {
			assert.ErrorContains(t, err, c.refusal, c)
		}
	}
}

func TestAStateThatIsOverTheLimitCanShrinkButNotGrow(t *testing.T) {
	stored := func() Input { return onSixHosts(t, 8, "100000") }
	assert.NoError(t, CheckWanted(onSixHosts(t, 7, "100000"), stored))
	assert.NoError(t, CheckWanted(stored(), stored))
	assert.Error(t, CheckWanted(onSixHosts(t, 9, "100000"), stored))
}
