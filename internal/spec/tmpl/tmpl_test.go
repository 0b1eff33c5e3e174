package tmpl

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func render(text string) (string, error) {
	self := Member{
		Name: "db.h1.0", Service: "db", Ports: map[string]int{"sql": 5432, "a-b": 1},
		Host: Host{Name: "h1", Addr: "::1", Rack: "r1", Labels: map[string]string{"disk": "ssd"}},
	}
	return Render(text, Data{Member: self, Peers: []Member{self}}, Lookups{
		Members: func(service string) []Member { return []Member{{Name: service + ".0"}, {Name: service + ".1"}} },
		Secret: func(name string) (string, error) {
			return map[string]string{"text": "a\"&<b>\n", "binary": "\xff"}[name], nil
		},
	})
}

func TestRender(t *testing.T) {
	for text, want := range map[string]string{ //nolint:gosec // templates, not credentials
		"$HOME %s `id` }}":                             "$HOME %s `id` }}",
		"{{.Name}} {{.Daemon.Host.Labels.disk}}":       "db.h1.0 ssd",
		"{{hostport .Host.Addr .Ports.sql}}":           "[::1]:5432",
		`{{index .Ports "a-b"}}`:                       "1",
		"{{(index .Peers 0).Host.Rack}}":               "r1",
		`{{range members "web"}}{{.Name}} {{end}}`:     "web.0 web.1 ",
		`{{secret "text" | quote}}`:                    `"a\"&<b>\n"`,
		`{{"{{"}}x}}`:                                  "{{x}}",
		`{{define "a"}}{{.}}{{end}}{{template "a" 7}}`: "7",
		`{{define "unused"}}x{{end}}`:                  "",
		"{{range 3}}{{if .}},{{else}}[{{end}}{{end}}]": "[,,]",
	} {
		got, err := render(text)
		require.NoError(t, err, text)
		assert.Equal(t, want, got, text)
	}
}

func TestRenderNamesTheMistake(t *testing.T) {
	for text, want := range map[string]string{ //nolint:gosec // templates, not credentials
		"{{.Ports.http}}":                           `no entry for key "http"`,
		`{{index .Host.Labels "zone"}}`:             `no entry for key "zone"`,
		"{{index .Peers 1}}":                        "1 is out of range: the list has 1",
		"{{.Host.Adr}}":                             "there is no Adr (did you mean Addr?)",
		"a\nb\n{{.Seed}}":                           "line 3 of the template",
		`{{secrt "a"}}`:                             "did you mean secret?",
		"{{.Ports.a-b}}":                            `index .Ports "a-b"`,
		`{{quote (secret "binary")}}`:               "not UTF-8",
		"{{range 200000}}0123456789{{end}}":         "over 1 MiB",
		"{{range 9000}}{{range 900}}{{end}}{{end}}": "loops too often",
	} {
		_, err := render(text)
		assert.ErrorContains(t, err, want, text)
	}
}

func TestCheckAcceptsWhatOnlyAFleetCanJudge(t *testing.T) {
	for _, text := range []string{
		`{"zone": "{{.Host.Labels.zone}}"}`,
		`url = "{{range members "web"}}{{.Host.Addr}}:{{.Ports.admin}}{{end}}"`,
		`5" disk {{index .Host.Labels "example.com/disk-type"}}`,
		"{{index .Host.Labels `a-b`}}",
		`{{index .Host.Labels (print "ip-" .Service)}}`,
		"{{index .Ports .Host.Labels.role}}",
		"{{slice .Host.Name 0 12}}",
		"{{(index .Peers 4).Name}}",
		`{{$first := index (members "db") 0}}{{$first.Ports.sql}}`,
	} {
		assert.NoError(t, new(Uses).Check(text, map[string]int{"http": 80}, false), text)
	}
}

func TestCheckLooksDownBothSidesOfCommonConditions(t *testing.T) {
	for _, text := range []string{
		"{{.Ports.htp}}",
		`{{index .Ports "htp"}}`,
		"{{if .Bootstrap}}{{.Ports.htp}}{{end}}",
		"{{if not .Bootstrap}}{{.Ports.htp}}{{end}}",
		"{{range .Peers}}{{if ne .Name $.Name}}{{.Ports.htp}}{{end}}{{end}}",
		"{{range .Peers}}{{if ne .Host.Rack $.Host.Rack}}{{.Ports.htp}}{{end}}{{end}}",
	} {
		assert.ErrorContains(t, new(Uses).Check(text, map[string]int{"http": 80}, false), `"htp" (did you mean http?)`, text)
	}
}

func TestASecretIsRefusedEvenInABranchThatNeverRuns(t *testing.T) {
	assert.ErrorIs(t, new(Uses).Check(`{{if false}}{{secret "a"}}{{end}}`, nil, false), ErrSecretExposed)
}

func TestUsesComeFromEveryBranchAndFromNoComment(t *testing.T) {
	var uses Uses
	require.NoError(t, uses.Check(`secret "prose" {{- /* secret "comment" */}}
		{{if false}}{{secret "a"}}{{"b" | secret}}{{quote (secret `+"`c`"+`)}}{{range members "web"}}{{end}}{{end}}
		{{$name := "d"}}{{secret $name}}{{secret (print "key-" .Ordinal)}}`, nil, true))
	assert.Equal(t, Uses{Secrets: []string{"a", "b", "c", "d"}, Services: []string{"web"}}, uses)
}
