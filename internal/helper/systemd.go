package helper

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/godbus/dbus/v5"

	"github.com/orchd/orchd/internal/hostapi/wire"
)

// longestPace is the longest pause of a daemon's pace script, in seconds.
const longestPace = 59

// statuses reads a unit's properties one by one, and so reads them again if the unit has moved on meanwhile.
func (s *systemd) statuses(ctx context.Context, names []string) (map[string]wire.Status, error) {
	const attempts = 5
	statuses := make(map[string]wire.Status, len(names))
	if len(names) == 0 {
		return statuses, nil
	}
	before, err := s.bus.loadedUnits(ctx)
	for attempt := 0; err == nil && len(names) > 0 && attempt < attempts; attempt++ {
		for _, name := range names {
			if statuses[name], err = s.status(ctx, before[unitName(name)]); err != nil {
				return nil, err
			}
		}
		var after map[string]unit
		after, err = s.bus.loadedUnits(ctx)
		names = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return before[unitName(name)] == after[unitName(name)] })
		before = after
	}
	for _, name := range names {
		statuses[name] = wire.Status{State: wire.Changing, PID: statuses[name].PID}
	}
	return statuses, err
}

func (s *systemd) status(ctx context.Context, u unit) (wire.Status, error) {
	if u.Name == "" {
		return wire.Status{State: wire.Stopped}, nil
	}
	var pid, restarts uint32
	if err := cmp.Or(serviceProperty(ctx, s.bus, u, "MainPID", &pid), serviceProperty(ctx, s.bus, u, "NRestarts", &restarts)); err != nil {
		return wire.Status{}, err
	}
	status := wire.Status{State: wire.Changing, PID: int(pid), Deaths: int(restarts)}
	if restarts > 0 {
		status.Ended = s.bus.exits.last(u.Path)
	}
	switch idle := u.JobID == 0; {
	case u.ActiveState == "active" && idle:
		status.State = wire.Running
		return status, nil
	case u.SubState == "auto-restart":
		// systemd counts the restart only when it begins.
		status.State = wire.Crashed
		status.Deaths++
	case u.SubState == "auto-restart-queued", u.SubState == "start-pre" && restarts > 0:
		status.State = wire.Crashed
	case u.isInactive() && idle:
		status.State = wire.Stopped
	}
	var code, number int32
	err := cmp.Or(serviceProperty(ctx, s.bus, u, "ExecMainCode", &code), serviceProperty(ctx, s.bus, u, "ExecMainStatus", &number))
	status.Ended = cmp.Or(describeExit(code, number), status.Ended)
	return status, err
}

// pids reads the unit's cgroup where that is in its usual place, since to ask systemd would be half of an idle host's work.
func (s *systemd) pids(ctx context.Context, name string) (pids []int) {
	for _, hierarchy := range []string{"/sys/fs/cgroup", "/sys/fs/cgroup/systemd"} {
		if listed := parsePIDs(readText(path.Join(hierarchy, "system.slice", unitName(name), "cgroup.procs"))); len(listed) > 0 {
			return listed
		}
	}
	var rows []struct {
		Group   string
		PID     uint32
		Command string
	}
	_ = s.bus.callManager(ctx, "GetUnitProcesses", unitName(name)).Store(&rows) // a unit that has just stopped has none
	for _, row := range rows {
		pids = append(pids, int(row.PID))
	}
	return pids
}

func (s *systemd) start(ctx context.Context, installs []*install) {
	const step = "start the unit"
	var jobs []*job
	reloadErr := s.reloadIfStale(ctx, installs)
	for _, in := range installs {
		in.failIf(step, reloadErr)
		if in.try(step, func() error { return s.bus.callManager(ctx, "StartUnit", unitName(in.name), "replace").Err }) {
			jobs = append(jobs, in.job)
		}
	}
	units, err := s.awaitJobs(ctx, jobs, changeLimit)
	for _, in := range installs {
		in.failIf(step, err)
		// A job may have ended already.
		if units[unitName(in.name)].isInactive() && in.Attempt == nil {
			in.failIf(step, fmt.Errorf("systemd did not start it; see systemctl status %s", unitName(in.name)))
		}
	}
}

