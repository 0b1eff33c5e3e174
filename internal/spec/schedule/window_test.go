package schedule

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAWindowIsOpenFromItsStartUpToItsEnd(t *testing.T) {
	// 2027-01-02 is a Saturday. Berlin's clocks skip from 02:00 to 03:00 on 2027-03-28.
	for _, c := range []struct{ window, at, opens string }{
		{"Sat 02:00-06:00", "2027-01-02 02:00", ""},
		{"Sat 02:00-06:00", "2027-01-02 05:59", ""},
		{"Sat 02:00-06:00", "2027-01-02 01:59", "2027-01-02 02:00"},
		{"Sat 02:00-06:00", "2027-01-02 06:00", "2027-01-09 02:00"},
		{" saturday  2:00 - 6:00 ", "2027-01-03 03:00", "2027-01-09 02:00"},
		{"Sat 22:00-04:00", "2027-01-03 03:59", ""},
		{"Sat 22:00-04:00", "2027-01-02 03:00", "2027-01-02 22:00"},
		{"Fri-Mon 00:00-24:00", "2027-01-04 23:59", ""},
		{"Tue, Thu 00:00-24:00", "2027-01-06 12:00", "2027-01-07 00:00"},
		{"22:00-00:00", "2027-01-05 00:00", "2027-01-05 22:00"},
		{"Sat 02:00-06:00 Europe/Berlin", "2027-01-02 01:00", ""},
		{"Sun 02:00-03:00 Europe/Berlin", "2027-03-27 12:00", "2027-04-04 00:00"},
	} {
		w, err := ParseWindow(c.window)
		require.NoError(t, err)
		const layout = "2006-01-02 15:04"
		at, err := time.Parse(layout, c.at)
		require.NoError(t, err)
		if assert.Equal(t, c.opens == "", w.Contains(at), c) && c.opens != "" {
			assert.Equal(t, c.opens, w.Opens(at).UTC().Format(layout), c)
		}
	}
}

func TestAMalformedWindowIsRefusedWithItsCause(t *testing.T) {
	for text, cause := range map[string]string{
		"Sat":                      "needs two times",
		"Sat 2-6":                  "needs two times",
		"Caturday 02:00-06:00":     `"Caturday" is no day`,
		"Sat Sun 02:00-06:00":      `"Sat Sun" is no day`,
		"Sat 02:00-25:00":          "25:00 is no time",
		"Sat 02:00-02:00":          "no length",
		"24:00-01:00":              "no length",
		"02:00-06:00 Mars/Tharsis": "not a time zone",
		"02:00-06:00 Local":        "not a time zone",
	} {
		_, err := ParseWindow(text)
		assert.ErrorContains(t, err, cause, text)
	}
}
