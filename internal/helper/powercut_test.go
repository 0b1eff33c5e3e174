package helper

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/hostapi/wire"
)

// atEachSync calls look with the real path of each file or folder that is about to be synced, until the test ends.
func atEachSync(t *testing.T, look func(synced string)) {
	t.Helper()
	original := fsync
	t.Cleanup(func() { fsync = original })
	fsync = func(file *os.File) error {
		synced, err := os.Readlink(fmt.Sprint("/proc/self/fd/", file.Fd()))
		require.NoError(t, err)
		look(synced)
		return original(file)
	}
}

// revisionOf has each of the files, and a run file, with the text as their content.
func revisionOf(text string, files ...string) wire.Install {
	in := installOf("a", 1, append(files, wire.RunFile)...)
	for i := range in.Files {
		in.Files[i].Content = []byte(text)
	}
	return in
}

func contentsOf(in wire.Install) map[string]string {
	contents := map[string]string{}
	for _, f := range in.Files {
		contents[f.Path] = string(f.Content)
	}
	return contents
}

// installed returns the daemon's own files and its run file, without those that are staged.
func installed(t *testing.T, h *host) map[string]string {
	t.Helper()
	contents := map[string]string{}
	require.NoError(t, fs.WalkDir(os.DirFS(h.inDaemon("a")), ".", func(name string, entry fs.DirEntry, err error) error {
		isRecord := strings.HasPrefix(name, wire.OwnFolder) && name != wire.RunFile
		if err == nil && !entry.IsDir() && !isRecord && !strings.HasSuffix(name, stagedSuffix) {
			contents[name] = readText(h.inDaemon("a", name))
		}
		return err
	}))
	return contents
}

func TestARestartNeverLeavesAMixtureThatCouldStart(t *testing.T) {
	h, _ := newTestHost(t)
	old, next := revisionOf("1", "conf", "etc/old"), revisionOf("2", "conf", "etc/new")
	applyInstalls(t, h, old)
	next.Stop = true
	var isHeldOnDisk bool
	atEachSync(t, func(synced string) {
		found := installed(t, h)
		if _, mayStart := found[wire.RunFile]; mayStart {
			assert.Contains(t, []map[string]string{contentsOf(old), contentsOf(next)}, found)
			return
		}
		if !isHeldOnDisk {
			assert.Equal(t, map[string]string{"conf": "1", "etc/old": "1"}, found, "files changed before the loss of the run file was synced")
			isHeldOnDisk = filepath.Base(synced) == wire.OwnFolder
		}
	})
	require.Empty(t, applyInstalls(t, h, next))
	assert.True(t, isHeldOnDisk)
	assert.Equal(t, contentsOf(next), installed(t, h))
}

func TestARunningDaemonIsHeldOnlyWhileSeveralFilesChange(t *testing.T) {
	for name, c := range map[string]struct {
		edit func(files []wire.File)
		held bool
	}{
		"no file":           {edit: func([]wire.File) {}},
		"one file":          {edit: func(f []wire.File) { f[0].Content = []byte("2") }},
		"only the run file": {edit: func(f []wire.File) { f[2].Content = []byte("2") }},
		"two files":         {edit: func(f []wire.File) { f[0].Content, f[1].Content = []byte("2"), []byte("2") }, held: true},
		"a file and a mode": {edit: func(f []wire.File) { f[0].Content, f[1].Mode = []byte("2"), 0o600 }, held: true},
	} {
		t.Run(name, func(t *testing.T) {
			h, _ := newTestHost(t)
			old, next := revisionOf("1", "cert", "key"), revisionOf("1", "cert", "key")
			applyInstalls(t, h, old)
			next.Unpack = false
			c.edit(next.Files)
			var whileHeld []string
			atEachSync(t, func(string) {
				if found := installed(t, h); found[wire.RunFile] == "" {
					whileHeld = append(whileHeld, found["cert"])
				}
			})
			require.Empty(t, applyInstalls(t, h, next))
			assert.Equal(t, contentsOf(next), installed(t, h))
			if c.held {
				assert.Equal(t, []string{"1", "2"}, slices.Compact(whileHeld), "the hold has to be synced before the files change, and they before it ends")
			} else {
				assert.Empty(t, whileHeld)
			}
		})
	}
}

func TestAnInstallThatFollowsACutPutsTheRunFileBackLast(t *testing.T) {
	h, _ := newTestHost(t)
	in := revisionOf("1", "conf")
	applyInstalls(t, h, in)
	require.NoError(t, os.Remove(h.inDaemon("a", wire.RunFile)))
	require.NoError(t, os.WriteFile(h.inDaemon("a", "conf"), []byte("2"), 0o600))
	require.Contains(t, h.findDrift("a"), wire.RunFile)
	in.Unpack = false
	var states []map[string]string
	atEachSync(t, func(string) { states = append(states, installed(t, h)) })
	require.Empty(t, applyInstalls(t, h, in))
	assert.Equal(t, []map[string]string{{"conf": "2"}, {"conf": "1"}, contentsOf(in)}, slices.CompactFunc(states, maps.Equal))
}

