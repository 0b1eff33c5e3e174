package store

import (
	"bytes"
	"fmt"

	"github.com/orchd/orchd/internal/pki"
	"github.com/orchd/orchd/internal/services"
)

// Record is a services.Record as it is stored.
type Record struct {
	Name  string     `json:"name"`
	Value pki.Sealed `json:"value"`
}

// Key implements Row.
func (r Record) Key() string { return r.Name }

func (r Record) purpose() string { return "record " + r.Name }

// Records opens those of the state whose key starts with the prefix.
func (v *Vault) Records(state State, prefix string) (records []services.Record, err error) {
	key, err := state.Cluster.SealingKey(v.keys)
	if err != nil {
		return nil, err
	}
	for _, r := range state.Records.Under(prefix) {
		value, err := r.open(key)
		if err != nil {
			return nil, err
		}
		records = append(records, services.Record{Key: r.Name, Value: value})
	}
	return records, nil
}

// open never returns nil, which stands for no record.
func (r Record) open(key pki.SealingKey) ([]byte, error) {
	value, err := key.Open(r.purpose(), r.Value)
	return append([]byte{}, value...), err
}

func sameRecord(a, b []byte) bool { return (a == nil) == (b == nil) && bytes.Equal(a, b) }

// WriteRecords makes the writes in the state. After an error, the state has to be dropped.
func (v *Vault) WriteRecords(state *State, writes []services.RecordWrite) error {
	key, err := state.Cluster.SealingKey(v.keys)
	if err != nil {
		return err
	}
	for _, w := range writes {
		r := Record{Name: w.Key}
		var current []byte
		if stored, exists := state.Records.Get(w.Key); exists {
			if current, err = stored.open(key); err != nil {
				return err
			}
		}
		switch {
		case !sameRecord(current, w.Old):
			return fmt.Errorf("record %s: %w", w.Key, services.ErrOvertaken)
		case w.New == nil:
			state.Records.Delete(w.Key)
		case !sameRecord(current, w.New):
			r.Value = key.Seal(r.purpose(), w.New)
			state.Records.Put(r)
		}
	}
	return nil
}

// DriverEvent returns a driver's event as it is stored.
func DriverEvent(e services.Event) Event {
	return Event{Type: e.Type, Service: e.Service, Daemon: e.Daemon, Host: e.Host, Message: e.Message}
}
