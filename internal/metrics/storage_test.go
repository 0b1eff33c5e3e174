package metrics

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/status"
)

// leading is a leader whose fleet has nothing but storage.
type leading []spec.Storage

func (leading) Standing() Standing { return Standing{Leads: true} }

func (l leading) View(context.Context) *status.View {
	return &status.View{Facts: status.Facts{Storage: l}}
}

func storageSeries(t *testing.T, storage ...spec.Storage) (series []string) {
	answer := httptest.NewRecorder()
	New(leading(storage)).Handler().ServeHTTP(answer, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	require.Equal(t, http.StatusOK, answer.Code, answer.Body.String())
	for line := range strings.SplitSeq(answer.Body.String(), "\n") {
		if rest, found := strings.CutPrefix(line, "orchd_storage_"); found {
			series = append(series, rest)
		}
	}
	return series
}

func TestStorageIsMeasuredAsAWholeAndByRack(t *testing.T) {
	assert.Empty(t, storageSeries(t))
	assert.ElementsMatch(t, []string{
		`health{grade="warning",service="ceph"} 1`,
		`used_bytes{service="ceph"} 30`,
		`total_bytes{service="ceph"} 5e+15`,
		`rack_disks{rack="east/r1",service="ceph"} 3`,
		`rack_disks_up{rack="east/r1",service="ceph"} 2`,
		`rack_used_bytes{rack="east/r1",service="ceph"} 10`,
		`rack_total_bytes{rack="east/r1",service="ceph"} 100`,
	}, storageSeries(t, spec.Storage{
		Service: "ceph", Grade: spec.GradeWarning, Capacity: spec.Capacity{Used: 30, Total: 5e15},
		Racks: []spec.StorageRack{{Name: "east/r1", Disks: 3, Up: 2, Capacity: spec.Capacity{Used: 10, Total: 100}}},
	}))
}

func TestStorageOfUnknownGradeHasNoCapacity(t *testing.T) {
	assert.ElementsMatch(t, []string{
		`health{grade="unknown",service="ceph"} 1`,
		`rack_disks{rack="r1",service="ceph"} 3`,
		`rack_disks_up{rack="r1",service="ceph"} 0`,
	}, storageSeries(t, spec.Storage{Service: "ceph", Grade: spec.GradeUnknown, Racks: []spec.StorageRack{{Name: "r1", Disks: 3}}}))
}
