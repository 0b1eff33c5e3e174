package store

import (
	"context"
	"sync"
)

// Memory is a state with a Store's Watch and Update, but with no Raft and no disk.
type Memory struct {
	fsm     *fsm
	writing sync.Mutex
}

// NewMemory returns an empty one.
func NewMemory() *Memory { return &Memory{fsm: newFSM()} }

// Watch is Store.Watch.
func (m *Memory) Watch() (State, <-chan struct{}) { return m.fsm.watch() }

// Update is Store.Update.
func (m *Memory) Update(ctx context.Context, edit func(*State) error) error {
	m.writing.Lock()
	defer m.writing.Unlock()
	base, _ := m.Watch()
	next := base
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err := edit(&next); err != nil {
		return err
	}
	if err := next.CheckFormat(); err != nil {
		return err
	}
	if c, changed := next.changeFrom(base); changed {
		m.fsm.publish(base.with(c))
	}
	return nil
}
