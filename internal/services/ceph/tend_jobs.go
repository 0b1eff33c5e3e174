package ceph

import (
	"context"
	"sync"
	"time"

	"github.com/orchd/orchd/internal/backoff"
	"github.com/orchd/orchd/internal/services"
)

// longestJobPause limits the back-off of a job that fails.
const longestJobPause = 30 * time.Second

// jobs is the work on hosts that goes on beside the passes.
type jobs struct {
	fleet services.Steward
	mu    sync.Mutex
	all   map[string]*job
}

type job struct {
	running bool
	// goal is what the last run was for, and doneAt when that ended well.
	goal     string
	doneAt   time.Time
	attempts backoff.Backoff
}

// outcome is how a job stands. A first failure is not reported, since it may be no more than a dropped connection.
type outcome struct {
	done bool
	err  error
}

// ensure starts the named job, unless it runs, is backing off, or has reached this goal within the time for which that lasts.
// A job that is done stays so while it is repeated for the same goal.
func (j *jobs) ensure(name, goal string, lasts time.Duration, work func(context.Context) error) outcome {
	j.mu.Lock()
	defer j.mu.Unlock()
	current := j.all[name]
	if current == nil || current.goal != goal && !current.running {
		current = &job{goal: goal}
		j.all[name] = current
	}
	done := current.goal == goal && !current.doneAt.IsZero()
	isFresh := done && time.Since(current.doneAt) < lasts
	if !current.running && !isFresh && current.attempts.Due(time.Now()) {
		current.running = true
		j.fleet.Go(func(ctx context.Context) { j.end(current, work(ctx)) })
	}
	if current.attempts.Failures > 1 {
		return outcome{err: current.attempts.Err}
	}
	return outcome{done: done}
}

func (j *jobs) end(ended *job, err error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	ended.running = false
	ended.attempts.Record(err, time.Now(), longestJobPause)
	if err == nil {
		ended.doneAt = time.Now()
	}
}

func (j *jobs) isRunning(name string) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.all[name] != nil && j.all[name].running
}
