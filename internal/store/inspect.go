package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
	"go.etcd.io/bbolt"
)

// SnapshotFolder is where Raft keeps its snapshots in the data folder.
const SnapshotFolder = "snapshots"

// termKey is Raft's own name for its term in the log file.
var termKey = []byte("CurrentTerm")

// Inspect reads all that Raft would need from a data folder, and changes nothing. It returns the
// state after the last entry, which may be one that never committed.
func Inspect(dir string) (state State, err error) {
	// bbolt trusts its file: damage makes it panic, or read past the end of its mapping.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%s: %v", LogFile, cause)
		}
	}()
	f := newFSM()
	if err := checkPages(filepath.Join(dir, LogFile)); err != nil {
		return state, fmt.Errorf("%s: %w", LogFile, err)
	}
	newest, err := readSnapshot(dir, f)
	if err != nil {
		return state, fmt.Errorf("%s: %w", SnapshotFolder, err)
	}
	if err := replay(dir, newest, f); err != nil {
		return state, fmt.Errorf("%s: %w", LogFile, err)
	}
	state, _ = f.watch()
	return state, nil
}

func checkPages(path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if info.Size() == 0 {
		return errors.New("it is empty")
	}
	db, err := bbolt.Open(path, 0o600, &bbolt.Options{Timeout: fileLockTimeout, ReadOnly: true, PreLoadFreelist: true})
	if err != nil {
		return err
	}
	defer db.Close()
	return db.View(func(tx *bbolt.Tx) error {
		if tx.Size() > info.Size() {
			return errors.New("it is cut short")
		}
		// Check runs on a goroutine of its own, where a fault would be fatal, so each page is visited here first.
		err := tx.ForEach(func(_ []byte, bucket *bbolt.Bucket) error {
			return bucket.ForEach(func(_, _ []byte) error { return nil })
		})
		for problem := range tx.Check() {
			err = cmp.Or(err, problem)
		}
		return err
	})
}

func readSnapshot(dir string, into *fsm) (newest raft.SnapshotMeta, err error) {
	if _, err := os.Stat(filepath.Join(dir, SnapshotFolder)); errors.Is(err, os.ErrNotExist) {
		return newest, nil
	}
	snapshots, err := raft.NewFileSnapshotStoreWithLogger(dir, keptSnapshots, hclog.NewNullLogger())
	if err != nil {
		return newest, err
	}
	all, err := snapshots.List()
	if err != nil || len(all) == 0 {
		return newest, err
	}
	_, content, err := snapshots.Open(all[0].ID)
	if err != nil {
		return newest, fmt.Errorf("%s: %w", all[0].ID, err)
	}
	defer content.Close()
	return *all[0], into.Restore(content)
}

func replay(dir string, after raft.SnapshotMeta, into *fsm) error {
	log, err := openLog(dir, true, nil)
	if err != nil {
		return err
	}
	defer log.Close()
	first, firstErr := log.FirstIndex()
	last, lastErr := log.LastIndex()
	if err := errors.Join(firstErr, lastErr); err != nil {
		return err
	}
	var entry raft.Log
	// Entries from before the snapshot may still be sent to a server that is behind. They need not reach up to it.
	for index := first; index > 0 && index <= min(after.Index, last); index++ {
		if err := log.GetLog(index, &entry); errors.Is(err, raft.ErrLogNotFound) {
			break
		} else if err != nil {
			return err
		}
	}
	for index := after.Index + 1; index <= last; index++ {
		if err := log.GetLog(index, &entry); errors.Is(err, raft.ErrLogNotFound) {
			return fmt.Errorf("entry %d is missing, or the snapshot that holds it", index)
		} else if err != nil {
			return err
		}
		if entry.Type == raft.LogCommand {
			into.Apply(&entry)
		}
	}
	if term, _ := log.GetUint64(termKey); term < entry.Term { // none counts as 0
		return errors.New("its term is behind its entries")
	}
	return context.Cause(into.healthy)
}
