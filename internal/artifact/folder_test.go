package artifact

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const content = "a program"

var contentHash = hashOf(content)

func hashOf(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

func newFolder(t *testing.T, contents ...string) *Folder {
	t.Helper()
	f, err := OpenFolder(filepath.Join(t.TempDir(), "artifacts"))
	require.NoError(t, err)
	for _, text := range contents {
		require.NoError(t, f.Put(hashOf(text), strings.NewReader(text)))
	}
	return f
}

// onDisk does not count as a use, as Has would.
func onDisk(t *testing.T, f *Folder) (names []string) {
	t.Helper()
	entries, err := os.ReadDir(f.dir)
	require.NoError(t, err)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

func damage(t *testing.T, f *Folder) {
	t.Helper()
	require.NoError(t, os.WriteFile(filepath.Join(f.dir, contentHash), []byte("a prograM"), 0o600))
}

func drain(opened io.ReadCloser, err error) (string, error) {
	if err != nil {
		return "", err
	}
	data, err := io.ReadAll(opened)
	return string(data), errors.Join(err, opened.Close())
}

func TestWhatWasPutSurvivesARestartAndAHalfUploadDoesNot(t *testing.T) {
	f := newFolder(t, content)
	require.NoError(t, os.WriteFile(filepath.Join(f.dir, partial+"1"), nil, 0o600))
	f, err := OpenFolder(f.dir)
	require.NoError(t, err)
	got, err := drain(f.Open(contentHash))
	require.NoError(t, err)
	assert.Equal(t, content, got)
	assert.Equal(t, []string{contentHash}, onDisk(t, f))
}

func TestAFailedPutLeavesNothing(t *testing.T) {
	f := newFolder(t)
	assert.ErrorIs(t, f.Put(contentHash, strings.NewReader("other")), ErrMismatch)
	assert.ErrorIs(t, f.Put(contentHash, io.MultiReader(strings.NewReader(content), iotest.ErrReader(io.ErrUnexpectedEOF))), io.ErrUnexpectedEOF)
	assert.Empty(t, onDisk(t, f))
}

func TestOnlyAHashNamesAFile(t *testing.T) {
	f := newFolder(t, content)
	assert.ErrorContains(t, f.Put("../x", strings.NewReader("")), "not a SHA-256")
	_, err := f.Open("../artifacts/" + contentHash)
	assert.ErrorContains(t, err, "not a SHA-256")
}

func TestPutStreams(t *testing.T) {
	f, large := newFolder(t), strings.Repeat("x", 32<<20)
	hash := hashOf(large)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	require.NoError(t, f.Put(hash, strings.NewReader(large)))
	runtime.ReadMemStats(&after)
	assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(4<<20))
}

func TestADamagedCopyIsDeletedButNotItsReplacement(t *testing.T) {
	f := newFolder(t, content)
	damage(t, f)
	slow, err := f.Open(contentHash)
	require.NoError(t, err)
	_, err = drain(f.Open(contentHash))
	require.ErrorIs(t, err, ErrMismatch)
	require.False(t, f.Has(contentHash))

	require.NoError(t, f.Put(contentHash, strings.NewReader(content)))
	_, err = drain(slow, nil)
	assert.ErrorIs(t, err, ErrMismatch)
	assert.True(t, f.Has(contentHash))
}

func TestCollectWaitsForAnHourWithoutUse(t *testing.T) {
	f, start := newFolder(t, "used", "unused", "opened", "used once", "put again"), time.Now().Add(48*time.Hour)
	collect := func(after time.Duration, used ...string) []string {
		hashes := map[string]bool{}
		for _, text := range used {
			hashes[hashOf(text)] = true
		}
		require.NoError(t, f.Collect(start.Add(after), hashes))
		return onDisk(t, f)
	}
	require.NoError(t, os.WriteFile(filepath.Join(f.dir, partial+"1"), nil, 0o600))
	assert.Len(t, collect(0, "used"), 6)
	assert.Len(t, collect(59*time.Minute, "used", "used once"), 6)
	require.True(t, f.Has(hashOf("opened")))
	require.NoError(t, f.Put(hashOf("put again"), strings.NewReader("put again")))

	left := collect(time.Hour, "used")
	assert.Len(t, left, 5)
	assert.NotContains(t, left, hashOf("unused"))
	assert.ElementsMatch(t, []string{hashOf("used"), partial + "1"}, collect(2*time.Hour, "used"))
}
