package server

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/orchd/orchd/internal/artifact"
	"github.com/orchd/orchd/internal/backup"
	"github.com/orchd/orchd/internal/pki"
	"github.com/orchd/orchd/internal/store"
)

// MaxGeneration keeps daemon IDs, which are derived from it, exact in JSON.
const MaxGeneration = 1 << 46

// RestoreTarget says where a cluster of one is to be made from an earlier one's state.
type RestoreTarget struct {
	DataDir string
	// Generation is the least that it takes, for when a clock has been wrong.
	Generation uint64
}

// Restored sums up the cluster that has been made.
type Restored struct {
	Server, ClusterID        string
	Generation               uint64
	Hosts, Services, Daemons int
	// AsOf is when the backup was made, or the last event that the survivor has.
	AsOf time.Time
	// Missing lists the artifacts that are in use and not in the folder.
	Missing []string
	// KeyID names the sealing key, and CAPin the CA.
	KeyID, CAPin string
	// MissedRotation is set if the survivor had newer keys than its state.
	MissedRotation bool
}

// Restore builds a server from a backup in an empty folder. If it fails, the folder is as it was.
func Restore(to RestoreTarget, name, backupPath, keyPath string) (out Restored, err error) {
	id, err := newIdentity(name)
	if err != nil {
		return out, err
	}
	raw, err := os.ReadFile(keyPath)
	if err == nil {
		id.sealing, err = pki.ParseSealingKey(raw)
	}
	if err != nil {
		return out, badSetting("--key takes the sealing.key from a data folder of the cluster: %w", err)
	}
	file, err := os.Open(backupPath)
	if err != nil {
		return out, &SettingError{err}
	}
	defer file.Close()
	saved, err := readBackup(file, id)
	if err != nil {
		return out, badSetting("%s: %w", backupPath, err)
	}

	_, absent := os.Stat(to.DataDir)
	dir, err := openDataDir(to.DataDir)
	if err != nil {
		return out, err
	}
	defer dir.Close()
	made := []string{identityFile, store.LogFile, store.SnapshotFolder, artifactFolder, sealingKeyFile}
	if dir.has(sealingKeyFile) {
		// An operator may well have put the key in its place.
		if there, _ := os.ReadFile(dir.path(sealingKeyFile)); string(there) == string(raw) {
			made = made[:len(made)-1]
		}
	}
	if i := slices.IndexFunc(made, dir.has); i >= 0 {
		return out, badSetting("%s has a %s already; move the folder away, or give an empty one", to.DataDir, made[i])
	}
	artifacts, err := artifact.OpenFolder(dir.path(artifactFolder))
	if err == nil {
		err = saved.Artifacts(artifacts.Put)
	}
	if err == nil {
		out, err = restoreState(dir, id, to, "restored from the backup of "+saved.Created.Format(time.RFC3339))
	}
	if err == nil {
		err = dir.giveToOwner()
	}
	if out.AsOf = saved.Created; err != nil {
		for _, name := range made {
			err = errors.Join(err, os.RemoveAll(dir.path(name)))
		}
		if absent != nil {
			err = errors.Join(err, os.Remove(to.DataDir))
		}
	}
	return out, err
}

// readBackup gives id the backup's cluster and state.
func readBackup(file *os.File, id *identity) (*backup.File, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, errors.New("it is not a regular file")
	}
	saved, err := backup.Open(file, info.Size())
	if err != nil {
		return nil, err
	}
	encoded, err := saved.State(id.sealing)
	if err != nil {
		return nil, err
	}
	id.ClusterID, id.CA = saved.ClusterID, saved.CA
	id.found, err = store.Decode(encoded)
	return saved, err
}

// Recover makes a stopped server a cluster of its own, with all that its log has.
func Recover(to RestoreTarget) (out Restored, err error) {
	if _, err := os.Stat(filepath.Join(to.DataDir, identityFile)); err != nil {
		return out, badSetting("%s is not a server's data folder: %w", to.DataDir, err)
	}
	dir, err := openDataDir(to.DataDir)
	if err != nil {
		return out, err
	}
	defer dir.Close()
	id, err := dir.load()
	if err != nil {
		return out, err
	}
	if id.found.Cluster.ID == "" {
		return out, badSetting("%s has no state: this server never caught up with a cluster", to.DataDir)
	}
	wasRotated, err := id.useKeysOfState()
	if err != nil {
		return out, badSetting("%s: %w", to.DataDir, err)
	}
	if err := dir.checkRoom(); err != nil {
		return out, err
	}
	defer func() { err = errors.Join(err, dir.giveToOwner()) }()
	// It leaves the old cluster first, so that one whose recovery is cut short cannot be led by it.
	id.Lineage, id.Seeds = pki.NewID(), nil
	if err := dir.save(id); err != nil {
		return out, err
	}
	last, _ := id.found.Events.Get(store.Event{Seq: id.found.Counters.Event}.Key())
	out, err = restoreState(dir, id, to, "recovered without the other servers")
	out.AsOf, out.MissedRotation = last.Time, wasRotated
	return out, err
}

// useKeysOfState is for a recovery in the middle of a rotation, which the state decides. It reports whether the folder had newer keys.
func (id *identity) useKeysOfState() (hadNewer bool, err error) {
	wanted := id.found.Cluster.Keys
	all := id.allCredentials()
	i := slices.IndexFunc(all, func(c pki.Credentials) bool {
		return c.Sealing.ID() == wanted.ID || wanted.Serial == 0 && c.CA.Serial() == 0
	})
	if i < 0 {
		return false, fmt.Errorf("its state is sealed with key %s, which this server was never given; recover another server, or restore a backup", wanted.ID)
	}
	id.use(all[i])
	held := heldBy(*id)
	id.others = held.former
	return len(held.offered) > 0, nil
}

func restoreState(dir *dataDir, id *identity, to RestoreTarget, how string) (out Restored, err error) {
	state := id.found
	state.Restore(time.Now(), store.Server{Name: id.Name, Instance: id.Instance}, to.Generation, how)
	if err := store.Rebuild(dir.path(""), id.Name, state); err != nil {
		return out, fmt.Errorf("write the state: %w", err)
	}
	id.Lineage, id.HasLog = pki.NewID(), true
	if err := dir.save(id); err != nil {
		return out, err
	}
	out = Restored{
		Server: id.Name, ClusterID: id.ClusterID, Generation: state.Cluster.Generation, KeyID: id.sealing.ID(), CAPin: id.CA.Pin(),
		Hosts: state.Hosts.Len(), Services: state.Services.Len(), Daemons: state.Daemons.Len(),
	}
	for hash := range state.Artifacts() {
		if !dir.has(filepath.Join(artifactFolder, hash)) {
			out.Missing = append(out.Missing, hash)
		}
	}
	return out, nil
}

// giveToOwner hands what root has written to the folder's owner, which is the user that the server runs as.
func (d *dataDir) giveToOwner() error {
	info, err := d.lock.Stat()
	if err != nil {
		return err
	}
	owner, known := info.Sys().(*syscall.Stat_t)
	if !known || os.Geteuid() != 0 {
		return nil
	}
	root, err := os.OpenRoot(d.path(""))
	if err != nil {
		return err
	}
	defer root.Close()
	return fs.WalkDir(root.FS(), ".", func(path string, _ fs.DirEntry, err error) error {
		err = cmp.Or(err, root.Lchown(path, int(owner.Uid), int(owner.Gid)))
		// The backups may be on a mount that root cannot change, and the server starts without them.
		if path == backupFolder || strings.HasPrefix(path, backupFolder+"/") {
			return nil
		}
		return err
	})
}
