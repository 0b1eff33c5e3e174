package jobs

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/orchd/orchd/internal/backoff"
	"github.com/orchd/orchd/internal/hostapi"
	"github.com/orchd/orchd/internal/spec"
)

// docs/limits.md lists these.
const (
	// OutputLines is the most that is kept of an attempt's output.
	OutputLines = 1000
	// A run is one row, which has to stay a small entry in Raft. Its parts share the bytes.
	maxRunOutput  = 256 << 10
	maxPartOutput = 64 << 10
)

// silenceAllowance is how long past its timeouts an attempt is waited for when its host does not answer.
// The host has ended it by then, even if the request to start it was slow to arrive.
const silenceAllowance = 10 * time.Minute

// Witness is what the leader knows of the daemon that has a part.
type Witness struct {
	// Gone is set if the daemon has no assignment any more.
	Gone bool
	// Reached is set if the rest is as its host has it now. Starting is set while a request is on its way that may start the attempt.
	Reached, Starting bool
	Attempt           hostapi.Attempt
	// Erased is set if its host has nothing of it, as after a reinstall. A part is only given to one that is installed.
	Erased bool
	// Obstacle says why the daemon cannot be started, if it cannot.
	Obstacle string
	// Output is that of the Attempt. HasOutput is set once it has been read, after the end.
	Output    []string
	HasOutput bool
	// StopTimeout is how long the daemon gets to end, after its timeout.
	StopTimeout time.Duration
}

// Advance returns an active run as its daemons show it. again is when that may change with nothing else changing, or zero.
func Advance(run spec.Run, job spec.Job, witnessOf func(spec.RunPart) Witness, now time.Time) (next spec.Run, again time.Time) {
	parts := slices.Clone(run.Parts)
	for i, part := range parts {
		if part.State != spec.RunRunning {
			continue
		}
		a := advancing{run: run, job: job, Witness: witnessOf(part), now: now}
		parts[i] = a.advance(part)
		if !a.Reached && job.Timeout > 0 && parts[i].State == spec.RunRunning {
			again = earliest(a.givesUpAt(part), again)
		}
	}
	return run.WithParts(parts, now), again
}

// advancing is one part being judged.
type advancing struct {
	Witness
	run spec.Run
	job spec.Job
	now time.Time
}

func (a advancing) givesUpAt(part spec.RunPart) time.Time {
	return part.Due.Add(time.Duration(a.job.Timeout) + a.StopTimeout + silenceAllowance)
}

// advance ends a part only once its process cannot be running or yet start, so that no later run overlaps it.
func (a advancing) advance(part spec.RunPart) spec.RunPart {
	if part.Due.After(a.now.Add(backoff.Longest)) {
		// No pause is that long, so a clock has been ahead.
		part.Due = a.now
	}
	switch {
	case a.Gone:
		return failed(part, "its daemon was removed before its outcome was known")
	case !a.Reached && a.job.Timeout > 0 && !a.now.Before(a.givesUpAt(part)):
		return failed(part, "its host has not answered within its timeout, so its outcome is unknown")
	case !a.Reached:
		return part
	case a.Attempt.Token != a.run.Token(part):
		return a.unstarted(part)
	}
	if !part.Begun {
		// Its timeout runs from about now.
		part.Begun, part.Due = true, a.now
	}
	if a.Attempt.Active || !a.HasOutput {
		return part
	}
	return a.ended(part)
}

func (a advancing) unstarted(part spec.RunPart) spec.RunPart {
	switch {
	case a.Starting:
		return part
	case part.Begun, a.Erased:
		return failed(part, "its host has lost the record of it, so its outcome is unknown")
	case a.run.CancelledBy != "":
		return failed(part, "it was cancelled by "+a.run.CancelledBy)
	case a.Obstacle != "":
		return failed(part, "it was not started: "+a.Obstacle)
	}
	return part
}

// ended tries again only after a failure of the job's own. One that was stopped, or whose outcome is unknown, is for an operator to judge.
func (a advancing) ended(part spec.RunPart) spec.RunPart {
	attempt := a.Attempt
	part.Output = lastBytes(a.Output, min(maxPartOutput, maxRunOutput/len(a.run.Parts)))
	part.Exit = nil
	if attempt.Exited {
		part.Exit = new(attempt.Status)
	}
	switch {
	case attempt.Stopped && a.run.CancelledBy != "":
		return failed(part, "it was cancelled by "+a.run.CancelledBy)
	case attempt.TimedOut:
		part.Reason = fmt.Sprint("it timed out after ", time.Duration(a.job.Timeout))
	case attempt.Stopped:
		return failed(part, "it was stopped before its end, as by a reboot or maintenance")
	case !attempt.Exited:
		return failed(part, "it left no exit status, as after a power cut, so its outcome is unknown")
	case attempt.Status != 0:
		part.Reason = fmt.Sprint("it exited with status ", attempt.Status)
	default:
		part.State, part.Reason = spec.RunSucceeded, ""
		return part
	}
	if part.Attempt > a.job.Retries || a.run.CancelledBy != "" {
		return failed(part, part.Reason)
	}
	part.Begun = false
	part.Due = backoff.After(a.now, part.Attempt, backoff.Longest)
	part.Attempt++
	return part
}

// lastBytes keeps the last lines that fit the limit. A last line that is too long alone keeps its start.
func lastBytes(lines []string, limit int) (kept []string) {
	// A line takes quotes and a comma in the store.
	const overhead = 3
	for _, line := range slices.Backward(lines) {
		if len(kept) == 0 {
			line = line[:min(len(line), max(limit-overhead, 0))]
		}
		if limit -= len(line) + overhead; limit < 0 {
			break
		}
		kept = append(kept, strings.ToValidUTF8(strings.Clone(line), "?"))
	}
	slices.Reverse(kept)
	return kept
}
