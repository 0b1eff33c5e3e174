package supervisor

import (
	"slices"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/spec"
)

func FuzzReport(f *testing.F) {
	f.Add("daemon\town\t7\tyes\tservice=a\tordinal=1\tstateful=false\nstate\town\tcrashed\t9\t2\t1\nlog\town\t\xff\ncheck\town\t1\tno\n")
	f.Add("daemon\t../a\t1\ndaemon\tb\t2\ndrift\t/d/daemons/b/f\ndrift\t/u/orchd-b.service\nfail\tb\tstart\tno\nput-off\tb\nlacks\tp1\nartifact\tx")
	f.Fuzz(func(t *testing.T, text string) {
		report, err := readAsked(text)
		if err != nil {
			require.ErrorIs(t, err, errTooManyOrphans)
			return
		}
		require.Subset(t, []string{"p1"}, report.Lacks)
		var kept []string
		for name, seen := range report.Daemons {
			require.True(t, spec.IsDaemonName(name) && seen.ID != 0, name)
			require.True(t, len(seen.Log) <= maxLogLines && len(seen.Drift) <= maxDrift)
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
