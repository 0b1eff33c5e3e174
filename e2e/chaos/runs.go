package chaos

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/spec"
)

// Runs is what the clients have asked of a job, and have heard of it.
type Runs struct {
	// Acknowledged has the number of each run that a request was answered with.
	Acknowledged []int
	// Unknown counts the requests with no answer, each of which may have begun one.
	Unknown int
	// Reported has orchd's last word on each run, by its number.
	Reported map[int]apiv1.RunDetail
}

// CheckRuns holds the lives of a job that has no retries against the requests and against orchd's reports. No run may be under way.
func CheckRuns(lives []Life, runs Runs) error {
	type part struct {
		run  int
		host string
	}
	var errs []error
	started := map[part]Life{}
	unasked := map[int]bool{}
	for _, l := range lives {
		if first, twice := started[part{l.Run, l.Host}]; twice {
			errs = append(errs, fmt.Errorf("a part of run %d started twice: %v at %s, and %v at %s", l.Run, first.Process, clock(first.Start), l.Process, clock(l.Start)))
		}
		started[part{l.Run, l.Host}] = l
		if l.End.IsZero() {
			errs = append(errs, fmt.Errorf("%v of run %d has not ended", l.Process, l.Run))
		}
		if !slices.Contains(runs.Acknowledged, l.Run) {
			unasked[l.Run] = true
		}
	}
	if len(unasked) > runs.Unknown {
		errs = append(errs, fmt.Errorf("the runs %v were not acknowledged, and only %d requests had no answer", slices.Sorted(maps.Keys(unasked)), runs.Unknown))
	}
	for i, number := range runs.Acknowledged {
		if slices.Contains(runs.Acknowledged[:i], number) {
			errs = append(errs, fmt.Errorf("two requests were answered with run %d", number))
		}
		report, found := runs.Reported[number]
		if !found || report.State == spec.RunRunning {
			errs = append(errs, fmt.Errorf("run %d was acknowledged, and has not ended", number))
		}
		for _, d := range report.Daemons {
			if d.State == spec.RunSucceeded && !started[part{number, d.Host}].stopped() {
				errs = append(errs, fmt.Errorf("%s is said to have succeeded in run %d, and did not run to its end", d.Daemon, number))
			}
		}
	}
	return errors.Join(errs...)
}
