package store

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"io/fs"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/pki"
)

// filesWith lists the files below the folder that have any of the values, as JSON has them.
func filesWith(t *testing.T, dir string, values []pki.Sealed) (paths []string) {
	folder := os.DirFS(dir)
	require.NoError(t, fs.WalkDir(folder, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(folder, path)
		for _, value := range values {
			if bytes.Contains(content, []byte(base64.StdEncoding.EncodeToString(value[:24]))) {
				paths = append(paths, path)
				break
			}
		}
		return err
	}))
	return paths
}

func TestAScrubLeavesNoOldCiphertextAndLosesNoWrite(t *testing.T) {
	dir, old, next := t.TempDir(), newKeys(t, 0), newKeys(t, 1)
	s := openLeader(t, dir)
	var sealed []pki.Sealed
	for i := range 10 {
		require.NoError(t, s.Update(t.Context(), func(state *State) error {
			state.Cluster.Format = Format
			state.SetSecret(time.Now(), old.Sealing, fmt.Sprint("s", i), make([]byte, 8<<10))
			return nil
		}))
		secret, _ := s.State().Secrets.Get(fmt.Sprint("s", i))
		sealed = append(sealed, secret.Values...)
	}
	require.NoError(t, s.raft.Snapshot().Error())
	require.NoError(t, s.Update(t.Context(), func(state *State) error { return state.Rotate(time.Now(), old.Sealing, next) }))
	addHost(t, s, "h1")
	// A server that returns announces itself, which leaves a change of configuration as the last entry.
	require.NoError(t, s.PutMember(Member{Name: "s1", Address: "127.0.0.1:1"}))
	require.Len(t, filesWith(t, dir, sealed), 2, "the log and a snapshot")

	require.NoError(t, s.Scrub())
	assert.Empty(t, filesWith(t, dir, sealed))
	require.NoError(t, s.Scrub(), "it can be repeated")

	addHost(t, s, "h2")
	before := s.State().snapshot()
	require.NoError(t, s.Close())
	found, err := Inspect(dir)
	require.NoError(t, err)
	assert.Equal(t, before, found.snapshot())
	assert.Equal(t, before, openLeader(t, dir).State().snapshot())
}
