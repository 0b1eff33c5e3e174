package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"time"

	"github.com/hashicorp/raft"

	"github.com/orchd/orchd/internal/store"
)

// disk is what a server has synced.
type disk struct {
	log *raft.InmemStore
	// snapshots has the newest first.
	snapshots []*snapshot
	// slow counts the faults under which a sync takes long.
	slow int
}

func newDisk() *disk { return &disk{log: raft.NewInmemStore()} }

// openDisk is a disk as one process has it. A write counts only once its sync has ended.
type openDisk struct {
	*disk
	world *world
	alive context.Context
}

func (d *disk) open(alive context.Context, w *world) store.Disk {
	opened := &openDisk{disk: d, world: w, alive: alive}
	return store.Disk{Log: opened, Snapshots: opened}
}

// haltIfDead never returns in a process that has crashed. An error would make Raft panic.
func (d *openDisk) haltIfDead() {
	if d.alive.Err() != nil {
		select {}
	}
}

// sync makes a write last. A crash in the middle of that mostly loses it.
func (d *openDisk) sync(write func() error) error {
	d.haltIfDead()
	length := between(500*time.Microsecond, 10*time.Millisecond)
	if d.slow > 0 {
		length *= 100
	}
	if !sleep(d.alive, length) && chance(0.7) {
		d.world.count("fault: unsynced write lost")
		d.haltIfDead()
	}
	defer d.haltIfDead()
	return write()
}

func (d *openDisk) StoreLogs(entries []*raft.Log) error {
	for _, entry := range entries {
		d.world.check.hasNoSecret("an entry of Raft's log", entry.Data)
	}
	return d.sync(func() error { return d.log.StoreLogs(entries) })
}

func (d *openDisk) StoreLog(entry *raft.Log) error { return d.StoreLogs([]*raft.Log{entry}) }

func (d *openDisk) DeleteRange(first, last uint64) error {
	return d.sync(func() error { return d.log.DeleteRange(first, last) })
}

func (d *openDisk) Set(key, value []byte) error {
	return d.sync(func() error { return d.log.Set(key, value) })
}

func (d *openDisk) SetUint64(key []byte, value uint64) error {
	return d.sync(func() error { return d.log.SetUint64(key, value) })
}

func (d *openDisk) GetLog(index uint64, entry *raft.Log) error {
	d.haltIfDead()
	return d.log.GetLog(index, entry)
}

func (d *openDisk) FirstIndex() (uint64, error)          { return d.log.FirstIndex() }
func (d *openDisk) LastIndex() (uint64, error)           { return d.log.LastIndex() }
func (d *openDisk) Get(key []byte) ([]byte, error)       { return d.log.Get(key) }
func (d *openDisk) GetUint64(key []byte) (uint64, error) { return d.log.GetUint64(key) }
func (*openDisk) Close() error                           { return nil }

// snapshot implements raft.SnapshotSink. It is on its disk once it has been closed.
type snapshot struct {
	bytes.Buffer
	meta   raft.SnapshotMeta
	disk   *openDisk
	closed bool
}

func (d *openDisk) Create(version raft.SnapshotVersion, index, term uint64, members raft.Configuration, membersIndex uint64, _ raft.Transport) (raft.SnapshotSink, error) {
	id := fmt.Sprint(term, "-", index, "-", d.world.now())
	return &snapshot{disk: d, meta: raft.SnapshotMeta{Version: version, ID: id, Index: index, Term: term, Configuration: members, ConfigurationIndex: membersIndex}}, nil
}

func (s *snapshot) ID() string { return s.meta.ID }

func (s *snapshot) Cancel() error {
	s.closed = true
	return nil
}

func (s *snapshot) Close() error {
	if s.closed {
		return nil
	}
	s.closed, s.meta.Size = true, int64(s.Len())
	s.disk.world.check.hasNoSecret("a snapshot", s.Bytes())
	return s.disk.sync(func() error {
		kept := append([]*snapshot{s}, s.disk.snapshots...)
		slices.SortStableFunc(kept, func(a, b *snapshot) int { return cmp.Compare(b.meta.Index, a.meta.Index) })
		s.disk.snapshots = kept[:min(len(kept), 2)]
		return nil
	})
}

func (d *openDisk) List() (listed []*raft.SnapshotMeta, _ error) {
	for _, s := range d.snapshots {
		listed = append(listed, &s.meta)
	}
	return listed, nil
}

func (d *openDisk) Open(id string) (*raft.SnapshotMeta, io.ReadCloser, error) {
	d.haltIfDead()
	for _, s := range d.snapshots {
		if s.meta.ID == id {
			return &s.meta, io.NopCloser(bytes.NewReader(s.Bytes())), nil
		}
	}
	return nil, nil, fs.ErrNotExist
}
