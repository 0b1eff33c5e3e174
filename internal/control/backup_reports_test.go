package control

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/orchd/orchd/internal/autobackup"
	"github.com/orchd/orchd/internal/store"
)

func TestWhenBackupsAreAProblem(t *testing.T) {
	const hour = time.Hour
	c := rule{}.setUp(t)
	view, _ := c.fleet.View(t.Context())
	for name, row := range map[string]struct {
		report *autobackup.Report
		want   []string
	}{
		"the earlier release": {nil, nil},
		"off":                 {&autobackup.Report{}, nil},
		"a new server":        {&autobackup.Report{Interval: hour, Age: time.Minute}, nil},
		"a slow backup":       {&autobackup.Report{Interval: hour, Age: 2 * hour, File: "f"}, nil},
		"failing":             {&autobackup.Report{Interval: hour, Age: hour, File: "f", Failure: "no room"}, []string{"server s2: its backups fail: no room"}},
		"too old":             {&autobackup.Report{Interval: hour, Age: 3 * hour, File: "f", Failure: "no room"}, []string{"server s2: its newest backup is over 2h old: no room"}},
		"a disk that hangs":   {&autobackup.Report{Interval: hour, Age: 3 * hour}, []string{"server s2: it has made no backup in over 2h: the next one is still being written"}},
		"little room":         {&autobackup.Report{Interval: hour, File: "f", Kept: 2, Cramped: true}, []string{"server s2 has room for only 2 backups; free some space, or set backup_dir"}},
	} {
		diagnosis := c.Diagnose(view, []Server{{Member: store.Member{Name: "s2"}, Healthy: true, Backups: row.report}})
		said := diagnosis.Warnings
		for _, p := range diagnosis.Problems {
			said = append(said, p.Subject+": "+p.Message)
		}
		assert.ElementsMatch(t, row.want, said, name)
	}
}
