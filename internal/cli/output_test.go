package cli

import (
	"bytes"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/client"
)

func TestTextFromAHostCannotActOnTheTerminal(t *testing.T) {
	var out bytes.Buffer
	a := &app{Env: Env{Stdout: &out, Stderr: &out}}
	const hostile = "a\x1b[2J\r\tb\u009b\u202e"
	require.NoError(t, a.print(nil, func(t *table) { t.row(hostile) }))
	a.notef("%s", hostile)
	assert.Equal(t, strings.Repeat("a?[2J  b??\n", 2), out.String())
}

func TestYAMLKeepsStringsStrings(t *testing.T) {
	var out bytes.Buffer
	a := &app{Env: Env{Stdout: &out}, format: formatYAML}
	err := a.print(apiv1.HostEdit{Port: new(22), Labels: []string{"1.10", "no", "", "a: b", "é\u0085\x7f", "plain"}}, nil)
	require.NoError(t, err)
	assert.Equal(t, "port: 22\nlabels:\n- \"1.10\"\n- \"no\"\n- \"\"\n- 'a: b'\n- \"é\\N\\x7F\"\n- plain\n", out.String())
}

func TestOnlyAYesFromAPersonConfirms(t *testing.T) {
	for _, try := range []struct {
		terminal bool
		typed    string
		want     bool
	}{{true, "y\n", true}, {true, "YES\r\n", true}, {true, "\n", false}, {true, "", false}, {false, "y\n", false}} {
		a := &app{Env: Env{Stdin: strings.NewReader(try.typed), Stderr: new(bytes.Buffer), Terminal: try.terminal}}
		change, err := a.confirmed(t.Context(), client.ChangeOptions{}, func(o client.ChangeOptions) (apiv1.Change, error) {
			if !o.Yes {
				return apiv1.Change{}, &client.Error{Status: http.StatusPreconditionRequired, Message: "fewer daemons"}
			}
			return apiv1.Change{Changed: true}, nil
		})
		assert.Equal(t, try.want, change.Changed, try)
		if !try.want {
			assert.Equal(t, exitUsage, exitCode(err))
		}
	}
}
