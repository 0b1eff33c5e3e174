package store

import (
	"errors"

	"github.com/hashicorp/raft"
)

// bootstrap makes the server a cluster of one, unless its disk has an entry or a snapshot.
func bootstrap(config *raft.Config, parts Parts) error {
	last, lastErr := parts.Log.LastIndex()
	snapshots, listErr := parts.Snapshots.List()
	if err := errors.Join(lastErr, listErr); err != nil || last > 0 || len(snapshots) > 0 {
		return err
	}
	// Raft writes the term and then the first entry. It would refuse a disk on which a power cut has left the term alone.
	if err := parts.Log.SetUint64(termKey, 0); err != nil {
		return err
	}
	alone := raft.Configuration{Servers: []raft.Server{{ID: config.LocalID, Address: parts.Transport.LocalAddr()}}}
	return raft.BootstrapCluster(config, parts.Log, parts.Log, parts.Snapshots, parts.Transport, alone)
}
