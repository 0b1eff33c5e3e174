package servercmd

import (
	"bytes"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheLogIsSetLikeAnyOtherSetting(t *testing.T) {
	var stderr bytes.Buffer
	cmd := &cobra.Command{}
	cmd.SetErr(&stderr)
	load := addSettings(cmd)
	require.NoError(t, cmd.ParseFlags([]string{"--log-level", "warn", "--config", configFile(t, "log_format: json\n")}))
	cfg, err := load()
	require.NoError(t, err)
	cfg.Log.Info("hidden")
	cfg.Log.Warn("shown")
	assert.Regexp(t, `^\{"time":"[^"]+","level":"WARN","msg":"shown"\}\n$`, stderr.String())

	for flag, want := range map[string]string{"--log-level": "debug, info, warn or error", "--log-format": "text or json"} {
		assert.Equal(t, 2, Main(t.Context(), []string{"serve", "--config", configFile(t, ""), flag, "loud"}, nil, &stderr))
		assert.Contains(t, stderr.String(), want)
	}
}
