package spec

import (
	"encoding"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/quantity"
)

func FuzzPlacementText(f *testing.F) {
	for _, seed := range []string{"3 label:mds", "h2,h1;h1", "h[!1]*", "2,regex:h[1-3]{1,2}", "count_per_host:2 label:a=", "+0", "100001", "1.5"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		p, err := ParsePlacement(text)
		if err != nil {
			return
		}
		if p.Count != nil {
			require.NoError(t, ValidateCount(*p.Count))
		}
		require.LessOrEqual(t, p.CountPerHost, MaxCount)
		again, err := ParsePlacement(p.String())
		require.NoError(t, err)
		require.Equal(t, p, again)
	})
}

// roundTrip reports what the text means, if anything, having checked that it is stored and loaded unchanged.
func roundTrip[T encoding.TextMarshaler, P interface {
	*T
	encoding.TextUnmarshaler
}](t *testing.T, text string) (value T, ok bool) {
	if P(&value).UnmarshalText([]byte(text)) != nil {
		return value, false
	}
	written, err := value.MarshalText()
	require.NoError(t, err)
	var again T
	require.NoError(t, P(&again).UnmarshalText(written))
	require.Equal(t, value, again)
	return value, true
}

func FuzzPortion(f *testing.F) {
	for _, seed := range []string{"2", "+25 %", "100%", "101%", "0"} {
		f.Add(seed, uint16(7))
	}
	f.Fuzz(func(t *testing.T, text string, daemons uint16) {
		var p, again Portion
		if p.UnmarshalText([]byte(text)) != nil {
			return
		}
		stored, err := p.MarshalJSON()
		require.NoError(t, err)
		require.NoError(t, again.UnmarshalJSON(stored))
		require.Equal(t, p, again)
		part := p.Of(int(daemons))
		require.True(t, part >= 1 && part <= max(p.Count, int(daemons), 1), part)
	})
}

func FuzzUnits(f *testing.F) {
	for _, seed := range []string{"90", "1h0m0.5s", "10m0s", "8760h", "1ns", "-1s", "1.5GiB", "512 m", "1048576T", "9007199254740993", "0o640", "200 %"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if d, ok := roundTrip[Duration](t, text); ok {
			require.True(t, d >= 0 && d <= Duration(maxDuration), d)
		}
		if b, ok := roundTrip[quantity.Bytes](t, text); ok {
			require.True(t, b >= 1<<20 && b <= 1<<60, b)
		}
		if m, ok := roundTrip[Mode](t, text); ok {
			require.True(t, m >= 0o400 && m <= 0o777, m)
		}
		if p, ok := roundTrip[Percent](t, text); ok {
			require.Positive(t, int(p))
		}
	})
}
