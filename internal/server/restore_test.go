package server

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"crypto/tls"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/cli/clitest"
	"github.com/orchd/orchd/internal/store"
)

// contents has every file below a folder, but for the socket.
func contents(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	require.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			files[path] = fmt.Sprintf("%x", sha256.Sum256(must(fs.ReadFile(os.DirFS(dir), path))))
		} else if err == nil && entry.IsDir() {
			files[path] = "folder"
		}
		return err
	}))
	return files
}

// unpack returns a copy of what the first release stored: a data folder, a backup, and what export made of them.
func unpack(t *testing.T) (dir string) {
	t.Helper()
	archive, err := zip.OpenReader("testdata/format-1.zip")
	require.NoError(t, err)
	defer archive.Close()
	dir = t.TempDir()
	require.NoError(t, os.CopyFS(dir, archive))
	return dir
}

func TestFormat1OpensWhole(t *testing.T) {
	t.Parallel()
	for _, way := range []string{"folder", "backup", "recovery"} {
		t.Run(way, func(t *testing.T) {
			t.Parallel()
			dir, n := unpack(t), newNode(t, "dev", "")
			var err error
			switch way {
			case "backup":
				_, err = Restore(RestoreTarget{DataDir: n.cfg.DataDir}, "dev", dir+"/orchd.backup", dir+"/server/sealing.key")
			case "recovery":
				_, err = Recover(RestoreTarget{DataDir: dir + "/server"})
				fallthrough
			default:
				n.cfg.DataDir = dir + "/server"
			}
			require.NoError(t, err)
			assert.Equal(t, string(must(os.ReadFile(dir+"/export.yaml"))), n.start().local("export").OK(t))
			assert.Equal(t, "made for a test", must(n.vault.Value("motto")))
			assert.Contains(t, n.local("token", "ls").OK(t), "kept")
			assert.Contains(t, n.local("audit").OK(t), "create-token")
			assert.Regexp(t, `db\.h\d\.\d +h\d +retire`, n.local("service", "show", "db").OK(t))
			assert.Len(t, clitest.Decode[[]apiv1.Daemon](t, n.local("ps", "-o", "json").OK(t)), 3)
			assert.Len(t, clitest.Decode[[]apiv1.Revision](t, n.local("service", "history", "web", "-o", "json").OK(t)), 2)
			content := must(n.artifacts.Open(fmt.Sprintf("%x", sha256.Sum256([]byte("an artifact\n")))))
			defer content.Close()
			assert.Equal(t, "an artifact\n", string(must(io.ReadAll(content))))
		})
	}
}

func TestADamagedBackupIsRefusedAndNothingIsWritten(t *testing.T) {
	t.Parallel()
	dir := unpack(t)
	good, key := must(os.ReadFile(dir+"/orchd.backup")), dir+"/server/sealing.key"
	assert.NotContains(t, string(good), "made for a test")
	assert.NotContains(t, string(good), string(must(os.ReadFile(key))))
	refused := func(data []byte, key, want string) {
		t.Helper()
		require.NoError(t, os.WriteFile(dir+"/bad", data, 0o600))
		_, err := Restore(RestoreTarget{DataDir: dir + "/new"}, "s1", dir+"/bad", key)
		require.ErrorContains(t, err, want)
		require.NoDirExists(t, dir+"/new")
	}
	for at := len(good) - 1; at >= 0; at -= 1 + (len(good)-at)/3 {
		flipped := slices.Clone(good)
		flipped[at] ^= 1
		refused(flipped, key, "damaged")
		refused(good[:at], key, "damaged")
	}
	refused(nil, key, "not a backup")

	// A forger can mend the checksum, but not the signature.
	cut := bytes.LastIndex(good, []byte("orchd-backup sha256="))
	forged := bytes.Replace(good[:cut], []byte(`"sleep"`), []byte(`"wreck"`), 1)
	refused(fmt.Appendf(forged, "orchd-backup sha256=%x%s", sha256.Sum256(forged), good[len(good)-71:]), key, "changed since it was written")

	require.NoError(t, os.WriteFile(dir+"/other.key", make([]byte, 32), 0o600))
	refused(good, dir+"/other.key", "needs the sealing.key of cluster")
	refused(good, dir+"/export.yaml", "--key takes")

	before := contents(t, dir+"/server")
	_, err := Restore(RestoreTarget{DataDir: dir + "/server"}, "s1", dir+"/orchd.backup", key)
	require.ErrorContains(t, err, "has a server.json already")
	assert.Equal(t, before, contents(t, dir+"/server"))
}

