package reconciler

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"sync/atomic"
	"time"

	"github.com/orchd/orchd/internal/backoff"
)

const (
	// maxSends bounds the memory and bandwidth that artifacts take.
	maxSends = 8
	// A transfer that makes no progress for sendStall takes no bandwidth, so it does not count against maxSends.
	sendStall = 3 * time.Second
)

// transfer is the content of one artifact on its way to one host.
type transfer struct {
	io.ReadCloser
	// progressed is when it was opened or last read. It is nil while the server is still fetching it.
	progressed atomic.Pointer[time.Time]
}

func (t *transfer) Read(buffer []byte) (int, error) {
	t.progressed.Store(new(time.Now()))
	return t.ReadCloser.Read(buffer)
}

// stallsAt is when the transfer stops counting, unless it makes progress before.
func (t *transfer) stallsAt() time.Time {
	if last := t.progressed.Load(); last != nil {
		return last.Add(sendStall)
	}
	return time.Now().Add(sendStall)
}

// sender is the loop's memory of the artifacts on their way to one host.
type sender struct {
	sending bool
	// sent has when each arrived, which an observation from before does not know.
	sent map[string]time.Time
	// unsent has those that have failed to arrive.
	unsent map[string]backoff.Backoff
}

func newSender() sender {
	return sender{sent: map[string]time.Time{}, unsent: map[string]backoff.Backoff{}}
}

// missingArtifact returns the first of the hashes that is not on the host, or "".
func (h *host) missingArtifact(hashes []string) string {
	for _, hash := range hashes {
		if !h.report.Artifacts[hash] && !h.sent[hash].After(h.began) {
			return hash
		}
	}
	return ""
}

// sendArtifacts sends one that a daemon needs now, or will when its turn in a rollout comes.
func (r *Reconciler) sendArtifacts(h *host, now time.Time) {
	if h.sending || !h.usable() {
		return
	}
	for _, d := range h.daemons {
		if d.Going() || d.service.policy.Paused {
			continue
		}
		// One that keeps failing must not hold up the revision that replaces it.
		hash := cmp.Or(r.dueArtifact(h, r.ownNeeds(d), now), r.dueArtifact(h, r.upcomingNeeds(d), now))
		if hash == "" {
			continue
		}
		if free := r.nextSendAt(now); free.After(now) {
			r.throttled.Add(h.Name)
			r.syncAt = earliest(r.syncAt, free)
			return
		}
		r.send(h, hash)
		return
	}
}

// dueArtifact returns the next hash to send, or "". It queues the host for one that is backing off.
func (r *Reconciler) dueArtifact(h *host, n needs, now time.Time) string {
	hash := cmp.Or(h.missingArtifact(n.artifacts), h.missingArtifact(n.layers))
	if attempts := h.unsent[hash]; !attempts.Due(now) {
		r.hostQueue.addAt(h.Name, attempts.At)
		return ""
	}
	return hash
}

// nextSendAt is the zero time if another transfer may begin now, and otherwise the earliest that one may stall.
func (r *Reconciler) nextSendAt(now time.Time) time.Time {
	var stalls []time.Time
	for _, t := range r.transfers {
		if at := t.stallsAt(); at.After(now) {
			stalls = append(stalls, at)
		}
	}
	if len(stalls) < maxSends {
		return time.Time{}
	}
	return slices.MinFunc(stalls, time.Time.Compare)
}

func (r *Reconciler) send(h *host, hash string) {
	h.sending = true
	t := &transfer{}
	r.transfers = append(r.transfers, t)
	machine := h.machine
	r.spawn(func() func() {
		content, err := r.cfg.OpenArtifact(r.term, hash)
		if err == nil {
			t.ReadCloser = content
			t.progressed.Store(new(time.Now()))
			err = machine.Send(r.term, hash, t)
			content.Close()
		}
		return func() {
			r.transfers = slices.DeleteFunc(r.transfers, func(other *transfer) bool { return other == t })
			h.endSend(hash, err)
			r.hostQueue.add(h.Name)
			r.queueServicesOn(h)
		}
	})
}

func (s *sender) endSend(hash string, err error) {
	s.sending = false
	if err == nil {
		s.sent[hash] = time.Now().Add(time.Nanosecond)
		delete(s.unsent, hash)
		return
	}
	attempts := s.unsent[hash]
	attempts.Record(fmt.Errorf("cannot send artifact %.12s: %w", hash, err), time.Now(), backoff.Longest)
	s.unsent[hash] = attempts
}
