package quantity

import (
	"math/big"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzCPU(f *testing.F) {
	for _, seed := range []string{"2", "0.5", ".001", "500m", "0m", "1.005", "100000", "100000.001", "999999999m", "1e3", "-1"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var cpu, again CPU
		if cpu.UnmarshalText([]byte(text)) != nil {
			return
		}
		require.True(t, cpu >= 0 && cpu <= maxCPU, cpu)
		require.NoError(t, again.UnmarshalText([]byte(cpu.String())))
		require.Equal(t, cpu, again)
		exact, _ := new(big.Rat).SetString(strings.Replace(text, "m", "e-3", 1))
		require.Zero(t, exact.Cmp(big.NewRat(int64(cpu), int64(OneCPU))), "nothing is rounded")
	})
}

func FuzzBytes(f *testing.F) {
	for _, seed := range []int64{1 << 20, 1<<20 + 1, 3 << 29, 1<<30 - 1, 1 << 50, 1<<53 + 1, 1 << 60} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, size int64) {
		if size < 1<<20 || size > 1<<60 {
			return
		}
		text, err := Bytes(size).MarshalText()
		require.NoError(t, err)
		var read Bytes
		require.NoError(t, read.UnmarshalText(text))
		// A float holds every size up to 8 PiB, and a host may have one.
		require.Equal(t, Bytes(float64(size)), read)
		require.NoError(t, read.UnmarshalText([]byte(Bytes(size).Rounded())))
		require.InEpsilon(t, size, int64(read), 0.05)
	})
}
