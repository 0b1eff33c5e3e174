package server

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/pki"
)

func TestACrashAtAnyStepOfARotationLeavesAFolderThatLoads(t *testing.T) {
	t.Parallel()
	old := must(pki.NewCredentials(must(pki.NewKeys("c", 0, time.Now()))))
	next := must(pki.NewCredentials(must(pki.NewKeys("c", 1, time.Now()))))
	dir := must(openDataDir(t.TempDir()))
	defer dir.Close()
	id := &identity{Format: identityFormat, sealing: old.Sealing, CA: old.CA, Own: old.Own}
	require.NoError(t, dir.save(id))

	for _, edit := range []func(){
		func() { id.others = []pki.Credentials{next} },
		func() { id.use(next) },
		func() { id.others = nil },
	} {
		before := id.allCredentials()
		edit()
		for _, step := range dir.saveSteps(id) {
			require.NoError(t, step())
			crashed := must(openDataDir(copyFolder(t, dir.path(""))))
			loaded, err := crashed.load()
			require.NoError(t, err)
			assert.Contains(t, [][]pki.Credentials{before, id.allCredentials()}, loaded.allCredentials())

			require.NoError(t, crashed.save(loaded), "as the next start does")
			assert.Equal(t, loaded.sealing[:], must(os.ReadFile(crashed.path(sealingKeyFile))))
			assert.Len(t, must(filepath.Glob(crashed.path("*.key"))), len(loaded.allCredentials()))
			require.NoError(t, crashed.Close())
		}
		assert.Equal(t, id.allCredentials(), must(dir.load()).allCredentials())
	}
}
