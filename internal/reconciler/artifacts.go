package reconciler

import (
	"fmt"
	"time"

	"github.com/orchd/orchd/internal/spec"
)

// maxSends bounds the memory and bandwidth that artifacts take.
const maxSends = 8

// sender is the loop's memory of the artifacts on their way to one host.
type sender struct {
	sending bool
	// sent has when each arrived, which an observation from before does not know.
	sent map[string]time.Time
	// unsent has those that have failed to arrive.
	unsent map[string]sendFailure
}

type sendFailure struct {
	err     error
	tries   int
	retryAt time.Time
}

// lacking returns the hash of the first of the artifacts that is not on the host, or "".
func (h *host) lacking(artifacts []spec.Artifact) string {
	for _, a := range artifacts {
		if !h.report.Artifacts[a.SHA256] && !h.sent[a.SHA256].After(h.began) {
			return a.SHA256
		}
	}
	return ""
}

// sendArtifacts sends one that a daemon needs now, or will when its turn in a rollout comes.
func (r *Reconciler) sendArtifacts(h *host, daemons []*daemon) {
	for _, d := range daemons {
		if h.sending || r.sends == maxSends || !h.usable() || r.paused {
			return
		}
		if d.described == nil || d.Going() || d.svc.Paused {
			continue
		}
		hash := h.lacking(d.described.Process.Artifacts)
		if hash == "" {
			hash = h.lacking(d.svc.Generic().Artifacts)
		}
		if hash != "" && r.due(h.unsent[hash].retryAt) {
			r.send(h, hash)
		}
	}
}

func (r *Reconciler) send(h *host, hash string) {
	h.sending = true
	r.sends++
	machine := h.machine
	r.spawn(func() func() {
		content, err := r.cfg.OpenArtifact(r.term, hash)
		if err == nil {
			err = machine.Send(r.term, hash, content)
			content.Close()
		}
		return func() {
			h.sending = false
			r.sends--
			if err == nil {
				h.sent[hash] = time.Now().Add(time.Nanosecond)
				delete(h.unsent, hash)
				return
			}
			tries := h.unsent[hash].tries + 1
			h.unsent[hash] = sendFailure{fmt.Errorf("cannot send artifact %.12s: %w", hash, err), tries, time.Now().Add(backoff(tries, maxBackoff))}
		}
	})
}
