package store

import (
	"fmt"
	"slices"
	"time"

	"github.com/orchd/orchd/internal/spec"
)

const (
	// MaxEvents is how many events are kept; the oldest go first.
	MaxEvents = 5000
	// repeatWindow is how many events back a repeat is looked for.
	repeatWindow = 200
)

// repeating are the types that a lasting fault brings up again and again.
var repeating = []string{"DaemonCrashed", "DaemonFailed", "DaemonRepairing", "GateRefused", "HookFailed", "HostError"}

// Event is one thing that happened.
type Event struct {
	Seq     uint64    `json:"seq"`
	Time    time.Time `json:"time"`
	Type    string    `json:"type"`
	Service string    `json:"service,omitempty"`
	Daemon  string    `json:"daemon,omitempty"`
	Host    string    `json:"host,omitempty"`
	Message string    `json:"message"`
	// Repeats counts the earlier events that this one stands for.
	Repeats int `json:"repeats,omitempty"`
}

// Key implements Row.
func (e Event) Key() string { return fmt.Sprintf("%020d", e.Seq) }

// DaemonEvent returns an event about a daemon.
func DaemonEvent(d spec.Daemon, kind, message string) Event {
	return Event{Type: kind, Service: d.Service, Daemon: d.Name, Host: d.Host, Message: message}
}

// Record appends an event, in place of a recent one that it repeats.
func (s *State) Record(now time.Time, e Event) {
	last := s.Counters.Event
	for seq := last; seq > 0 && seq+repeatWindow > last && slices.Contains(repeating, e.Type); seq-- {
		old, _ := s.Events.Get(Event{Seq: seq}.Key())
		if old.Type == e.Type && old.Service == e.Service && old.Daemon == e.Daemon && old.Host == e.Host && old.Message == e.Message {
			e.Repeats = old.Repeats + 1
			s.Events.Delete(old.Key())
			break
		}
	}
	s.Counters.Event++
	e.Seq, e.Time = s.Counters.Event, now.UTC()
	s.Events.Put(e)
	if e.Seq > MaxEvents {
		s.Events.Delete(Event{Seq: e.Seq - MaxEvents}.Key())
	}
}
