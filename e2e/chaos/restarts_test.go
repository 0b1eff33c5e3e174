package chaos

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func maintenanceOf(host string, from, until int64) Permit {
	return Permit{Host: host, From: time.UnixMicro(from), Until: time.UnixMicro(until)}
}

func TestMaintenanceExcusesOneRestartOnItsHostInItsTime(t *testing.T) {
	const once = "10 start db 0 1 100, 20 stop db 0 1 100, 30 start db 0 1 101"
	check := func(lines string, permits ...Permit) error {
		return CheckRestarts(auditLog(t, "h1", lines), permits, "db")
	}
	permit := maintenanceOf("h1", 15, 99)
	assert.NoError(t, check(once, permit))
	assert.Error(t, check(once, maintenanceOf("h2", 15, 99)))
	assert.Error(t, check(once, maintenanceOf("h1", 21, 99)))
	assert.Error(t, check(once, maintenanceOf("h1", 5, 19)))

	const twice = once + ", 40 stop db 0 1 101, 50 start db 0 1 102"
	assert.ErrorContains(t, check(twice, permit), "pid 102")
	assert.NoError(t, check(twice, permit, maintenanceOf("h1", 35, 99)))
	assert.Error(t, check("10 start db 0 1 100, 20 stop db 0 1 100, 30 start db 0 2 101", permit), "another assignment")
	assert.Error(t, check(once+" r1", permit), "another release")
}

func TestARolloutExcusesOneRestartIntoItsRelease(t *testing.T) {
	const stopped = "10 start app 0 1 100, 20 stop app 0 1 100,"
	check := func(lines string) error {
		return CheckRestarts(auditLog(t, "h1", lines), []Permit{{Service: "app", Release: "r1", From: time.UnixMicro(15)}})
	}
	assert.NoError(t, check(stopped+"30 start app 0 1 101 r1"))
	assert.Error(t, check(stopped+"30 start app 0 1 101 r0"))
	assert.Error(t, check(stopped+"30 start app 0 1 101 r1, 40 stop app 0 1 101 r1, 50 start app 0 1 102 r1"))
	assert.Error(t, check("10 start app 0 1 100, 30 start app 0 1 101 r1"), "the old process still runs")
	assert.Error(t, check("10 start web 0 1 100, 20 stop web 0 1 100, 30 start web 0 1 101 r1"))
}
