package cli

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/yamlfile"
)

func TestAFileOfVariablesAsPeopleSaveIt(t *testing.T) {
	want := yamlfile.Variables{"tag": "1.10", "url": "http://a/#b=c"}
	for _, text := range []string{
		"tag: 1.10\nurl: http://a/#b=c",
		"# a=b\n---\n{tag: '1.10', url: 'http://a/#b=c'}",
		`{"tag": "1.10", "url": "http://a/#b=c"}`,
		"\ufeff# staging\r\n\r\ntag=1.10\r\nurl=http://a/#b=c\r\n",
		"export tag = \"1.10\" # pinned\nurl='http://a/#b=c'",
	} {
		got, err := parseVariables("f", []byte(text))
		require.NoError(t, err, text)
		assert.Equal(t, want, got, text)
	}
	for text, why := range map[string]string{
		"a=1\nb: 2": "f:2: the line is not NAME=VALUE", "a=1\na=2": "given twice", "a=1 # one": "put it in quotes",
		`a="1`: "open quote", `a="1\n"`: "escape", "a: [1]": "expected a single value", "- a": "expected keys with values",
	} {
		_, err := parseVariables("f", []byte(text))
		assert.ErrorContains(t, err, why, text)
	}
}
