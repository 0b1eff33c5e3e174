package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/hashicorp/raft"
)

// errStale means that a change was worked out from a state that has since moved on.
var errStale = errors.New("the state changed during the write")

// fsm adapts State to Raft. After data that it cannot read it takes no more,
// and ends its context with the cause.
type fsm struct {
	healthy context.Context
	fail    context.CancelCauseFunc

	mu      sync.Mutex
	state   State
	changed chan struct{}
}

func newFSM() *fsm {
	f := &fsm{changed: make(chan struct{})}
	f.healthy, f.fail = context.WithCancelCause(context.Background())
	return f
}

func (f *fsm) watch() (State, <-chan struct{}) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.state, f.changed
}

func (f *fsm) publish(state State) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.state = state
	close(f.changed)
	f.changed = make(chan struct{})
}

// Apply returns nil or an error.
func (f *fsm) Apply(entry *raft.Log) any {
	c, err := decodeChange(entry.Data)
	if err != nil {
		f.fail(fmt.Errorf("cannot read log entry %d: %w", entry.Index, err))
	}
	if f.healthy.Err() != nil {
		return context.Cause(f.healthy)
	}
	state, _ := f.watch()
	if c.Version != state.Version+1 {
		return errStale
	}
	f.publish(state.with(c))
	return nil
}

// StoreConfiguration implements raft.ConfigurationStore. Without that, Raft does not count a change of
// its configuration as applied, and takes no snapshot until another write has followed.
func (f *fsm) StoreConfiguration(uint64, raft.Configuration) {}

func (f *fsm) Snapshot() (raft.FSMSnapshot, error) {
	state, _ := f.watch()
	return snapshot{state}, context.Cause(f.healthy)
}

func (f *fsm) Restore(source io.ReadCloser) error {
	data, err := io.ReadAll(source)
	if err != nil {
		return err
	}
	c, err := decodeChange(data)
	if err != nil {
		f.fail(fmt.Errorf("cannot read a snapshot: %w", err))
	}
	if f.healthy.Err() != nil {
		return context.Cause(f.healthy)
	}
	f.publish(State{}.with(c))
	return nil
}

type snapshot struct{ state State }

func (s snapshot) Persist(sink raft.SnapshotSink) error {
	if err := json.NewEncoder(sink).Encode(s.state.snapshot()); err != nil {
		return errors.Join(err, sink.Cancel())
	}
	return sink.Close()
}

func (snapshot) Release() {}
