package schedule

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// instantAt is one within 68 years from 2026.
func instantAt(seconds uint32) time.Time {
	return time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC).Add(time.Duration(seconds/2) * time.Second)
}

// secondsTo reverses instantAt.
func secondsTo(month time.Month, day int) uint32 {
	return uint32(2 * time.Date(2026, month, day, 0, 0, 0, 0, time.UTC).Sub(instantAt(0)).Seconds())
}

func FuzzSchedule(f *testing.F) {
	f.Add("30 2 * * *", "Europe/Berlin", secondsTo(time.March, 29))
	f.Add("*/7 * * * *", "Europe/Berlin", secondsTo(time.October, 25))
	f.Add("15 1-3 ? * sun", "Australia/Lord_Howe", secondsTo(time.October, 3))
	f.Add("0 1,2 * * *", "Antarctica/Troll", secondsTo(time.October, 25))
	f.Add("0 0 29 feb *", "", uint32(0))
	f.Add("@weekly", "America/Santiago", secondsTo(time.September, 5))
	f.Fuzz(func(t *testing.T, expression, zone string, seconds uint32) {
		s, err := Parse(expression, zone)
		if err != nil {
			return
		}
		after := instantAt(seconds)
		for range 3 {
			next := s.Next(after)
			require.True(t, next.After(after), "%v follows %v", next, after)
			// A leader that asks later, but before the turn, has to find the same one.
			for _, later := range []time.Time{after.Add(next.Sub(after) / 2), next.Add(-time.Nanosecond)} {
				require.Equal(t, next, s.Next(later), "after %v", later)
			}
			if s.offsetAt(next.Add(-day)) == s.offsetAt(next) {
				wall := s.wallClockAt(next)
				require.Equal(t, wall, s.fields.Next(wall.Add(-time.Second)), "with no change of the clocks, they show a time that matches")
			}
			after = next
		}
	})
}

func FuzzWindow(f *testing.F) {
	f.Add("Sun 02:00-03:00 Europe/Berlin", secondsTo(time.March, 28))
	f.Add("fri - Monday,wed 22:00 - 0:00", uint32(0))
	f.Add("00:00-24:00 Asia/Kathmandu", uint32(77))
	f.Fuzz(func(t *testing.T, text string, seconds uint32) {
		w, err := ParseWindow(text)
		if err != nil {
			return
		}
		from := instantAt(seconds)
		opens := w.Opens(from)
		require.True(t, w.Contains(opens) && opens.After(from) && opens.Sub(from) <= 15*day, opens)
		if before := opens.Add(-time.Minute); before.After(from) {
			require.False(t, w.Contains(before))
		}

		// In a week with no change of the clocks, it is open for its length on each of its days.
		w.zone = time.UTC
		var want, open time.Duration
		for _, opensThatDay := range w.days {
			if opensThatDay {
				want += (w.end-w.start+day-1)%day + 1
			}
		}
		for passed := time.Duration(0); passed < daysInWeek*day; passed += time.Minute {
			if w.Contains(from.Add(passed)) {
				open += time.Minute
			}
		}
		require.Equal(t, want, open)
	})
}
