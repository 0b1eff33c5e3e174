package chaos

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// auditLog takes lines of time, event, service, ordinal, assignment and pid, with commas between them.
// Each may go on with a release, a run and an age.
func auditLog(t *testing.T, host, lines string, reboots ...int64) []Life {
	var times []time.Time
	for _, at := range reboots {
		times = append(times, time.UnixMicro(at))
	}
	var text strings.Builder
	for line := range strings.SplitSeq(lines, ",") {
		fields := strings.Fields(line)
		fmt.Fprintln(&text, strings.Join(append(fields, []string{"r0", "0", "-1"}[len(fields)-6:]...), " "))
	}
	lives, err := ParseAuditLog(host, text.String(), times)
	require.NoError(t, err)
	return lives
}

func TestAnOverlapOfAMicrosecondIsFound(t *testing.T) {
	first := auditLog(t, "h1", "10 start db 0 1 100, 20 stop db 0 1 100")
	beside := func(lines string) []Life { return append(auditLog(t, "h2", lines), first...) }
	assert.ErrorContains(t, CheckOnce(beside("19 start db 0 2 100"), "db"), "db.0 (pid 100 on h2)")
	assert.Error(t, CheckOnce(beside("5 start db 0 2 100"), "db"), "the earlier one still runs")
	assert.NoError(t, CheckOnce(beside("21 start db 0 2 100"), "db"))
	assert.NoError(t, CheckOnce(beside("19 start db 1 2 100"), "db"))
	assert.NoError(t, CheckOnce(beside("19 start db 0 2 100"), "other"))
}

func TestARestartIsToldFromScalingAndFromAReboot(t *testing.T) {
	const stopped = "10 start web 0 1 100, 20 stop web 0 1 100,"
	assert.ErrorContains(t, CheckRestarts(auditLog(t, "h1", stopped+"30 start web 0 1 101"), nil), "restarted")
	assert.NoError(t, CheckRestarts(auditLog(t, "h1", stopped+"30 start web 0 2 101"), nil))

	const twice = "10 start web 0 1 100, 30 start web 0 1 100"
	assert.NoError(t, CheckRestarts(auditLog(t, "h1", twice, 20), nil, "web"))
	assert.NoError(t, CheckOnce(auditLog(t, "h1", twice, 20), "web"))
	assert.Error(t, CheckRestarts(auditLog(t, "h1", twice, 5, 40), nil))
}

func TestASteadyDaemonMayNotStopOrBeAssignedAnew(t *testing.T) {
	assert.ErrorContains(t, CheckRestarts(auditLog(t, "h1", "10 start web 0 1 100, 20 stop web 0 1 100", 30), nil, "web"), "stopped")
	assert.ErrorContains(t, CheckRestarts(auditLog(t, "h1", "10 start web 0 1 100, 30 start web 0 2 101", 20), nil, "web"), "restarted")
}

func TestAStopEndsOnlyTheLifeOfThisBoot(t *testing.T) {
	lives := auditLog(t, "h1", "10 start db 0 1 100, 30 start db 0 1 100, 35 start db 1 2 101, 40 stop db 0 1 100", 20)
	assert.Equal(t, time.UnixMicro(20), lives[0].End)
	assert.Equal(t, []Process{{Host: "h1", Service: "db", Ordinal: 1, PID: 101, Release: "r0"}}, Living(lives))
}

func TestADamagedAuditLogIsRefused(t *testing.T) {
	for _, text := range []string{"10 start db 0\n", "10 stop db 0 1 100 r0 0 0\n"} {
		_, err := ParseAuditLog("h1", text, nil)
		assert.Error(t, err, text)
	}
}
