package api

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/control"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/status"
	"github.com/orchd/orchd/internal/store"
)

const gib = 1 << 30

// storageUsing has two racks, each of which uses so many bytes.
func storageUsing(each int64) spec.Storage {
	rack := spec.Capacity{Used: each, Total: 100 * gib}
	return spec.Storage{
		Service: "ceph", Grade: spec.GradeWarning, Health: "HEALTH_WARN", Capacity: spec.Capacity{Used: 2 * each, Total: 200 * gib},
		Racks: []spec.StorageRack{{Name: "east/r1", Disks: 2, Up: 2, Capacity: rack}, {Name: "east/r2", Disks: 3, Up: 1, Capacity: rack}},
	}
}

// noLeaderKnown has as much of a store as a status needs.
type noLeaderKnown struct{ Store }

func (noLeaderKnown) Leader() store.Member { return store.Member{} }
func (noLeaderKnown) State() store.State   { return store.State{} }

func apiShowing(storage ...spec.Storage) (*API, Fleet) {
	a := &API{cfg: Config{Store: noLeaderKnown{}, Control: control.New(control.Config{Store: memberless{}})}}
	return a, fixed{view: status.NewView(store.State{}, status.Facts{Storage: storage})}
}

func statusWith(t *testing.T, storage ...spec.Storage) map[string]json.RawMessage {
	a, fleet := apiShowing(storage...)
	answer, err := a.getStatus(t.Context(), call{fleet: fleet, control: a.cfg.Control}, nil)
	require.NoError(t, err)
	encoded, err := json.Marshal(answer)
	require.NoError(t, err)
	var fields map[string]json.RawMessage
	require.NoError(t, json.Unmarshal(encoded, &fields))
	return fields
}

func mapWith(t *testing.T, storage ...spec.Storage) encodedMap {
	a, fleet := apiShowing(storage...)
	m, err := (&mapCache{render: a.renderMap}).latest(t.Context(), fleet)
	require.NoError(t, err)
	return m
}

func TestStatusHasStorageToTheByte(t *testing.T) {
	silent := spec.Storage{Service: "silent", Grade: spec.GradeUnknown}
	assert.JSONEq(t, `[
		{
			"service": "ceph", "grade": "warning", "health": "HEALTH_WARN",
			"disks": 5, "disks_up": 3, "used_bytes": 2002, "total_bytes": 214748364800,
			"racks": [
				{"name": "east/r1", "disks": 2, "disks_up": 2, "used_bytes": 1001, "total_bytes": 107374182400},
				{"name": "east/r2", "disks": 3, "disks_up": 1, "used_bytes": 1001, "total_bytes": 107374182400}
			]
		},
		{"service": "silent", "grade": "unknown", "disks": 0, "disks_up": 0, "used_bytes": 0, "total_bytes": 0, "racks": []}
	]`, string(statusWith(t, storageUsing(1001), silent)["storage"]))
}

func TestStorageIsLeftOutIfThereIsNone(t *testing.T) {
	assert.NotContains(t, statusWith(t), "storage")
	assert.NotContains(t, string(mapWith(t).plain), "storage")
}

func TestTheMapIsNotSentAgainForATinyChangeOfUsedStorage(t *testing.T) {
	tag := func(used int64) string { return mapWith(t, storageUsing(used)).tag }
	assert.Equal(t, tag(40*gib), tag(40*gib+50<<20))
	assert.Equal(t, tag(40*gib), tag(40*gib-50<<20))
	assert.Equal(t, tag(5<<20), tag(5<<20+100<<10), "nearly empty")
	assert.NotEqual(t, tag(40*gib), tag(41*gib))
}

func TestRoundedStorageIsCloseAndNeverMoreThanTheTotal(t *testing.T) {
	for used := int64(200 << 20); used < 1<<60; used += used / 7 {
		assert.InEpsilon(t, used, roundUsed(spec.Capacity{Used: used, Total: 1 << 61}).Used, 0.004)
	}
	for _, exact := range []spec.Capacity{{}, {Total: gib}, {Used: gib - 1, Total: gib - 1}} {
		assert.Equal(t, exact, roundUsed(exact))
	}
}
