package tmpl

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestATemplateCannotHoldAServerUp(t *testing.T) {
	const big = `{{$x := printf "%900000d" 1}}`
	for text, want := range map[string]error{
		`{{$x := "ab"}}{{range 22}}{{$x = print $x $x}}{{end}}`:         errBigString,
		`{{$x := "ab"}}{{range 22}}{{$x = printf "%s%s" $x $x}}{{end}}`: errBigString,
		`{{$x := "\\"}}{{range 22}}{{$x = quote $x}}{{end}}`:            errBigString,
		`{{$x := "\\"}}{{range 22}}{{$x = js $x}}{{end}}`:               errBigString,
		big + `{{$x = html $x $x}}`:                                     errBigString,
		big + `{{$x = println $x $x}}`:                                  errBigString,
		big + `{{$x = urlquery $x $x}}`:                                 errBigString,
		big + `{{printf "` + strings.Repeat("%[1]s", 20) + `" $x}}`:     errBigString,
		`{{printf "%999999v" .Peers}}`:                                  errBigString,
		`{{printf "%*v" -999999 .Peers}}`:                               errBigString,

		big + `{{range 500}}{{$y := print $x}}{{end}}`:                                         errEndless,
		big + `{{range 100000}}{{if eq $x $x}}{{end}}{{end}}`:                                  errEndless,
		`{{range 5000}}` + strings.Repeat(`{{if 0}}{{end}}`, 1000) + `{{end}}`:                 errEndless,
		`{{range 1000}}{{printf "` + strings.Repeat("%.0[1]s", 2000) + `" ""}}{{end}}`:         errEndless,
		`{{range 100000}}{{$y := printf "%[1]T" $ $ $ $ $ $}}{{end}}`:                          errEndless,
		strings.Repeat("{{$x := 1}}", maxVariables) + `{{range 100000}}{{if $}}{{end}}{{end}}`: errEndless,

		`{{define "a"}}{{if 1}}{{template "a"}}{{end}}{{end}}{{template "a"}}`:     errTooDeep,
		strings.Repeat("{{if 1}}", maxDepth) + strings.Repeat("{{end}}", maxDepth): errTooDeep,
		strings.Repeat("{{$x := 1}}", maxVariables+1):                              errVariables,
	} {
		_, err := render(text)
		assert.Equal(t, want, err, "%.90s", text)
	}
}

func TestATemplateMayListALargeFleet(t *testing.T) {
	peers := make([]Member, 10_000)
	for i := range peers {
		peers[i] = Member{Name: "db.host.1", Ordinal: i, Host: Host{Addr: "::1"}, Ports: map[string]int{"sql": 5432}}
	}
	got, err := Render(`{{define "one"}}{{printf "%-12s %05d" .Name .Ordinal}} {{hostport .Host.Addr .Ports.sql | quote}}{{end}}`+
		`{{range $i, $p := .Peers}}{{if $i}},{{end}}{{template "one" $p}}{{end}}`, Data{Peers: peers}, Lookups{})
	require.NoError(t, err)
	assert.True(t, strings.HasSuffix(got, `,db.host.1    09999 "[::1]:5432"`))
}

func TestOutputEndsAtExactlyItsLimit(t *testing.T) {
	const full = `{{range 1024}}{{printf "%1024d" 1}}{{end}}`
	got, err := render(full)
	require.NoError(t, err)
	assert.Len(t, got, MaxOutput)
	_, err = render(full + "x")
	assert.Equal(t, errTooLong, err)
}

func TestATemplateCannotCallItsMeter(t *testing.T) {
	_, err := render("{{meter -1000 0}}")
	assert.ErrorContains(t, err, `function "meter" not defined`)
}
