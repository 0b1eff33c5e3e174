package server

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAFirstStartThatEndsBetweenTheKeyAndTheIdentityIsMadeAgain(t *testing.T) {
	t.Parallel()
	n := newNode(t, "s1", "")
	dir, err := openDataDir(n.cfg.DataDir)
	require.NoError(t, err)
	// No file can take the place of a folder.
	require.NoError(t, os.Mkdir(dir.path(identityFile), 0o700))
	require.Error(t, dir.create(&identity{}))
	require.FileExists(t, dir.path(sealingKeyFile))
	require.NoError(t, os.Remove(dir.path(identityFile)))
	require.NoError(t, dir.Close())

	n.start().local("ssh", "pubkey").OK(t)
	assert.NoFileExists(t, filepath.Join(n.cfg.DataDir, firstStartFile))
}
