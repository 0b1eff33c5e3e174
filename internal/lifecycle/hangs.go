package lifecycle

import "time"

const (
	// longestHangWait limits the doubling of restart_after.
	longestHangWait = 30 * time.Minute
	// hangsForgottenAfter is how long a daemon has to pass its check for its wait to be restart_after again.
	hangsForgottenAfter = 10 * time.Minute
)

// hangs is the record of a daemon's restarts for a check that keeps failing. It outlasts its processes.
type hangs struct {
	// due is set while such a restart waits for the gate.
	due      bool
	restarts int
}

func (h *hangs) noteRestart() {
	if h.due {
		h.restarts++
	}
	h.due = false
}

// runHangClock reports whether the daemon's process has failed its check for so long that it is to be restarted.
func (e *evaluation) runHangClock() bool {
	if e.proven && e.now.Sub(e.passingSince) >= hangsForgottenAfter {
		e.hangs.restarts = 0
	}
	fails := e.On.Usable && !e.keptDown() && e.running() && e.whole() && e.health.known() && !e.health.Ready
	switch {
	case !fails || e.policy.RestartAfter == 0:
		e.failingSince = time.Time{}
	case e.failingSince.IsZero():
		e.failingSince = e.now
	}
	e.hangs.due = !e.failingSince.IsZero() && !e.timer.await(e.failingSince.Add(e.hangWait()))
	return e.hangs.due
}

// hangWait doubles with each restart. A process that orchd has just started gets its whole deadline, since it may be warming up.
func (e *evaluation) hangWait() time.Duration {
	wait := e.policy.RestartAfter
	if e.Starting() {
		wait = max(wait, e.deadline())
	}
	limit := max(wait, longestHangWait)
	for range e.hangs.restarts {
		wait = min(2*wait, limit)
	}
	return wait
}
