package cli

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSinceTakesDurationsAndLocalTimes(t *testing.T) {
	now := time.Date(2027, 1, 31, 12, 0, 0, 0, time.FixedZone("east", 3600))
	for text, want := range map[string]string{
		"90m": "01-31 10:30", "-1h": "01-31 11:00", "2d": "01-29 12:00", "09:15": "01-31 09:15", "23:00:00": "01-30 23:00",
		"2027-01-02": "01-02 00:00", "2027-01-02 03:04": "01-02 03:04", "2027-01-02T03:04:05Z": "01-02 04:04",
	} {
		at, err := parseMoment(text, now)
		require.NoError(t, err, text)
		assert.Equal(t, want, at.In(now.Location()).Format("01-02 15:04"), text)
	}
	for _, text := range []string{"", "10", "yesterday", "01/02/2027", "25:00"} {
		_, err := parseMoment(text, now)
		assert.ErrorContains(t, err, "give a duration", text)
	}
}
