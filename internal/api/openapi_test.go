package api

import (
	"flag"
	"os"
	"testing"

	"github.com/stretchr/testify/require"
)

var update = flag.Bool("update", false, "rewrite the OpenAPI document")

func TestOpenAPIDocumentIsCurrent(t *testing.T) {
	const path = "../../docs/openapi.yaml"
	generated, err := New(Config{}).OpenAPI()
	require.NoError(t, err)
	if *update {
		require.NoError(t, os.WriteFile(path, generated, 0o600))
	}
	committed, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, string(generated), string(committed), "run make generate")
}
