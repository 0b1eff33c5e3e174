package servercmd

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func configFile(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "orchd.yaml")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func TestAFlagBeatsAVariableWhichBeatsTheFile(t *testing.T) {
	settings := pflag.NewFlagSet("", pflag.ContinueOnError)
	a, b, c, d := settings.String("a", "", ""), settings.String("b-b", "", ""), settings.String("c", "", ""), settings.String("d", "default", "")
	require.NoError(t, settings.Parse([]string{"--a", "flag"}))
	t.Setenv("ORCHD_A", "variable")
	t.Setenv("ORCHD_B_B", "variable")
	require.NoError(t, fillSettings(settings, configFile(t, "\ufeff---\r\na: file\r\nb_b: file\r\nc: 1.10\r\nd:\r\n---\r\n")))
	assert.Equal(t, []string{"flag", "variable", "1.10", "default"}, []string{*a, *b, *c, *d})
}

func TestEveryMistakeInTheConfigFileIsNamed(t *testing.T) {
	var stderr bytes.Buffer
	path := configFile(t, "datadir: /x\nname: a\nname: b\nlisten: [1]\n")
	assert.Equal(t, 2, Main(t.Context(), []string{"serve", "--config", path}, nil, &stderr))
	assert.Contains(t, stderr.String(), path+`:1: unknown key "datadir" (did you mean data_dir?)`)
	assert.Contains(t, stderr.String(), path+`:3: key "name" is given twice, first on line 2`)
	assert.Contains(t, stderr.String(), path+":4: listen: expected a single value")
}
