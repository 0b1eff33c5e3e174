package yamlfile

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func numbered(format string, count int) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, format, i, i+1)
	}
	return text.String()
}

func TestAFileAtALimitIsReadAndOnePastItIsRefused(t *testing.T) {
	for want, c := range map[string]struct {
		limit int
		text  func(n int) string
	}{
		"deeper than the limit of 64": {maxDepth, func(n int) string { return strings.Repeat("[", n) + strings.Repeat("]", n) }},
		"nested deeper":               {maxDepth, func(n int) string { return strings.Repeat("- ", n) + "a" }},
		"limit of 750000 entries":     {maxEntries, func(n int) string { return "'" + strings.Repeat(",", n) + "'\n---\n[a]" }},
		"limit of 100000 keys":        {maxKeys, func(n int) string { return numbered("k%d: %d\n", n) }},
		"limit of 1024 bytes":         {maxKey, func(n int) string { return "? " + strings.Repeat("k", n) + "\n: v" }},
		"limit of 1 MiB":              {maxScalar, func(n int) string { return strings.Repeat("v", n) }},
		"limit of 16 MiB":             {16, func(n int) string { return "- &a " + strings.Repeat("v", 1<<20) + strings.Repeat("\n- *a", n) }},
	} {
		file, _ := Parse("f", []byte(c.text(c.limit)))
		assert.NoError(t, file.Err(), want)
		file, _ = Parse("f", []byte(c.text(c.limit+1)))
		assert.ErrorContains(t, file.Err(), want)
	}
}

func TestEveryKindOfEntryIsCountedBeforeParsing(t *testing.T) {
	for _, entry := range []string{"a,", "- a\n", "-\n", "a: b\n", "? a\n", "a: b,", "{", "[", "#\n"} {
		assert.NotZero(t, lineOverMaxEntries(strings.Repeat(entry, maxEntries+1)), entry)
	}
	assert.Zero(t, lineOverMaxEntries("{"+strings.Repeat("a: b,", maxEntries-1)), "an entry of a map counts once")
}

func TestAliasesCannotBlowAFileUp(t *testing.T) {
	_, err := entries("a0: &a0 []\n" + numbered("a%[2]d: &a%[2]d [*a%[1]d, *a%[1]d]\n", 100))
	assert.EqualError(t, err, "f:21: with their aliases expanded, the files are over the limit of 3000000 values")
}

func TestFilesShareOneAllowance(t *testing.T) {
	text := []byte("a0: &a0 []\n" + numbered("a%[2]d: &a%[2]d [*a%[1]d, *a%[1]d]\n", 19))
	var batch Batch
	read := 0
	require.NoError(t, batch.Read("f", text, func(Node) { read++ }).Err())
	assert.ErrorContains(t, batch.Read("g", text, func(Node) { read++ }).Err(), "limit of 3000000 values")
	assert.Equal(t, 1, read)
}

func TestMistakesAreFewAndShort(t *testing.T) {
	read := 0
	err := new(Batch).Read("f", []byte(strings.Repeat("--- "+strings.Repeat("é", 5000)+"\n", 300)), func(n Node) { read++; n.Bool() }).Err()
	require.ErrorContains(t, err, "is neither true nor false\nf: and more; reading stops after 100 mistakes")
	assert.Less(t, len(err.Error()), 64<<10)
	assert.Equal(t, maxProblems+1, read)
}
