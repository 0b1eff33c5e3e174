package chaos

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func write(t *testing.T, h *History, value string, outcome error) {
	require.Equal(t, outcome, h.Write("count", value, func() error { return outcome }))
}

func read(t *testing.T, h *History, values ...string) {
	for _, value := range values {
		require.NoError(t, h.Read(func() (map[string]string, error) { return map[string]string{"count": value}, nil }))
	}
}

func TestAnAcknowledgedWriteHasToBeRead(t *testing.T) {
	for value, fine := range map[string]bool{"2": true, "1": false, "": false, "3": false} {
		h := NewHistory()
		write(t, h, "1", nil)
		write(t, h, "2", nil)
		read(t, h, value)
		if fine {
			assert.NoError(t, h.Check())
		} else {
			assert.ErrorContains(t, h.Check(), "history of count", "read %q", value)
		}
	}
}

func TestAWriteWithAnUnknownOutcomeLandsLateAndOnce(t *testing.T) {
	h := NewHistory()
	write(t, h, "1", errors.New("no server"))
	write(t, h, "2", nil)
	read(t, h, "2")
	require.NoError(t, h.Check())
	read(t, h, "1")
	require.NoError(t, h.Check())
	write(t, h, "3", nil)
	read(t, h, "1")
	assert.Error(t, h.Check())
	assert.Equal(t, Tally{Acknowledged: 2, Unknown: 1, Reads: 3}, h.Tally())
}

func TestReadsDuringAWriteMayNotGoBack(t *testing.T) {
	during := func(values ...string) error {
		h := NewHistory()
		require.NoError(t, h.Write("count", "1", func() error {
			read(t, h, values...)
			return nil
		}))
		return h.Check()
	}
	assert.NoError(t, during("", "1"))
	assert.Error(t, during("1", ""))
}
