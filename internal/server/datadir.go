package server

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/google/renameio/v2"

	"github.com/orchd/orchd/internal/pki"
	"github.com/orchd/orchd/internal/store"
)

const (
	identityFormat = 1
	identityFile   = "server.json"
	sealingKeyFile = "sealing.key"
	// firstStartFile is there until a new server has its identity. A key beside it has sealed nothing that is stored here.
	firstStartFile = "first-start"
	// leastRoom has to be free for a server to start. Without it, Raft could not even store a vote.
	leastRoom = 1 << 20
)

// identity is what makes a data folder one server of one cluster.
type identity struct {
	Format    int          `json:"format"`
	ClusterID string       `json:"cluster_id"`
	Name      string       `json:"name"`
	Instance  string       `json:"instance"`
	CA        pki.SealedCA `json:"ca"`
	// KeyID names the current sealing key, and Own is this server's own key for the CA. The first release wrote neither.
	KeyID string     `json:"key_id,omitempty"`
	Own   pki.Sealed `json:"own_key,omitempty"`
	// Others are the offered and the former keys of a rotation that is under way.
	Others []storedCredentials `json:"other_keys,omitempty"`
	// FormerCAs has the pins of those that this server has had before. Its join token may name one.
	FormerCAs []string `json:"former_cas,omitempty"`
	// Lineage is new with each restore or recovery, and the same on all of a cluster's servers.
	Lineage string `json:"lineage,omitempty"`
	// Seeds are the servers that it joined through. The first server has none.
	Seeds []string `json:"seeds,omitempty"`
	// HasLog is set once Raft has started. From then on a missing log is a loss, not a fresh start.
	HasLog bool `json:"has_log"`

	sealing pki.SealingKey
	others  []pki.Credentials
	// found is the state as far as the folder has it.
	found store.State
}

// dataDir is a data folder, locked against a second orchd.
type dataDir struct{ lock *os.File }

func openDataDir(path string) (*dataDir, error) {
	if err := os.MkdirAll(path, 0o700); err != nil {
		return nil, fmt.Errorf("make the data folder: %w", err)
	}
	folder, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(folder.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		return nil, errors.Join(fmt.Errorf("another orchd is using %s: %w", path, err), folder.Close())
	}
	return &dataDir{lock: folder}, nil
}

// Close unlocks the folder outright. A child that this process has just forked shares the lock until it runs exec.
func (d *dataDir) Close() error {
	return errors.Join(syscall.Flock(int(d.lock.Fd()), syscall.LOCK_UN), d.lock.Close())
}

func (d *dataDir) path(name string) string { return filepath.Join(d.lock.Name(), name) }

func (d *dataDir) has(name string) bool {
	_, err := os.Stat(d.path(name))
	return err == nil
}

// load returns nil for a folder that belongs to no cluster yet.
func (d *dataDir) load() (*identity, error) {
	data, err := os.ReadFile(d.path(identityFile))
	if errors.Is(err, fs.ErrNotExist) && !d.has(store.LogFile) {
		if d.has(sealingKeyFile) && !d.has(firstStartFile) || d.has(store.SnapshotFolder) {
			return nil, badSetting("the data folder is incomplete: %s has no %s, but is not empty; restore a backup into it, or move it away", d.path(""), identityFile)
		}
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("the data folder is incomplete: %w", err)
	}
	var id identity
	err = json.Unmarshal(data, &id)
	switch {
	case id.Format > identityFormat:
		return nil, fmt.Errorf("%s has format %d and this orchd reads up to %d: %w", d.path(identityFile), id.Format, identityFormat, store.ErrNewerFormat)
	case err != nil:
		return nil, fmt.Errorf("%s is damaged: %w", d.path(identityFile), err)
	case id.HasLog && !d.has(store.LogFile):
		return nil, fmt.Errorf("the data folder is incomplete: %s is missing", d.path(store.LogFile))
	}
	if err := d.loadKeys(&id); err != nil {
		return nil, err
	}
	if id.HasLog {
		if id.found, err = store.Inspect(d.path("")); err == nil {
			err = id.matchesState()
		}
	}
	switch {
	case errors.Is(err, store.ErrNewerFormat):
		return nil, fmt.Errorf("%s: %w", d.path(""), err)
	case err != nil:
		return nil, fmt.Errorf("%s is damaged, and is left as it is: %w; remove this server and have it join again with an empty folder, or restore a backup", d.path(""), err)
	}
	return &id, nil
}

func (id *identity) matchesState() error {
	state := id.found
	renamed := state.Servers.Where(func(s store.Server) bool { return s.Instance == id.Instance && s.Name != id.Name })
	switch {
	case state.Cluster.ID != "" && state.Cluster.ID != id.ClusterID || len(renamed) > 0:
		return fmt.Errorf("%s does not belong with %s", identityFile, store.LogFile)
	case state.Version == 0 && id.Lineage != "" && len(id.Seeds) == 0:
		return fmt.Errorf("%s has no state", store.SnapshotFolder)
	}
	return nil
}

// checkRoom writes, since free space alone says nothing of quotas and reserves.
func (d *dataDir) checkRoom() error {
	probe := d.path("room")
	defer os.Remove(probe)
	if err := os.WriteFile(probe, make([]byte, leastRoom), 0o600); err != nil {
		return fmt.Errorf("the data folder needs at least %d MiB free: %w", leastRoom>>20, err)
	}
	return nil
}

// create is save for a folder that has no identity yet. If it is cut short, the folder still counts as empty.
func (d *dataDir) create(id *identity) error {
	if err := d.write(firstStartFile, nil); err != nil {
		return err
	}
	return d.save(id)
}

// save writes only the files that differ. It gives an identity that has no key of its own one.
func (d *dataDir) save(id *identity) error {
	if id.Own == nil {
		made, err := pki.NewCredentials(id.credentials().Keys)
		if err != nil {
			return err
		}
		id.Own = made.Own
	}
	for _, step := range d.saveSteps(id) {
		if err := step(); err != nil {
			return err
		}
	}
	if !d.has(firstStartFile) {
		return nil
	}
	return errors.Join(os.Remove(d.path(firstStartFile)), d.lock.Sync())
}

func (d *dataDir) writeIdentity(id *identity) error {
	data, err := json.MarshalIndent(id, "", "  ")
	if err != nil {
		return err
	}
	return d.writeIfOther(identityFile, data)
}

// writeIfOther syncs the folder in either case, since a crash may have come between a write and that.
func (d *dataDir) writeIfOther(name string, data []byte) error {
	if there, err := os.ReadFile(d.path(name)); err == nil && bytes.Equal(there, data) {
		return d.lock.Sync()
	}
	return d.write(name, data)
}

func (d *dataDir) write(name string, data []byte) error {
	if err := renameio.WriteFile(d.path(name), data, 0o600, renameio.WithTempDir(d.lock.Name())); err != nil {
		return err
	}
	return d.lock.Sync()
}
