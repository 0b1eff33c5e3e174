package helper

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/hostapi/wire"
)

// tree makes files in a new folder. A value that starts with "->" makes a link.
func tree(t *testing.T, files map[string]string) string {
	t.Helper()
	top, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	for name, content := range files {
		file := filepath.Join(top, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(file), 0o700))
		if len(content) > 2 && content[:2] == "->" {
			require.NoError(t, os.Symlink(content[2:], file))
		} else {
			require.NoError(t, os.WriteFile(file, []byte(content), 0o600))
		}
	}
	return top
}

func claimOf(owner, folder string, need wire.DataNeed) wire.DataClaim {
	return wire.DataClaim{DataFolder: wire.DataFolder{Owner: owner, Path: folder}, Need: need}
}

func TestClaims(t *testing.T) {
	for name, c := range map[string]struct {
		files map[string]string
		need  wire.DataNeed
		// realPath is where the folder is afterwards, and refusal why it is nowhere.
		realPath, refusal string
	}{
		"a new one":                   {realPath: "disk/db.0"},
		"a new file system":           {files: map[string]string{"disk/db.0/lost+found/x": ""}, realPath: "disk/db.0"},
		"below the login's own links": {files: map[string]string{"disk": "->a/../a/b", "a/b": "->c", "a/c/x": ""}, realPath: "a/c/db.0"},
		"only a record":               {need: wire.RecordOnly},
		"someone's files":             {files: map[string]string{"disk/db.0/x": ""}, refusal: "has files that orchd did not make"},
		"a link in its place":         {files: map[string]string{"disk/db.0": "->other"}, refusal: "is a link, which orchd does not follow"},
		"a link to nowhere above it":  {files: map[string]string{"disk": "->unmounted/disk"}, refusal: "is a link that leads nowhere"},
		"a loop above it":             {files: map[string]string{"disk": "->disk"}, refusal: "is a link that leads nowhere"},
		"a file above it":             {files: map[string]string{"disk": ""}, refusal: "is not a folder"},
		"a folder that is missing":    {need: wire.NeedFolder, refusal: "is missing"},
		"data that is missing":        {files: map[string]string{"disk/db.0/lost+found/x": ""}, need: wire.NeedData, refusal: "is missing"},
	} {
		t.Run(name, func(t *testing.T) {
			h, _ := newTestHost(t)
			top := tree(t, c.files)
			err := h.claimDataFolder(claimOf("c.db.0", top+"/disk/db.0", c.need), nil)
			if c.refusal != "" {
				require.ErrorContains(t, err, c.refusal)
			} else {
				require.NoError(t, err)
			}
			if c.realPath == "" {
				assert.NoFileExists(t, h.ownerFile("c.db.0"))
				return
			}
			assert.DirExists(t, filepath.Join(top, c.realPath))
			assert.Equal(t, filepath.Join(top, c.realPath), readText(h.ownerFile("c.db.0")))
		})
	}
}

func TestAnotherMembersFolderIsNeitherClaimedNorDeleted(t *testing.T) {
	h, _ := newTestHost(t)
	top := tree(t, nil)
	require.NoError(t, h.claimDataFolder(claimOf("other.db.0", top+"/a/db.0", wire.NeedNothing), nil))
	for folder, refusal := range map[string]string{"/a/db.0": "is the data of db.0 in orchd cluster other", "/a/db.0/in": "is inside", "/a": "holds"} {
		claim := claimOf("c.db.0", top+folder, wire.NeedNothing)
		require.ErrorContains(t, h.claimDataFolder(claim, nil), refusal)
		claim.Known = true
		assert.Contains(t, h.inspectData([]wire.DataQuery{{DataFolder: claim.DataFolder, Purge: true}})[0].Refusal, refusal)
		_ = h.disposeData(wire.Disposal{DataFolder: claim.DataFolder, Purge: true})
		require.DirExists(t, top+"/a/db.0")
	}
	require.ErrorContains(t, h.claimDataFolder(claimOf("c.db.0", h.path("run/db.0"), wire.NeedNothing), nil), "which is orchd's own")
}

func TestDisposals(t *testing.T) {
	for name, c := range map[string]struct {
		disposal wire.Disposal
		claimed  bool
		left     []string
	}{
		"a purge":                        {wire.Disposal{Purge: true}, true, []string{}},
		"setting aside":                  {wire.Disposal{Aside: "db.0.removed-1"}, true, []string{"db.0.removed-1"}},
		"neither":                        {wire.Disposal{}, true, []string{"db.0"}},
		"a purge of what was never ours": {wire.Disposal{Purge: true}, false, []string{"db.0"}},
	} {
		t.Run(name, func(t *testing.T) {
			h, _ := newTestHost(t)
			top := tree(t, nil)
			claim := claimOf("c.db.0", top+"/db.0", wire.NeedNothing)
			if c.claimed {
				require.NoError(t, h.claimDataFolder(claim, nil))
			}
			require.NoError(t, errors.Join(os.MkdirAll(claim.Path, 0o700), os.WriteFile(claim.Path+"/\xff", nil, 0o600)))
			c.disposal.DataFolder = claim.DataFolder
			require.NoError(t, h.disposeData(c.disposal))
			left, err := listFolder(top)
			require.NoError(t, err)
			assert.Equal(t, c.left, left)
			assert.NoFileExists(t, h.ownerFile("c.db.0"))
		})
	}
}
