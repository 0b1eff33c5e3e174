package helper

import (
	"os"
	"path"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/hostapi/wire"
)

func TestAKeepersLinesHaveTheTimeAtWhichTheLogGrew(t *testing.T) {
	p := &processes{layout: layout{dir: t.TempDir()}}
	file := p.runFile("a", runLog)
	require.NoError(t, os.MkdirAll(path.Dir(file), 0o700))
	write := func(text string, second int64) {
		log, err := os.OpenFile(file, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
		require.NoError(t, err)
		_, err = log.WriteString(text)
		require.NoError(t, err)
		require.NoError(t, log.Close())
		require.NoError(t, os.Chtimes(file, time.Time{}, time.Unix(second, 0)))
		p.lookAtLog("a")
	}
	read := func(query wire.LogQuery) *wire.Log {
		query.Daemon, query.Last = "a", 10
		log, err := p.readLog(t.Context(), query)
		require.NoError(t, err)
		return log
	}
	write("before the helper\n", 1)
	write("two\nthr", 2)
	require.NoError(t, os.Rename(file, p.runFile("a", runOlderLog)))
	write("ee\n", 3)

	all := read(wire.LogQuery{})
	assert.Equal(t, "before the helper\ntwo\nthree\n", string(all.Text))
	assert.Equal(t, []int64{0, 2e6, 3e6}, all.Times)
	assert.Equal(t, "two\nthree\n", string(read(wire.LogQuery{Since: time.Unix(2, 0)}).Text))
	assert.Len(t, read(wire.LogQuery{Since: time.Unix(1, 0)}).Times, 3, "a line of unknown age may be that new")

	write("four\n", 4)
	assert.Equal(t, []int64{4e6}, read(wire.LogQuery{Cursor: all.Cursor}).Times)
}

func TestAJournalsMessagesComeWholeWhateverIsInThem(t *testing.T) {
	entries, err := parseJournal([]byte(`{"__CURSOR":"s=1","__REALTIME_TIMESTAMP":"1","MESSAGE":"plain"}
{"__CURSOR":"s=2","__REALTIME_TIMESTAMP":"2","MESSAGE":[27,255]}
{"__CURSOR":"s=3","__REALTIME_TIMESTAMP":"3","MESSAGE":null}
{"__CURSOR":"s=4","__REALTIME_TIMESTAMP":"4","MESSAGE":"a\nb"}
`))
	require.NoError(t, err)
	assert.Equal(t, &wire.Log{Text: []byte("plain\n\x1b\xff\n\na\nb\n"), Times: []int64{1, 2, 3, 4, 4}, Cursor: "s=4"}, logOf(entries))
}
