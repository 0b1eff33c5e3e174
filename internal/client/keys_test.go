package client

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v4"
)

const someCA = "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n"

func TestSavingACAKeepsTheRestOfTheFile(t *testing.T) {
	file, link := filepath.Join(t.TempDir(), "file"), filepath.Join(t.TempDir(), "link")
	require.NoError(t, os.WriteFile(file, []byte("# the lab\nservers: [a]\ntoken: t\nca: old\n"), 0o400))
	require.NoError(t, os.Symlink(file, link))
	require.NoError(t, SaveCA(link, someCA))

	text, err := os.ReadFile(file)
	require.NoError(t, err)
	assert.Contains(t, string(text), "# the lab\nservers: [a]\ntoken: t\nca: |\n")
	info, err := os.Stat(file)
	require.NoError(t, err)
	assert.EqualValues(t, 0o400, info.Mode())
}

// A file that is rewritten differs only in its CA.
func FuzzReplaceCA(f *testing.F) {
	f.Add("servers: [a]\ntoken: t\nca: |\n  old\n")
	f.Add(`{"servers": ["a"], "token": "t", "ca": "old"}`)
	f.Add("ca: &x old\ntoken: *x\n")
	f.Add("")
	f.Fuzz(func(t *testing.T, text string) {
		edited, err := replaceCA([]byte(text), someCA)
		if err != nil {
			return
		}
		var before, after Config
		require.NoError(t, yaml.Unmarshal([]byte(text), &before))
		require.NoError(t, yaml.Unmarshal(edited, &after))
		before.CA = someCA
		require.Equal(t, before, after)
	})
}
