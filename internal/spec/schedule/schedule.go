// Package schedule says when a job is due, by cron's five fields in a time zone.
package schedule

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"strings"
	"time"
	_ "time/tzdata" // a server may have no zone files

	"github.com/robfig/cron/v3"
)

const (
	// longestShift is the most by which daylight saving moves a clock.
	longestShift = 2 * time.Hour
	allHours     = 1<<24 - 1
)

// Schedule is a cron expression in a time zone.
type Schedule struct {
	// fields match what a wall clock shows, written as a time in UTC, where no hour is missing or repeated.
	fields *cron.SpecSchedule
	zone   *time.Location
}

// Zone finds an IANA time zone. With no name it is UTC.
func Zone(name string) (*time.Location, error) {
	zone, err := time.LoadLocation(cmp.Or(name, "UTC"))
	// Each server could have another local zone. Debian has a link to it among the zone files.
	if err != nil || name == "Local" || path.Base(name) == "localtime" {
		return nil, fmt.Errorf("%q is not a time zone such as UTC or Europe/Berlin", name)
	}
	return zone, nil
}

// Parse takes five fields, or a name such as @daily.
func Parse(expression, zoneName string) (Schedule, error) {
	zone, err := Zone(zoneName)
	if err != nil {
		return Schedule{}, err
	}
	fields, err := parseFields(expression)
	if err != nil {
		return Schedule{}, fmt.Errorf(`%q is not a schedule such as "30 2 * * *" (minute, hour, day, month, and weekday from 0 for Sunday to 6): %w`, expression, err)
	}
	return Schedule{fields: fields, zone: zone}, nil
}

func parseFields(expression string) (*cron.SpecSchedule, error) {
	if strings.Contains(expression, "TZ=") {
		return nil, errors.New("the zone goes in time_zone")
	}
	parsed, err := cron.ParseStandard(expression)
	if err != nil {
		return nil, err
	}
	fields, byClock := parsed.(*cron.SpecSchedule)
	if !byClock {
		return nil, errors.New("for an interval, write a step, as in */15")
	}
	fields.Location = time.UTC
	if fields.Next(time.Unix(0, 0)).IsZero() {
		return nil, errors.New("there is no such day")
	}
	return fields, nil
}

// Next returns the first time after the given one at which the job is due, or zero if none is within five years.
//
// As in cron, a job with fixed hours is due once on a day when the clocks change: a time that is left out comes as much
// later as the clocks jump, and one that is repeated counts the first time. A job for every hour keeps its pace.
func (s Schedule) Next(after time.Time) (next time.Time) {
	wall := s.wallClockAt(after).Add(-longestShift)
	for {
		wall = s.fields.Next(wall)
		if wall.IsZero() || !next.IsZero() && wall.After(s.wallClockAt(next).Add(longestShift)) {
			return next
		}
		for _, due := range s.dueAt(wall) {
			if due.After(after) && (next.IsZero() || due.Before(next)) {
				next = due
			}
		}
	}
}

func (s Schedule) offsetAt(instant time.Time) time.Duration {
	_, seconds := instant.In(s.zone).Zone()
	return time.Duration(seconds) * time.Second
}

func (s Schedule) wallClockAt(instant time.Time) time.Time {
	return instant.UTC().Add(s.offsetAt(instant))
}

// dueAt lists the instants for one reading of the wall clock.
func (s Schedule) dueAt(wall time.Time) (instants []time.Time) {
	const day = 24 * time.Hour
	before, after := wall.Add(-s.offsetAt(wall.Add(-day))), wall.Add(-s.offsetAt(wall.Add(day)))
	for _, instant := range []time.Time{before, after} {
		if s.wallClockAt(instant).Equal(wall) {
			instants = append(instants, instant)
		}
	}
	switch {
	case s.fields.Hour&allHours == allHours:
		return instants
	case len(instants) == 0:
		return []time.Time{before}
	}
	return instants[:1]
}
