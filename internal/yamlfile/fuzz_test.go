package yamlfile

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
)

// sameValue compares what was read as YAML with what encoding/json makes of the same text.
func sameValue(t *testing.T, want any, got Node) {
	switch want := want.(type) {
	case map[string]any:
		require.True(t, got.IsMap())
		require.Equal(t, len(want), got.Len())
		got.Each(func(key, value Node) {
			require.Contains(t, want, key.Literal())
			sameValue(t, want[key.Literal()], value)
		})
	case []any:
		require.Len(t, got.Items(), len(want))
		for i, item := range got.Items() {
			sameValue(t, want[i], item)
		}
	case string:
		require.Equal(t, want, got.String())
	case json.Number:
		require.Equal(t, want.String(), got.String())
	case bool:
		require.Equal(t, want, got.Bool())
	default:
		require.True(t, got.IsNull())
	}
}

func FuzzJSONIsReadAsJSON(f *testing.F) {
	for _, seed := range []string{
		`{"a": [1, -2.50e3, true, null, {}], "<<": "\/\ud83d\ude00\ud800"}`, "\t[\r\n\"\u2028\u0085\x7f\ufeff\"]", `{"":"null","a":"\\"}`,
		"{\"a\"\n:\n1}", "{\"a\"\r:1}", `{"` + strings.Repeat("é", 300) + `":1}`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if !json.Valid([]byte(text)) || !utf8.ValidString(text) {
			return
		}
		require.Equal(t, strings.Count(text, "\n"), strings.Count(jsonAsYAML(text), "\n"))
		decoder := json.NewDecoder(strings.NewReader(text))
		decoder.UseNumber()
		var want any
		require.NoError(t, decoder.Decode(&want))
		file, documents := Parse("f", []byte(text))
		for _, document := range documents {
			visitAll(document)
		}
		if err := file.Err(); err != nil {
			require.Regexp(t, "given twice|the limit of", err.Error())
		} else if want != nil {
			require.Len(t, documents, 1)
			sameValue(t, want, documents[0])
		}
	})
}

func visitAll(n Node) {
	if n.IsMap() {
		n.Each(func(_, value Node) { visitAll(value) })
	} else if !n.IsScalar() {
		for _, item := range n.Items() {
			visitAll(item)
		}
	}
}
