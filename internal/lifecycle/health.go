package lifecycle

import (
	"cmp"
	"time"

	"github.com/orchd/orchd/internal/spec"
)

// DriverReport is what a daemon's driver last said from outside the host.
type DriverReport struct {
	// AskedAt is when the question that was last answered was put. It is zero before the first answer.
	AskedAt time.Time
	// Err is set if that answer was a failure, and Health is the daemon's part of it otherwise.
	Err    error
	Health spec.Health
	// Settings is the digest that a services.Follower last gave, and SettingsAskedAt when it was asked.
	Settings        string
	SettingsAskedAt time.Time
}

// health is what is known of whether a daemon serves.
type health struct {
	spec.Health
	// unchecked is set until it has been asked, and unknown says why an asking had no answer.
	unchecked bool
	unknown   string
}

func (h health) known() bool { return !h.unchecked && h.unknown == "" }

func (e *evaluation) findHealth() health {
	switch source := e.policy.Health; {
	case source == spec.HealthFromDriver:
		return e.healthFromDriver(e.startedAt)
	case source == spec.HealthFromHostOrDriver && !e.On.Usable:
		return e.healthFromDriver(e.seenAt)
	}
	return e.healthFromHost()
}

// healthFromDriver believes only an answer to a question that was put after the given time.
func (e *evaluation) healthFromDriver(after time.Time) health {
	report := e.Driver
	switch {
	case e.Predecessor != nil || !report.AskedAt.After(after):
		return health{unchecked: true, Health: spec.Health{Detail: e.policy.Unlisted}}
	case report.Err != nil:
		return health{unknown: report.Err.Error()}
	}
	report.Health.Detail = cmp.Or(report.Health.Detail, e.policy.Unlisted)
	return health{Health: report.Health}
}

func (e *evaluation) healthFromHost() health {
	check := e.seen.Health
	switch {
	case !e.On.Usable:
		return health{unchecked: true}
	case !e.running():
		return health{Health: spec.Health{Detail: "it is not running"}}
	case !e.wanted.Process.Health.Given():
		return health{Health: spec.Health{Alive: true, Ready: true}}
	case check.Known:
		return health{Health: spec.Health{Alive: check.Passed, Ready: check.Passed, Detail: check.Detail}}
	}
	return health{unknown: check.Detail, unchecked: check.Detail == ""}
}

// takeInHealth runs the clock for min_ready. A check that could not be made counts neither way.
func (e *evaluation) takeInHealth() {
	runs := e.running() && e.whole()
	if e.On.Usable && !e.policy.RunsToEnd && (!runs || e.health.known()) {
		e.checked(runs && e.health.Ready, e.now)
	}
}

// settingsLag reports whether the daemon's files have other settings than its driver has found since they were written.
func (e *evaluation) settingsLag() bool {
	report := e.Driver
	canTell := e.seen.Inputs != "" && report.Settings != "" && report.SettingsAskedAt.After(e.installedAt)
	return canTell && report.Settings != e.seen.Settings
}
