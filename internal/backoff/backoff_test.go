package backoff

import (
	"io"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var start = time.Unix(1_700_000_000, 0)

func TestTheDelayDoublesUpToTheLimitWithAJitterOfUpToAFifth(t *testing.T) {
	for _, row := range []struct {
		failures    int
		limit, want time.Duration
	}{
		{0, Longest, time.Second},
		{1, Longest, time.Second},
		{2, Longest, 2 * time.Second},
		{6, Longest, 32 * time.Second},
		{7, Longest, Longest},
		{1 << 30, Longest, Longest},
		{4, 5 * time.Second, 5 * time.Second},
	} {
		shortest, longest := row.limit, time.Duration(0)
		for i := range 500 {
			failedAt := start.Add(time.Duration(i))
			next := After(failedAt, row.failures, row.limit)
			require.Equal(t, next, After(failedAt, row.failures, row.limit), "the jitter follows from the time alone")
			shortest = min(shortest, next.Sub(failedAt))
			longest = max(longest, next.Sub(failedAt))
		}
		least := row.want
		if row.want == row.limit {
			least = row.limit * 4 / 5
		}
		assert.GreaterOrEqual(t, shortest, least, row)
		assert.LessOrEqual(t, longest, min(row.want*6/5, row.limit), row)
		assert.Greater(t, longest-shortest, row.want/6, "failures that come together are spread out: %v", row)
	}
}

func TestFailuresAddUpUntilASuccess(t *testing.T) {
	var b Backoff
	assert.True(t, b.Due(start))

	b.Record(io.ErrUnexpectedEOF, start, Longest)
	b.Record(io.EOF, start, Longest)
	assert.Equal(t, Backoff{Err: io.EOF, Failures: 2, At: After(start, 2, Longest)}, b)
	assert.False(t, b.Due(b.At.Add(-1)))
	assert.True(t, b.Due(b.At))

	b.Record(nil, start, Longest)
	assert.Zero(t, b)
}
