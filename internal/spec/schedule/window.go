package schedule

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"
)

const (
	daysInWeek = 7
	day        = 24 * time.Hour
)

// windowPattern has the days, the two times and the zone.
var windowPattern = regexp.MustCompile(`^(?:([A-Za-z][A-Za-z, -]*?) +)?(\d\d?:\d\d) ?- ?(\d\d?:\d\d)(?: +(\S+))?$`)

// Window is some hours of some days of the week, by the wall clock of a time zone.
type Window struct {
	// days are those on which it opens. It closes on the next one if end is not after start.
	days       [daysInWeek]bool
	start, end time.Duration
	zone       *time.Location
}

// ParseWindow takes such as "02:00-06:00", "Sat 22:00-04:00" and "Mon-Thu,Sun 01:00-05:00 Europe/Berlin". With no zone it is UTC.
func ParseWindow(text string) (Window, error) {
	w, err := parseWindow(strings.Join(strings.Fields(text), " "))
	if err != nil {
		return w, fmt.Errorf(`%q is not a window such as "Sat 02:00-06:00" or "Mon-Fri 22:00-04:00 Europe/Berlin": %w`, text, err)
	}
	return w, nil
}

func parseWindow(text string) (w Window, err error) {
	parts := windowPattern.FindStringSubmatch(text)
	if parts == nil {
		return w, errors.New("it needs two times, with any days before them and any time zone after")
	}
	if w.days, err = parseDays(parts[1]); err != nil {
		return w, err
	}
	if w.start, err = parseClock(parts[2]); err != nil {
		return w, err
	}
	if w.end, err = parseClock(parts[3]); err != nil {
		return w, err
	}
	if w.start == w.end || w.start == day {
		return w, errors.New("it has no length; a whole day is 00:00-24:00")
	}
	w.zone, err = Zone(parts[4])
	return w, err
}

func parseClock(text string) (time.Duration, error) {
	if text == "24:00" {
		return day, nil
	}
	clock, err := time.Parse("15:04", text)
	if err != nil {
		return 0, fmt.Errorf("%s is no time of day", text)
	}
	return sinceMidnight(clock), nil
}

func sinceMidnight(t time.Time) time.Duration {
	return time.Duration(t.Hour())*time.Hour + time.Duration(t.Minute())*time.Minute
}

func parseDays(text string) (days [daysInWeek]bool, err error) {
	if text == "" {
		text = "Sun-Sat"
	}
	for part := range strings.SplitSeq(text, ",") {
		from, to, isRange := strings.Cut(part, "-")
		if !isRange {
			to = from
		}
		first, err := parseDay(from)
		if err != nil {
			return days, err
		}
		last, err := parseDay(to)
		if err != nil {
			return days, err
		}
		for d := first; d != last; d = (d + 1) % daysInWeek {
			days[d] = true
		}
		days[last] = true
	}
	return days, nil
}

func parseDay(text string) (time.Weekday, error) {
	text = strings.TrimSpace(text)
	for d := time.Sunday; d <= time.Saturday; d++ {
		if strings.EqualFold(text, d.String()) || strings.EqualFold(text, d.String()[:3]) {
			return d, nil
		}
	}
	return 0, fmt.Errorf("%q is no day of the week", text)
}

// Contains reports whether the window is open.
func (w Window) Contains(t time.Time) bool {
	local := t.In(w.zone)
	clock, today := sinceMidnight(local), local.Weekday()
	if w.start < w.end {
		return w.days[today] && w.start <= clock && clock < w.end
	}
	yesterday := (today + daysInWeek - 1) % daysInWeek
	return w.days[today] && w.start <= clock || w.days[yesterday] && clock < w.end
}

// OpensLayout is how the time at which a window opens is shown.
const OpensLayout = "Mon 2006-01-02 15:04 MST"

// Opens returns the first minute after t in which the window is open, in its own zone. Daylight saving may take a week's away.
func (w Window) Opens(t time.Time) time.Time {
	next := t.Truncate(time.Minute).Add(time.Minute)
	for !w.Contains(next) {
		next = next.Add(time.Minute)
	}
	return next.In(w.zone)
}
