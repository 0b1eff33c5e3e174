//go:build e2e

// Package bench measures orchd beside bare SSH and Ansible, and at scale. It fails for a wrong result, never for a slow one.
package bench

import (
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"text/tabwriter"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/cli/clitest"
)

var (
	repeats = flag.Int("repeats", 5, "how often each figure is measured")
	idle    = flag.Duration("idle", 5*time.Minute, "how long a fleet is left alone")
	output  = flag.String("json-out", "", "file for the medians")
)

// figure is one thing that is measured.
type figure struct {
	Name    string    `json:"name"`
	Unit    string    `json:"unit"`
	Median  float64   `json:"median"`
	Samples []float64 `json:"samples"`
}

// goal compares a figure, or its ratio to another, with a bound.
type goal struct {
	Figure string  `json:"figure"`
	Per    string  `json:"per,omitempty"`
	Bound  float64 `json:"bound"`
	// AtLeast is set if the bound is a lower one.
	AtLeast bool    `json:"at_least,omitempty"`
	Value   float64 `json:"value"`
	Met     bool    `json:"met"`
}

var report struct {
	Cores   int       `json:"cores"`
	Figures []*figure `json:"figures"`
	Goals   []goal    `json:"goals"`
}

func find(name string) *figure {
	if i := slices.IndexFunc(report.Figures, func(f *figure) bool { return f.Name == name }); i >= 0 {
		return report.Figures[i]
	}
	return nil
}

func record(name, unit string, sample float64) {
	if find(name) == nil {
		report.Figures = append(report.Figures, &figure{Name: name, Unit: unit})
	}
	f := find(name)
	f.Samples = append(f.Samples, sample)
	sorted := slices.Sorted(slices.Values(f.Samples))
	f.Median = (sorted[len(sorted)/2] + sorted[(len(sorted)-1)/2]) / 2
	fmt.Printf("%s: %.4g %s\n", name, sample, unit)
}

func timed(name string, work func()) {
	began := time.Now()
	work()
	record(name, "s", time.Since(began).Seconds())
}

// timedAtRest first lets what came before die down: systemd and the servers catch up after a busy spell.
func timedAtRest(b *testing.B, name string, work func()) {
	const window, tick, calm = 500 * time.Millisecond, 10 * time.Millisecond, 0.6
	idleTime := func() time.Duration {
		text, err := os.ReadFile("/proc/stat")
		require.NoError(b, err)
		return clitest.Decode[time.Duration](b, strings.Fields(string(text))[4]) * tick
	}
	await(b, "the processors to be mostly idle", func() bool {
		before := idleTime()
		time.Sleep(window)
		return (idleTime() - before).Seconds() >= calm*window.Seconds()*float64(runtime.NumCPU())
	})
	timed(name, work)
}

// judge leaves out a goal whose figures have not been measured.
func judge(g goal) {
	if find(g.Figure) == nil || g.Per != "" && find(g.Per) == nil {
		return
	}
	if g.Value = find(g.Figure).Median; g.Per != "" {
		g.Value /= find(g.Per).Median
	}
	g.Met = g.Value == g.Bound || g.Value > g.Bound == g.AtLeast
	report.Goals = append(report.Goals, g)
}

func TestMain(m *testing.M) {
	code := m.Run()
	if report.Cores = runtime.NumCPU(); len(report.Figures) > 0 {
		printTable()
	}
	if *output != "" {
		text, err := json.MarshalIndent(report, "", "  ")
		if err := cmp.Or(err, os.WriteFile(*output, append(text, '\n'), 0o600)); err != nil {
			fmt.Println(err)
			code = 1
		}
	}
	os.Exit(code)
}

func printTable() {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	defer table.Flush()
	fmt.Fprintln(table, "\nFIGURE\tMEDIAN\tRANGE\tREPEATS")
	for _, f := range report.Figures {
		fmt.Fprintf(table, "%s\t%.4g %s\t%.4g to %.4g\t%d\n", f.Name, f.Median, f.Unit, slices.Min(f.Samples), slices.Max(f.Samples), len(f.Samples))
	}
	fmt.Fprintln(table, "\nGOAL\tMEASURED\tBOUND\t")
	for _, g := range report.Goals {
		fmt.Fprintf(table, "%s\t%.3g\t%s %g\t%s\n", strings.TrimSuffix(g.Figure+" / "+g.Per, " / "), g.Value,
			map[bool]string{true: "at least", false: "at most"}[g.AtLeast], g.Bound, map[bool]string{true: "met", false: "MISSED"}[g.Met])
	}
}
