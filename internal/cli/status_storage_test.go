package cli

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/spec"
)

// storageLines is what status prints between the line of the services and the problems.
func storageLines(t *testing.T, kind format, storage ...apiv1.Storage) string {
	var out bytes.Buffer
	a := &app{Env: Env{Stdout: &out}, format: kind}
	require.NoError(t, a.print(nil, func(t *table) { drawStatus(t, apiv1.Status{Storage: storage}) }))
	_, rest, _ := strings.Cut(out.String(), "daemons ready")
	return strings.TrimSuffix(rest, "\nno problems\n")
}

func TestStatusShowsStorageByRack(t *testing.T) {
	rack := apiv1.Disks{Count: 3, Up: 3, UsedBytes: 600 << 20, TotalBytes: 18 << 30}
	for name, row := range map[string]struct {
		storage apiv1.Storage
		want    string
	}{
		"healthy": {
			apiv1.Storage{
				Service: "ceph", Grade: spec.GradeOK, Health: "HEALTH_OK", Disks: apiv1.Disks{Count: 6, Up: 6, UsedBytes: 1200 << 20, TotalBytes: 36 << 30},
				Racks: []apiv1.StorageRack{{Name: "r10", Disks: rack}, {Name: "r2", Disks: rack}},
			}, `
ceph      HEALTH_OK, 1.2G of 36G used, 6 of 6 disks up
          r2   3 of 3 up  600M of 18G (3%)
          r10  3 of 3 up  600M of 18G (3%)
`},
		"as it was a while ago": {
			apiv1.Storage{Service: "ceph", Grade: spec.GradeOK, Health: "HEALTH_OK", Observed: time.Now().Add(-3 * time.Hour)}, `
ceph      HEALTH_OK, no disks, as of 3h ago
`},
		"with no disks yet": {
			apiv1.Storage{Service: "ceph", Grade: spec.GradeWarning, Health: "HEALTH_WARN"}, `
ceph      HEALTH_WARN, no disks
`},
		"silent": {
			apiv1.Storage{Service: "ceph", Grade: spec.GradeUnknown}, `
ceph      health unknown
`},
		"silent, with disks that are known": {
			apiv1.Storage{
				Service: "ceph", Grade: spec.GradeUnknown, Disks: apiv1.Disks{Count: 1},
				Racks: []apiv1.StorageRack{{Name: "r1", Disks: apiv1.Disks{Count: 1}}},
			}, `
ceph      health unknown, 0 of 1 disk up
          r1  0 of 1 up
`},
	} {
		assert.Equal(t, row.want, storageLines(t, formatTable, row.storage), name)
	}
}

func TestStatusShowsTheWorstOfManyRacksOfStorage(t *testing.T) {
	storage := apiv1.Storage{Service: "ceph", Grade: spec.GradeWarning, Health: "HEALTH_WARN", Disks: apiv1.Disks{Count: 160, Up: 159}}
	for i := range int64(40) {
		disks := apiv1.Disks{Count: 4, Up: 4, UsedBytes: (50 - i) << 30, TotalBytes: 100 << 30}
		storage.Racks = append(storage.Racks, apiv1.StorageRack{Name: fmt.Sprint("r", i+1), Disks: disks})
	}
	storage.Racks[39].Up = 3
	storage.Racks[20].UsedBytes = 90 << 30

	assert.Equal(t, `
ceph      HEALTH_WARN, 159 of 160 disks up
          r40  3 of 4 up  11G of 100G (11%)
          r21  4 of 4 up  90G of 100G (90%)
          r1   4 of 4 up  50G of 100G (50%)
          r2   4 of 4 up  49G of 100G (49%)
          r3   4 of 4 up  48G of 100G (48%)
          and 35 more racks, with 140 of 140 disks up; -o wide lists them
`, storageLines(t, formatTable, storage))
	assert.Equal(t, 40, strings.Count(storageLines(t, formatWide, storage), " of 4 up"))
}
