package spec

import (
	"encoding"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/quantity"
)

type written[T any] struct {
	value T
	text  string
}

func testUnit[T encoding.TextMarshaler, P interface {
	*T
	encoding.TextUnmarshaler
}](t *testing.T, good map[string]written[T], bad ...string) {
	t.Helper()
	for typed, want := range good {
		for _, text := range []string{typed, want.text} {
			var got T
			require.NoError(t, P(&got).UnmarshalText([]byte(text)))
			assert.Equal(t, want.value, got, text)
		}
		text, err := want.value.MarshalText()
		require.NoError(t, err)
		assert.Equal(t, want.text, string(text))
	}
	for _, text := range bad {
		assert.ErrorContains(t, P(new(T)).UnmarshalText([]byte(text)), strconv.Quote(text))
	}
}

func TestDurations(t *testing.T) {
	const s = Duration(time.Second)
	testUnit(t, map[string]written[Duration]{
		"0": {0, "0s"}, "90": {90 * s, "1m30s"}, "0.5": {s / 2, "500ms"}, "600s": {600 * s, "10m"},
		"60m": {3600 * s, "1h"}, "3605s": {3605 * s, "1h5s"}, "10.5h": {37800 * s, "10h30m"},
	}, "", "-1s", "-1", "1d", "soon", "1.2.3", "9000h")
}

func TestModesAreAlwaysOctal(t *testing.T) {
	testUnit(t, map[string]written[Mode]{"644": {0o644, "0644"}, "0640": {0o640, "0640"}, "0o755": {0o755, "0755"}},
		"", "0", "0244", "0648", "4755", "rw-r--r--")
}

func TestSizes(t *testing.T) {
	testUnit(t, map[string]written[quantity.Bytes]{
		"2G": {2 << 30, "2G"}, "512 MiB": {512 << 20, "512M"}, "1.5gb": {1536 << 20, "1536M"}, "1Ti": {1 << 40, "1T"},
		"1048577": {1<<20 + 1, "1048577"},
	}, "", "512", "-1G", "1,5G", "2X", "9999999T")
}

func TestCPUNeedsItsPercentSign(t *testing.T) {
	testUnit(t, map[string]written[Percent]{"200%": {200, "200%"}, "50 %": {50, "50%"}}, "", "2", "0%", "-5%", "0.5%", "500m")
}

func TestCPUs(t *testing.T) {
	testUnit(t, map[string]written[quantity.CPU]{
		"2": {2000, "2"}, "0.5": {500, "500m"}, ".25": {250, "250m"}, "1500m": {1500, "1.5"}, "1.001": {1001, "1.001"}, "0": {0, "0"},
	}, "", "-1", "50%", "1,5", "0.0001", "500M", "1e3", "1.5m")
}