func TestTheListOfPathsIsSyncedBeforeWhatItLists(t *testing.T) {
	h, _ := newTestHost(t)
	var listed []string
	atEachSync(t, func(synced string) {
		if strings.HasSuffix(synced, pathsFile) {
			assert.NoFileExists(t, h.inDaemon("a", "conf"))
			listed = append(listed, readText(synced))
		}
	})
	next := revisionOf("2", "conf")
	next.Stop = true
	applyInstalls(t, h, revisionOf("1", "conf"))
	applyInstalls(t, h, next)
	require.Len(t, listed, 2)
	assert.Contains(t, listed[1], "conf")
}

func TestARestartClearsWhatACutLeftStaged(t *testing.T) {
	h, _ := newTestHost(t)
	applyInstalls(t, h, revisionOf("1", "conf.d/old"))
	require.NoError(t, os.WriteFile(h.inDaemon("a", "conf.d/old"+stagedSuffix), nil, 0o600))
	require.NoError(t, os.Mkdir(h.inDaemon("a", unpackFolder), 0o700))
	next := revisionOf("2")
	next.Stop = true
	require.Empty(t, applyInstalls(t, h, next))
	assert.NoDirExists(t, h.inDaemon("a", "conf.d"))
	assert.NoDirExists(t, h.inDaemon("a", unpackFolder))
}

func TestARepairSyncsAnArchiveBeforeItReplacesFiles(t *testing.T) {
	h, _ := newTestHost(t)
	require.NoError(t, os.Mkdir(h.path("artifacts"), 0o700))
	_, err := output(t.Context(), changeLimit, "tar", "-cf", h.path("artifacts", "site"), "-C", tree(t, map[string]string{"page": "packed"}), "page")
	require.NoError(t, err)
	in := revisionOf("1")
	in.Artifacts = []wire.Artifact{{Hash: "site", Path: ".", Extract: true}}
	require.Empty(t, applyInstalls(t, h, in))
	require.NoError(t, os.WriteFile(h.inDaemon("a", "page"), []byte("in use"), 0o600))

	var pages []string
	original := syncfs
	t.Cleanup(func() { syncfs = original })
	syncfs = func(int) error {
		pages = append(pages, readText(h.inDaemon("a", "page")))
		return nil
	}
	require.Empty(t, applyInstalls(t, h, in))
	assert.Equal(t, []string{"in use", "packed"}, pages)
}

// syncWatcher is a supervisor that calls onSync as it makes its changes last.
type syncWatcher struct {
	supervisor
	onSync func()
}

func (s syncWatcher) syncChanges() error {
	s.onSync()
	return nil
}

func TestAUnitIsGoneForGoodBeforeItsFilesGo(t *testing.T) {
	h, fake := newTestHost(t)
	in := revisionOf("1", "conf")
	applyInstalls(t, h, in)
	var wasWhole bool
	h.supervisor = syncWatcher{fake, func() { wasWhole = wasWhole || exists(h.inDaemon("a", "conf")) }}
	unfinished, err := h.apply(t.Context(), wire.Batch{Remove: []wire.Removal{{Daemon: "a", ID: 1}}})
	require.NoError(t, err)
	assert.Empty(t, unfinished)
	assert.True(t, wasWhole)
	assert.NoDirExists(t, h.inDaemon("a"))
}

// claimedData returns the purge of a member's folder, which has a file, and the folder above that.
func claimedData(t *testing.T, h *host) (purge wire.Disposal, top string) {
	t.Helper()
	top = tree(t, nil)
	claim := claimOf("c.db.0", top+"/db.0", wire.NeedNothing)
	require.NoError(t, h.claimDataFolder(claim, nil))
	require.NoError(t, os.WriteFile(claim.Path+"/table", nil, 0o600))
	return wire.Disposal{DataFolder: claim.DataFolder, Purge: true}, top
}

func TestAPurgeTakesTheNameAwayThenTheFilesThenTheRecord(t *testing.T) {
	h, _ := newTestHost(t)
	purge, top := claimedData(t, h)
	type state struct {
		synced   string
		tables   []string
		recorded bool
	}
	var states []state
	atEachSync(t, func(synced string) {
		tables, _ := filepath.Glob(top + "/*/table")
		states = append(states, state{filepath.Base(synced), tables, exists(h.ownerFile(purge.Owner))})
	})
	require.NoError(t, h.disposeData(purge))
	assert.Equal(t, []state{
		{filepath.Base(top), []string{top + "/db.0" + purgedSuffix + "/table"}, true},
		{filepath.Base(top), nil, true},
		{"owners", nil, false},
	}, states)
}

func TestAPurgeThatWasCutShortIsFinished(t *testing.T) {
	h, _ := newTestHost(t)
	purge, top := claimedData(t, h)
	require.NoError(t, os.Rename(purge.Path, purge.Path+purgedSuffix))
	require.NoError(t, h.disposeData(purge))
	left, err := listFolder(top)
	require.NoError(t, err)
	assert.Empty(t, left)
}

func TestAPurgeSparesAMemberWhoseDataIsUnderItsTemporaryName(t *testing.T) {
	h, _ := newTestHost(t)
	purge, _ := claimedData(t, h)
	theirs := purge.Path + purgedSuffix + "/other.0"
	require.NoError(t, h.claimDataFolder(claimOf("c.other.0", theirs, wire.NeedNothing), nil))
	require.ErrorContains(t, h.disposeData(purge), "the data of other.0")
	assert.DirExists(t, theirs)
	assert.FileExists(t, purge.Path+"/table")
}
