package store

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"
)

// A change that decodes can be applied, and the snapshot of the result loads as the same state.
func FuzzDecodeChange(f *testing.F) {
	for _, seed := range []string{
		`{"format":1,"version":2,"hosts":{"put":[{"name":"h","labels":{"a":""},"addresses":["::1"]}],"delete":["g"]}}`,
		`{"format":1,"services":{"put":[{"type":"a","placement":{"count":100001,"label":"a=b"},"update":{"deadline":"90s"},` +
			`"spec":{"command":["a"],"limits":{"memory":"2G","cpu":"50%"},"files":[{"path":"a","mode":"0640"}]}}]}}`,
		`{"format":1,"daemons":{"put":[{"id":7,"name":"a.h.0","phase":"assigned"}]},"events":{"put":[{"time":"2024-01-02T03:04:05Z"}]}}`,
	} {
		_, err := decodeChange([]byte(seed))
		require.NoError(f, err, seed)
		f.Add([]byte(seed))
	}
	f.Add([]byte(`{"format":99}`))
	f.Add([]byte(`{"format":1} {}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		c, err := decodeChange(data)
		if err != nil {
			return
		}
		require.LessOrEqual(t, c.Format, Format)
		want, err := json.Marshal(State{}.with(c).snapshot())
		require.NoError(t, err)
		c, err = decodeChange(want)
		require.NoError(t, err)
		got, err := json.Marshal(State{}.with(c).snapshot())
		require.NoError(t, err)
		require.JSONEq(t, string(want), string(got))
	})
}
