package store

import (
	"fmt"
	"strings"
	"time"
)

const (
	// MaxAudit is how many entries the audit trail keeps; the oldest go first.
	MaxAudit = 20_000
	// An entry keeps maxAuditText bytes of its changes.
	maxAuditText = 8 << 10
	maxAuditLine = 1000
)

// AuditEntry is one change that somebody asked for.
type AuditEntry struct {
	Seq   uint64    `json:"seq"`
	Time  time.Time `json:"time"`
	Actor string    `json:"actor"`
	// Token is the ID of the caller's, since a name may be used again.
	Token   string   `json:"token,omitempty"`
	Action  string   `json:"action"`
	Request string   `json:"request,omitempty"`
	Subject string   `json:"subject,omitempty"`
	Changes []string `json:"changes,omitempty"`
}

// Key implements Row.
func (e AuditEntry) Key() string { return fmt.Sprintf("%020d", e.Seq) }

// Audit appends an entry, and returns it as it is kept.
func (s *State) Audit(now time.Time, e AuditEntry) AuditEntry {
	clip := func(text string) string { return strings.ToValidUTF8(text[:min(len(text), maxAuditLine)], "") }
	changes, size := e.Changes, 0
	e.Changes, e.Request, e.Subject = nil, clip(e.Request), clip(e.Subject)
	for i, line := range changes {
		if size += len(clip(line)); size > maxAuditText {
			e.Changes = append(e.Changes, fmt.Sprintf("and %d more lines", len(changes)-i))
			break
		}
		e.Changes = append(e.Changes, clip(line))
	}
	s.Counters.Audit++
	e.Seq, e.Time = s.Counters.Audit, now.UTC()
	s.Trail.Put(e)
	if e.Seq > MaxAudit {
		s.Trail.Delete(AuditEntry{Seq: e.Seq - MaxAudit}.Key())
	}
	return e
}
