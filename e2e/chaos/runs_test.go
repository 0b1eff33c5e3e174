package chaos

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/spec"
)

func TestARunThatRepeatsOrDoesNotEndIsFound(t *testing.T) {
	const (
		begun  = "10 start task 0 1 100 r0 1"
		ran    = begun + ", 20 stop task 0 1 100 r0 1"
		second = ran + ", 30 start task 0 1 101 r0 2, 40 stop task 0 1 101 r0 2"
	)
	runs := func(state spec.RunState, unknown int, acknowledged ...int) Runs {
		report := apiv1.RunDetail{Run: apiv1.Run{Run: 1, State: state}, Daemons: []apiv1.RunPart{{Daemon: "task.h1.0", Host: "h1", State: state}}}
		return Runs{Acknowledged: acknowledged, Unknown: unknown, Reported: map[int]apiv1.RunDetail{1: report}}
	}
	succeeded, failed := runs(spec.RunSucceeded, 0, 1), runs(spec.RunFailed, 0, 1)
	assert.NoError(t, CheckRuns(auditLog(t, "h1", ran), succeeded))
	assert.NoError(t, CheckRuns(auditLog(t, "h1", begun, 15), failed))
	assert.NoError(t, CheckRuns(auditLog(t, "h1", second), runs(spec.RunSucceeded, 1, 1)))
	for complaint, err := range map[string]error{
		"started twice":                         CheckRuns(auditLog(t, "h1", begun+", 30 start task 0 1 101 r0 1, 40 stop task 0 1 101 r0 1", 15), succeeded),
		"of run 1 has not ended":                CheckRuns(auditLog(t, "h1", begun), failed),
		"run 1 was acknowledged, and has not":   CheckRuns(auditLog(t, "h1", ran), runs(spec.RunRunning, 0, 1)),
		"run 2 was acknowledged, and has not":   CheckRuns(auditLog(t, "h1", ran), runs(spec.RunSucceeded, 0, 1, 2)),
		"the runs [2] were not acknowledged":    CheckRuns(auditLog(t, "h1", second), succeeded),
		"two requests were answered with run 1": CheckRuns(auditLog(t, "h1", ran), runs(spec.RunSucceeded, 0, 1, 1)),
		"did not run to its end":                CheckRuns(auditLog(t, "h1", begun, 15), succeeded),
		"is said to have succeeded":             CheckRuns(nil, succeeded),
	} {
		assert.ErrorContains(t, err, complaint)
	}
}