// reloadIfStale reloads only if systemd holds another text for one of the units, as it does for a name that was enabled at the last reload.
func (s *systemd) reloadIfStale(ctx context.Context, installs []*install) error {
	loaded, err := s.bus.loadedUnits(ctx)
	if err != nil {
		return err
	}
	isStale := func(in *install) bool {
		u, isLoaded := loaded[unitName(in.name)]
		if in.Reread || !isLoaded {
			return in.Reread
		}
		var environment []string
		err := serviceProperty(ctx, s.bus, u, "Environment", &environment)
		return err != nil || !strings.Contains(strings.Join(environment, " "), in.Unit.Stamp)
	}
	if !slices.ContainsFunc(installs, isStale) {
		return nil
	}
	return s.bus.callManager(ctx, "Reload").Err
}

// awaitJobs returns the units once none of the daemons' has a job, or as they are at the limit.
func (s *systemd) awaitJobs(ctx context.Context, jobs []*job, limit time.Duration) (map[string]unit, error) {
	waited := time.After(limit)
	for overdue := false; ; {
		ended := s.bus.nextJobEnd()
		units, err := s.bus.loadedUnits(ctx)
		busy := slices.ContainsFunc(jobs, func(j *job) bool { return units[unitName(j.name)].JobID != 0 })
		if err != nil || !busy || overdue {
			return units, err
		}
		select {
		case <-ended:
		case <-waited:
			overdue = true
		}
	}
}

// stop skips the other steps of those that it is not sure have stopped. A unit stays active while its stop waits for those that are ordered after it.
func (s *systemd) stop(ctx context.Context, jobs []*job, wait time.Duration) {
	const step = "stop the unit"
	for _, j := range jobs {
		j.failIf(step, unlessNoUnit(s.bus.callManager(ctx, "StopUnit", unitName(j.name), "replace").Err))
	}
	units, err := s.awaitJobs(ctx, jobs, wait)
	s.bus.exits.keepOnly(units)
	for _, j := range jobs {
		j.failIf(step, err)
		switch u := units[unitName(j.name)]; {
		case u.JobID != 0 || u.ActiveState == "deactivating":
			j.putOff()
		case !u.isInactive():
			j.failIf(step, fmt.Errorf("it is %s", u.ActiveState))
		case u.Name != "":
			// systemd would otherwise keep a failed unit, and its count of restarts.
			j.failIf(step, unlessNoUnit(s.bus.callManager(ctx, "ResetFailedUnit", u.Name).Err))
		}
	}
}

func unlessNoUnit(err error) error {
	if refusal, is := errors.AsType[dbus.Error](err); is && refusal.Name == systemdName+".NoSuchUnit" {
		return nil
	}
	return err
}

// holdBackOff makes a pace script that has yet to begin take its longest pause, and freezes one that has begun.
// If no stop follows, systemd ends the latter at the unit's start timeout.
func (s *systemd) holdBackOff(ctx context.Context, name string) (release func()) {
	signalPace := func(signal syscall.Signal) {
		// It fails if there is no such process.
		_ = s.bus.callManager(ctx, "KillUnit", unitName(name), "control", int32(signal)).Err //nolint:gosec // a signal's number is small
	}
	// A write that fails leaves the freezing alone to hold the daemon.
	file := s.runFile(name, runPace)
	before, _ := os.ReadFile(file)
	_ = os.WriteFile(file, fmt.Appendln(nil, int64(uptime().Seconds()), longestPace), 0o600)
	signalPace(syscall.SIGSTOP)
	return func() {
		_ = os.WriteFile(file, before, 0o600) //nolint:gosec // the name is that of a folder in daemons
		signalPace(syscall.SIGCONT)
	}
}