func TestADamagedDataFolderIsRefusedAndLeftAsItWas(t *testing.T) {
	t.Parallel()
	replacing := func(old, with string) func([]byte) []byte {
		return func(data []byte) []byte { return bytes.ReplaceAll(data, []byte(old), []byte(with)) }
	}
	const snapshot = "snapshots/*/"
	for name, damage := range map[string]struct {
		file string
		edit func([]byte) []byte
	}{
		"an empty log":       {store.LogFile, func([]byte) []byte { return nil }},
		"half a log":         {store.LogFile, func(data []byte) []byte { return data[:len(data)/4] }},
		"zeroed pages":       {store.LogFile, func(data []byte) []byte { clear(data[2*4096:]); return data }},
		"garbled pages":      {store.LogFile, func(data []byte) []byte { must(rand.NewChaCha8([32]byte{}).Read(data[2*4096:])); return data }},
		"no log at all":      {store.LogFile, func(data []byte) []byte { return bytes.Repeat([]byte("x"), len(data)) }},
		"a changed entry":    {store.LogFile, replacing(`"name":"later"`, `"name":"lager"`)},
		"a changed snapshot": {snapshot + "state.bin", replacing(`"sleep"`, `"sheep"`)},
		"a lost snapshot":    {snapshot + "meta.json", func([]byte) []byte { return nil }},
		"another's identity": {identityFile, replacing(`"name": "dev"`, `"name": "dew"`)},
	} {
		t.Run(name, func(t *testing.T) {
			n := newNode(t, "", "")
			n.cfg.DataDir = unpack(t) + "/server"
			path := must(filepath.Glob(filepath.Join(n.cfg.DataDir, damage.file)))[0]
			require.NoError(t, os.WriteFile(path, damage.edit(must(os.ReadFile(path))), 0o600))
			before := contents(t, n.cfg.DataDir)
			require.ErrorContains(t, n.tryStart(), "is damaged, and is left as it is")
			_, err := Recover(RestoreTarget{DataDir: n.cfg.DataDir})
			require.ErrorContains(t, err, "is damaged")
			assert.Equal(t, before, contents(t, n.cfg.DataDir))
		})
	}
}

func TestNoNewClusterIsFoundedOnWhatIsLeftOfAnother(t *testing.T) {
	t.Parallel()
	for name, lost := range map[string][]string{
		"its identity": {identityFile}, "its log": {store.LogFile}, "both": {identityFile, store.LogFile},
		"all but the key": {identityFile, store.LogFile, store.SnapshotFolder, artifactFolder},
	} {
		t.Run(name, func(t *testing.T) {
			n := newNode(t, "", "")
			n.cfg.DataDir = unpack(t) + "/server"
			for _, file := range lost {
				require.NoError(t, os.RemoveAll(filepath.Join(n.cfg.DataDir, file)))
			}
			before := contents(t, n.cfg.DataDir)
			require.ErrorContains(t, n.tryStart(), "the data folder is incomplete")
			assert.Equal(t, before, contents(t, n.cfg.DataDir))
		})
	}
}

func TestEachRestoreOutranksTheLast(t *testing.T) {
	t.Parallel()
	dir := unpack(t)
	restore := func(least uint64) uint64 {
		return must(Restore(RestoreTarget{DataDir: t.TempDir(), Generation: least}, "s1", dir+"/orchd.backup", dir+"/server/sealing.key")).Generation
	}
	first := restore(0)
	assert.Greater(t, restore(0), first)
	assert.EqualValues(t, MaxGeneration, restore(MaxGeneration))
}

func TestALoneSurvivorIsRecoveredAndTheOthersCannotLeadIt(t *testing.T) {
	t.Parallel()
	nodes, config := startCluster(t, 3)
	survivor := nodes[2]
	config.Run("token", "create", "--name", "before").OK(t)
	clitest.Eventually(t, func(c *assert.CollectT) {
		assert.Equal(c, nodes[0].store.State().Version, survivor.store.State().Version)
	})
	_, err := Recover(RestoreTarget{DataDir: survivor.cfg.DataDir})
	require.ErrorContains(t, err, "another orchd is using")
	survivor.stop()
	require.Equal(t, "s3", must(Recover(RestoreTarget{DataDir: survivor.cfg.DataDir})).Server)

	// The other two live on, with a higher term and a longer log, and keep calling it.
	for range 3 {
		nodes[0].local("cluster", "transfer-leader").OK(t)
	}
	assert.Contains(t, survivor.start().local("token", "ls").OK(t), "before")
	assert.Equal(t, []store.Member{{Name: "s3", Address: survivor.Address(), Voter: true}}, survivor.store.Members())
	assert.Contains(t, survivor.local("status").OK(t), "restored or recovered")
	dialer := tls.Dialer{Config: nodes[0].certs.PeerTLS()}
	_, err = dialer.DialContext(t.Context(), "tcp", survivor.Address())
	require.ErrorContains(t, err, "from before a restore or recovery")
	nodes[0].local("token", "create", "--name", "zombie").OK(t)
	assert.False(t, clitest.Decode[apiv1.Cluster](t, nodes[0].local("cluster", "status", "-o", "json").OK(t)).Servers[2].Healthy)

	survivor.local("resume").OK(t)
	joiner := newNode(t, "s1", word(t, survivor.local("cluster", "join-token"))).start()
	tokens := joiner.local("token", "ls").OK(t)
	assert.Contains(t, tokens, "before")
	assert.NotContains(t, tokens, "zombie")
	assert.Greater(t, joiner.store.State().Cluster.Generation, nodes[0].store.State().Cluster.Generation)
}
