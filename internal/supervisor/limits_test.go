package supervisor

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/hostapi"
	"github.com/orchd/orchd/internal/hostapi/wire"
	"github.com/orchd/orchd/internal/spec"
)

// readAsked reads a report from a host to which the daemon "own" is assigned.
func readAsked(found wire.Report) (hostapi.Report, error) {
	query := hostapi.Query{Programs: []string{"p1"}, Checks: map[string]spec.Check{"own": {}}}
	return NewHost(Config{Masker: hunterMask{}}).readReport(query, found)
}

// numbered makes an item for each of the texts that the format gives with 1, 2 and so on.
func numbered[T any](format string, count int, item func(string) T) (items []T) {
	for i := range count {
		items = append(items, item(fmt.Sprintf(format, i+1)))
	}
	return items
}

func itself(text string) string { return text }

func named(name string) wire.Daemon { return wire.Daemon{Name: name, Manifest: "id=1\n"} }

func TestAReportOfTooManyOrphansIsRefused(t *testing.T) {
	for _, reportOf := range []func(count int) wire.Report{
		func(count int) wire.Report { return wire.Report{Daemons: numbered("a%d", count, named)} },
		func(count int) wire.Report {
			return wire.Report{Unfinished: numbered("a%d", count, func(name string) wire.Unfinished { return wire.Unfinished{Daemon: name, Step: "start"} })}
		},
		func(count int) wire.Report {
			return wire.Report{Unfinished: numbered("a%d", count, func(name string) wire.Unfinished { return wire.Unfinished{Daemon: name} })}
		},
	} {
		report, err := readAsked(reportOf(maxOrphans))
		require.NoError(t, err)
		assert.Equal(t, maxOrphans, len(report.Daemons)+len(report.Failures)+len(report.PutOff))
		_, err = readAsked(reportOf(maxOrphans + 1))
		assert.ErrorIs(t, err, errTooManyOrphans)
	}
	_, err := readAsked(wire.Report{Daemons: numbered("a%d", 500, func(name string) wire.Daemon {
		return wire.Daemon{Name: name, Manifest: strings.Repeat("hash="+strings.Repeat("x", 900)+"\n", 4)}
	})})
	assert.ErrorIs(t, err, errTooManyOrphans)
}

func TestAssignedDaemonsAreNotLimited(t *testing.T) {
	daemons := numbered("a%d", 3*maxOrphans, named)
	query := hostapi.Query{Checks: map[string]spec.Check{}}
	for _, d := range daemons {
		query.Checks[d.Name] = spec.Check{}
	}
	report, err := NewHost(Config{}).readReport(query, wire.Report{Daemons: daemons})
	require.NoError(t, err)
	assert.Len(t, report.Daemons, len(query.Checks))
}

func TestTheListsInAReportAreCut(t *testing.T) {
	const many = wire.MaxItems
	own := named("own")
	own.State = hostapi.Running
	own.Drift = numbered("%d", many, itself)
	own.Log = []byte(strings.Repeat("line\n", many))
	chatty := numbered("a%d", 500, func(name string) wire.Daemon {
		d := named(name)
		d.Log = []byte(strings.Repeat(strings.Repeat("x", 1000)+"\n", 10))
		return d
	})
	report, err := readAsked(wire.Report{
		Daemons: append(chatty, own), Lacks: numbered("p%d", many, itself), Artifacts: numbered("%064d", many, itself),
		Facts: &wire.Facts{OS: strings.Repeat("x", many), Disks: make([]wire.Disk, many)},
	})
	require.NoError(t, err)
	assert.Equal(t, []string{"p1"}, report.Lacks)
	assert.Len(t, report.Artifacts, maxArtifacts)
	seen := report.Daemons["own"]
	assert.Equal(t, []any{hostapi.Running, maxDrift, wire.LastLines}, []any{seen.State, len(seen.Drift), len(seen.Log)})
	assert.Len(t, report.Daemons["a100"].Log, wire.LastLines)
	assert.Empty(t, report.Daemons["a500"].Log)
	assert.Equal(t, []int{maxFact, maxDisks}, []int{len(report.Facts.OS), len(report.Facts.Disks)})
}

func TestGarbageFromAHostMakesNoDaemon(t *testing.T) {
	report, err := readAsked(wire.Report{
		Daemons: []wire.Daemon{{}, {Name: "x"}, {Name: "y", Manifest: "id=NaN"}, named("../x"), named("z")},
		Data:    []wire.Folder{{Daemon: "z", State: wire.FolderFilled}},
		OwnAddr: "192.0.2.1; reboot",
	})
	require.NoError(t, err)
	assert.Equal(t, hostapi.Report{Daemons: map[string]hostapi.Observed{"z": {ID: 1}}}, report)
}
