package control

import (
	"cmp"
	"context"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/orchd/orchd/internal/backup"
	"github.com/orchd/orchd/internal/pki"
	"github.com/orchd/orchd/internal/store"
)

// Backup is a state and its artifacts, ready to be written as a backup file.
type Backup struct {
	sealing   pki.SealingKey
	header    backup.Header
	state     []byte
	artifacts []backup.Artifact
}

// Stream writes the file.
func (b Backup) Stream(w io.Writer) error {
	return backup.Write(w, b.sealing, b.header, b.state, b.artifacts)
}

// Size is that of the state and the artifacts, which is nearly the file's.
func (b Backup) Size() int64 {
	size := int64(len(b.state))
	for _, a := range b.artifacts {
		size += a.Size
	}
	return size
}

// Check reads back what Stream wrote, as a restore would.
func (b Backup) Check(file io.ReaderAt, size int64) error {
	saved, err := backup.Open(file, size)
	if err != nil {
		return err
	}
	encoded, err := saved.State(b.sealing)
	if err != nil {
		return err
	}
	_, err = store.Decode(encoded)
	return err
}

// BackUp records the request, and returns a backup that has that record.
func (c *Control) BackUp(ctx context.Context, caller Caller) (Backup, error) {
	_, err := c.write(ctx, caller, func(tx *transaction) error {
		tx.record(store.Event{Type: "BackupRequested", Message: "from server " + c.cfg.Name})
		return nil
	})
	if err != nil {
		return Backup{}, err
	}
	return c.backupOf(ctx, c.cfg.Store.State())
}

// BackUpLeaderless backs up this server's own copy of the state. Without a leader a backup is needed most,
// and the request can be recorded only in the server's log.
func (c *Control) BackUpLeaderless(ctx context.Context, caller Caller) (Backup, error) {
	c.cfg.Log.Info("audit", "actor", caller.Actor, "action", caller.Action)
	return c.backupOf(ctx, c.cfg.Store.Stale())
}

// BackUpUnrecorded backs up this server's copy of the state for its own schedule, and writes nothing to Raft.
// The caller has to know that the copy is current.
func (c *Control) BackUpUnrecorded(ctx context.Context) (Backup, error) {
	return c.backupOf(ctx, c.cfg.Store.State())
}

// backupOf is the one place where a backup gets the sealing key and the CA.
func (c *Control) backupOf(ctx context.Context, state store.State) (Backup, error) {
	if state.Cluster.ID == "" {
		return Backup{}, store.ErrNotLeader
	}
	keys, err := c.keysOf(state)
	if err != nil {
		return Backup{}, err
	}
	header := backup.Header{ClusterID: state.Cluster.ID, Created: time.Now().UTC(), Server: c.cfg.Name, CA: keys.CA, SSHKey: state.Cluster.OwnSSHKey()}
	encoded, err := state.Encode()
	if err != nil {
		return Backup{}, err
	}
	artifacts, err := c.gatherArtifacts(ctx, state)
	if err != nil {
		return Backup{}, err
	}
	return Backup{sealing: keys.Sealing, header: header, state: encoded, artifacts: artifacts}, nil
}

// gatherArtifacts fetches the state's artifacts to this server. Only those of old revisions may be missing.
func (c *Control) gatherArtifacts(ctx context.Context, state store.State) (artifacts []backup.Artifact, err error) {
	for _, hash := range slices.Sorted(maps.Keys(state.Artifacts())) {
		fetchErr := c.cfg.Artifacts.Fetch(ctx, hash)
		size, sizeErr := c.cfg.Artifacts.Size(hash)
		switch err := cmp.Or(fetchErr, sizeErr); {
		case err == nil:
			open := func() (io.ReadCloser, error) { return c.cfg.Artifacts.Open(hash) }
			artifacts = append(artifacts, backup.Artifact{SHA256: hash, Size: size, Open: open})
		case state.NeedsArtifact(hash):
			return nil, errorf(Unavailable, "artifact %s: %v; apply its spec again", hash, err)
		default:
			c.cfg.Log.Warn("a backup lacks the artifact of an old revision", "sha256", hash, "error", err)
		}
	}
	return artifacts, nil
}
