package hostrules

import (
	"bytes"
	"fmt"
	"time"

	"github.com/orchd/orchd/internal/hostapi/wire"
)

// A shell ends with one of the first two if it could not run its command.
const (
	StatusNotRunnable = 126
	StatusNotFound    = 127
	// SignalStatus plus a signal's number is how a shell reports that signal.
	SignalStatus = 128
)

// ExitedWith is how a wire.Status says that a process has Ended by itself.
func ExitedWith(status int) string { return fmt.Sprint("exited with status ", status) }

// KilledBy is the same for a signal.
func KilledBy(signal int) string { return fmt.Sprint("was killed by signal ", signal) }

// EndedWith is either of those for a status as a shell gives it.
func EndedWith(status int) string {
	if status > SignalStatus {
		return KilledBy(status - SignalStatus)
	}
	return ExitedWith(status)
}

// The details of a health command that has no status.
const (
	CheckCannotRun = "the health command cannot be run"
	CheckTimedOut  = "the health command timed out"
)

// HealthOf judges a health command that has ended. One that could not be run says nothing of the daemon.
func HealthOf(status int, printed []byte) wire.Health {
	lastLine := bytes.TrimSuffix(LastLines(printed, 1), []byte("\n"))
	switch status {
	case 0:
		return wire.Health{Known: true, Passed: true}
	case StatusNotRunnable, StatusNotFound:
		return wire.Health{Detail: CheckCannotRun, Output: lastLine}
	}
	return wire.Health{Known: true, Detail: "the health command " + ExitedWith(status), Output: lastLine}
}

const (
	fastestCheck = 100 * time.Millisecond
	slowestCheck = 5 * time.Second
)

// CheckInterval is the pause before the next check. One that does not pass is repeated often at first, and then less and less.
func CheckInterval(passed bool, sinceLastPass time.Duration) time.Duration {
	if passed {
		return slowestCheck
	}
	return min(slowestCheck, max(fastestCheck, sinceLastPass/8))
}
