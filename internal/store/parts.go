package store

import (
	"errors"
	"fmt"
	"io"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
)

// Parts are what Raft runs on.
type Parts struct {
	Disk
	Transport Transport
	// Tune, if it is set, has the last word on Raft's settings.
	Tune func(*raft.Config)
}

// Disk is all of Raft's that outlasts a server's process.
type Disk struct {
	Log       Log
	Snapshots raft.SnapshotStore
}

// Log has Raft's entries, its term and its vote.
type Log interface {
	raft.LogStore
	raft.StableStore
	io.Closer
}

// Transport carries Raft's messages.
type Transport interface {
	raft.Transport
	raft.WithPreVote
	raft.WithClose
}

// openDisk opens those of a data folder. onFailure hears of each write to the log that fails.
func openDisk(dir string, logger hclog.Logger, onFailure func(error)) (Disk, error) {
	log, err := openLog(dir, false, onFailure)
	if err != nil {
		return Disk{}, err
	}
	snapshots, err := raft.NewFileSnapshotStoreWithLogger(dir, keptSnapshots, logger)
	if err != nil {
		return Disk{}, errors.Join(fmt.Errorf("%s: %w", dir, err), log.Close())
	}
	return Disk{Log: log, Snapshots: snapshots}, nil
}
