package cli

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/yamlfile"
)

func FuzzVariablesFile(f *testing.F) {
	f.Add("# a comment\r\nexport A = 'x # y' # z\rB=\"\"\nC=a=b#c\n")
	f.Add("a: 1.10\nb: \"x\\ny\"\nc: ~\n")
	f.Add("\xff\xfeA\x00=\x001\x00")
	f.Fuzz(func(t *testing.T, text string) {
		variables, err := parseVariables("f", []byte(text))
		if err != nil || variables.Check() != nil {
			return
		}
		// Whatever single quotes can hold reads back from them.
		var lines string
		quotable := yamlfile.Variables{}
		for name, value := range variables {
			require.True(t, utf8.ValidString(value), "JSON would alter %q on its way to a server", value)
			if !strings.ContainsAny(value, "'\r\n") {
				lines += name + "='" + value + "'\n"
				quotable[name] = value
			}
		}
		again, err := parseVariables("f", []byte(lines))
		require.NoError(t, err)
		require.Equal(t, quotable, again)
	})
}
