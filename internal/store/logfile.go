package store

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"path/filepath"
	"sync"

	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"
	"go.etcd.io/bbolt"
)

// LogFile is the Raft log's name in the data folder.
const LogFile = "raft.db"

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// logFile is Raft's log, with a checksum on each entry, which bbolt does not have.
// The checksum is in the entry's Extensions on disk only.
type logFile struct {
	// replacing is held for writing while db is replaced or closed.
	replacing sync.RWMutex
	db        *raftboltdb.BoltStore
	closed    bool

	path string
	// onFailure hears of each write that fails.
	onFailure func(error)
}

func openLog(dir string, readOnly bool, onFailure func(error)) (*logFile, error) {
	path := filepath.Join(dir, LogFile)
	db, err := openBolt(path, readOnly)
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", path, err)
	}
	return &logFile{db: db, path: path, onFailure: onFailure}, nil
}

func openBolt(path string, readOnly bool) (*raftboltdb.BoltStore, error) {
	return raftboltdb.New(raftboltdb.Options{Path: path, BoltOptions: &bbolt.Options{Timeout: fileLockTimeout, ReadOnly: readOnly}})
}

func checksum(entry *raft.Log) []byte {
	header := fmt.Appendf(nil, "%d %d %d ", entry.Index, entry.Term, entry.Type)
	return binary.BigEndian.AppendUint32(nil, crc32.Update(crc32.Checksum(header, castagnoli), castagnoli, entry.Data))
}

// GetLog fails for an entry whose checksum is wrong. It takes one that has no checksum as it is, because format 1
// allows that: internal/server/testdata/format-1.zip, which every release has to open, has such entries.
func (l *logFile) GetLog(index uint64, entry *raft.Log) error {
	l.replacing.RLock()
	defer l.replacing.RUnlock()
	*entry = raft.Log{}
	if err := l.db.GetLog(index, entry); err != nil {
		return err
	}
	wrongSum := len(entry.Extensions) > 0 && !bytes.Equal(entry.Extensions, checksum(entry))
	if entry.Index != index || wrongSum {
		return fmt.Errorf("entry %d does not match its checksum", index)
	}
	entry.Extensions = nil
	return nil
}

func (l *logFile) StoreLog(entry *raft.Log) error { return l.StoreLogs([]*raft.Log{entry}) }

func (l *logFile) StoreLogs(entries []*raft.Log) error {
	summed := make([]*raft.Log, len(entries))
	for i, entry := range entries {
		summed[i] = new(*entry)
		summed[i].Extensions = checksum(entry)
	}
	l.replacing.RLock()
	defer l.replacing.RUnlock()
	return l.written(l.db.StoreLogs(summed))
}

func (l *logFile) DeleteRange(first, last uint64) error {
	l.replacing.RLock()
	defer l.replacing.RUnlock()
	return l.db.DeleteRange(first, last)
}

func (l *logFile) FirstIndex() (uint64, error) {
	l.replacing.RLock()
	defer l.replacing.RUnlock()
	return l.db.FirstIndex()
}

func (l *logFile) LastIndex() (uint64, error) {
	l.replacing.RLock()
	defer l.replacing.RUnlock()
	return l.db.LastIndex()
}

func (l *logFile) Get(key []byte) ([]byte, error) {
	l.replacing.RLock()
	defer l.replacing.RUnlock()
	return l.db.Get(key)
}

func (l *logFile) GetUint64(key []byte) (uint64, error) {
	l.replacing.RLock()
	defer l.replacing.RUnlock()
	return l.db.GetUint64(key)
}

func (l *logFile) Set(key, value []byte) error {
	l.replacing.RLock()
	defer l.replacing.RUnlock()
	return l.written(l.db.Set(key, value))
}

func (l *logFile) SetUint64(key []byte, value uint64) error {
	l.replacing.RLock()
	defer l.replacing.RUnlock()
	return l.written(l.db.SetUint64(key, value))
}

func (l *logFile) Close() error {
	l.replacing.Lock()
	defer l.replacing.Unlock()
	l.closed = true
	return l.db.Close()
}

func (l *logFile) written(err error) error {
	if err != nil {
		l.onFailure(fmt.Errorf("cannot write %s: %w", l.path, err))
	}
	return err
}
