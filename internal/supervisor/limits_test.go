package supervisor

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/hostapi"
	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/spec"
)

// readAsked reads a report from a host to which the daemon "own" is assigned.
func readAsked(text string) (hostapi.Report, error) {
	h := NewHost(Config{Host: inventory.Host{Dir: "/d"}, Masker: hunterMask{}})
	return h.readReport(hostapi.Query{Programs: []string{"p1"}, Checks: map[string]spec.Check{"own": {}}}, text)
}

func records(format string, count int) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, format+"\n", i+1)
	}
	return text.String()
}

func TestAReportOfTooManyOrphansIsRefused(t *testing.T) {
	for _, format := range []string{"daemon\ta%d\t1", "fail\ta%d\tstart\tno", "put-off\ta%d"} {
		report, err := readAsked(records(format, maxOrphans))
		require.NoError(t, err)
		assert.Equal(t, maxOrphans, len(report.Daemons)+len(report.Failures)+len(report.PutOff))
		_, err = readAsked(records(format, maxOrphans+1))
		assert.ErrorIs(t, err, errTooManyOrphans)
	}
	_, err := readAsked(records("daemon\ta%d\t1\tyes"+strings.Repeat("\thash="+strings.Repeat("x", 900), 4), 500))
	assert.ErrorIs(t, err, errTooManyOrphans)
}

func TestAssignedDaemonsAreNotLimited(t *testing.T) {
	query := hostapi.Query{Checks: map[string]spec.Check{}}
	for i := range 3 * maxOrphans {
		query.Checks[fmt.Sprint("a", i+1)] = spec.Check{}
	}
	report, err := NewHost(Config{}).readReport(query, records("daemon\ta%[1]d\t%[1]d", len(query.Checks)))
	require.NoError(t, err)
	assert.Len(t, report.Daemons, len(query.Checks))
}

func TestTheListsInAReportAreCut(t *testing.T) {
	const many = 100_000
	report, err := readAsked("daemon\town\t1\nlacks\tp1\n" + records("drift\t/d/daemons/own/%d", many) + records("lacks\tp%d", many) +
		records("artifact\t%064d", many) + records("log\town\t%d", many) + records("daemon\ta%d\t2", 500) +
		strings.Repeat(records("log\ta%d\t"+strings.Repeat("x", 1000), 500), 10) + "state\town\trunning\n")
	require.NoError(t, err)
	assert.Equal(t, []string{"p1"}, report.Lacks)
	assert.Len(t, report.Artifacts, maxArtifacts)
	own := report.Daemons["own"]
	assert.Equal(t, []any{hostapi.Running, maxDrift, maxLogLines}, []any{own.State, len(own.Drift), len(own.Log)})
	assert.Len(t, report.Daemons["a500"].Log, 2)
}
