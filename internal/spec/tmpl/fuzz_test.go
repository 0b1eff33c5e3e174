package tmpl

import (
	"strings"
	"testing"
	"text/template"

	"github.com/stretchr/testify/require"
)

// A template that passes the limits gives what it would give without them.
func FuzzRender(f *testing.F) {
	for _, seed := range []string{
		`{{range $i, $p := .Peers}}{{if $i}},{{else if .Name}}[{{end}}{{hostport .Host.Addr .Ports.a | quote}}{{end}}`,
		`{{define "a"}}{{with .}}{{printf "%-*s|%[1]d" 4 "x"}}{{end}}{{end}}{{template "a" 1}}{{block "b" .Host}}{{.}}{{end}}`,
		`{{range 9}}{{if eq . 2}}{{continue}}{{end}}{{print . nil 1.5 | js | html | urlquery}}{{break}}{{end}} {{- /* c */}}`,
		`{{$x := "ab"}}{{range 99}}{{$x = println $x $x}}{{end}}`, `{{index .Ports "a"}}{{len (members "b")}}{{slice .Name 1}}`,
	} {
		f.Add(seed)
	}
	peers := madeUp(map[string]string{"a": "b"}, map[string]int{"a": 1})
	data, members := Data{Member: peers[0], Peers: peers}, func(string) []Member { return peers }
	f.Fuzz(func(t *testing.T, text string) {
		uses := Uses{Budget: &Budget{Limit: 100_000}}
		if uses.Check(text, data.Ports, false) == nil {
			require.Empty(t, uses.Secrets)
		}
		got, err := Render(text, data, Lookups{Members: members, Budget: &Budget{Limit: 100_000}})
		if err != nil {
			require.Empty(t, got)
			return
		}
		require.LessOrEqual(t, len(got), max(MaxOutput, len(text)))
		plain, err := template.New("").Funcs(template.FuncMap{"members": members, "index": index, "hostport": hostport, "quote": quote}).Parse(text)
		require.NoError(t, err)
		var want strings.Builder
		require.NoError(t, plain.Execute(&want, data))
		if !strings.Contains(text, "p") || !strings.Contains(got, "0x") { // %p prints addresses
			require.Equal(t, want.String(), got)
		}
	})
}
