package schedule

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// turns lists those in the 48 hours from the start of a day in UTC.
func turns(t *testing.T, expression, zone, day string) (times []string) {
	s, err := Parse(expression, zone)
	require.NoError(t, err)
	from, err := time.Parse(time.DateOnly, day)
	require.NoError(t, err)
	for at := s.Next(from); at.Before(from.Add(48 * time.Hour)); at = s.Next(at) {
		times = append(times, at.In(s.zone).Format("02 15:04 -0700"))
	}
	return times
}

func TestAChangeOfTheClocksNeitherSkipsNorDoublesATurn(t *testing.T) {
	for name, tc := range map[string]struct {
		expression, zone, day string
		want                  []string
	}{
		"an hour that is left out":    {"30 2 * * *", "Europe/Berlin", "2027-03-27", []string{"27 02:30 +0100", "28 03:30 +0200"}},
		"an hour that is repeated":    {"30 2 * * *", "Europe/Berlin", "2027-10-30", []string{"30 02:30 +0200", "31 02:30 +0200"}},
		"the same, west of UTC":       {"30 1 * * *", "America/New_York", "2027-11-07", []string{"07 01:30 -0400", "08 01:30 -0500"}},
		"a midnight that is left out": {"@daily", "America/Santiago", "2027-09-05", []string{"05 01:00 -0300", "06 00:00 -0300"}},
		"a shift of half an hour":     {"15 2 * * *", "Australia/Lord_Howe", "2027-10-01", []string{"02 02:15 +1030", "03 02:45 +1100"}},
		"no zone":                     {"0 22 * * sat", "", "2027-03-27", []string{"27 22:00 +0000"}},
	} {
		t.Run(name, func(t *testing.T) { assert.Equal(t, tc.want, turns(t, tc.expression, tc.zone, tc.day)) })
	}
}

func TestAJobForEveryHourKeepsItsPace(t *testing.T) {
	for _, day := range []string{"2027-03-27", "2027-10-30"} {
		assert.Len(t, turns(t, "10,40 * * * *", "Europe/Berlin", day), 96, day)
	}
}

func TestWhatIsNoSchedule(t *testing.T) {
	for expression, why := range map[string]string{
		"* * * *": "expected exactly 5 fields", "0 0 30 2 *": "no such day", "@every 1m": "write a step",
		"TZ=UTC": "time_zone", "0 24 * * *": "above maximum", "": "empty",
	} {
		_, err := Parse(expression, "")
		assert.ErrorContains(t, err, why, expression)
	}
	for _, zone := range []string{"Local", "localtime", "./localtime", "Berlin", "../etc/passwd"} {
		_, err := Parse("@daily", zone)
		assert.ErrorContains(t, err, "is not a time zone", zone)
	}
}
