package supervisor

import (
	"encoding/json"
	"slices"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/hostapi/wire"
	"github.com/orchd/orchd/internal/spec"
)

func FuzzReport(f *testing.F) {
	f.Add(`{"Daemons": [{"Name": "own", "Manifest": "id=7\nservice=a\nstateful=false", "State": "crashed", "Log": "/wo=", "Health": {"Output": "/w=="}}]}`)
	f.Add(`{"Daemons": [{"Name": "../a", "Manifest": "id=1"}, {"Name": "b", "Manifest": "id=2", "Drift": ["f"]}],
		"Unfinished": [{"Daemon": "b", "Step": "start"}, {"Daemon": "c"}], "Lacks": ["p1", "p2"], "Artifacts": ["x"]}`)
	f.Fuzz(func(t *testing.T, text string) {
		var found wire.Report
		if json.Unmarshal([]byte(text), &found) != nil {
			return
		}
		report, err := readAsked(found)
		if err != nil {
			require.ErrorIs(t, err, errTooManyOrphans)
			return
		}
		require.Subset(t, []string{"p1"}, report.Lacks)
		var kept []string
		for name, seen := range report.Daemons {
			require.True(t, spec.IsDaemonName(name) && seen.ID != 0, name)
			require.True(t, len(seen.Log) <= wire.LastLines && len(seen.Drift) <= maxDrift)
			kept = slices.Concat(kept, seen.Log, seen.Drift, []string{name, seen.Service, seen.Ended, string(seen.State), seen.Digest.All})
		}
		for name, failure := range report.Failures {
			kept = append(kept, name, failure.Step, failure.Message)
		}
		for _, field := range kept {
			require.True(t, len(field) <= maxField && utf8.ValidString(field), field)
		}
		for hash := range report.Artifacts {
			require.NoError(t, spec.ValidateHash(hash))
		}
	})
}
