package server

import (
	"net/http"
	"strings"
	"time"

	"github.com/orchd/orchd/internal/artifact"
	"github.com/orchd/orchd/internal/pki"
)

const (
	artifactFolder = "artifacts"
	sweepEvery     = time.Minute
)

func (s *Server) openArtifacts(dir *dataDir, transport http.RoundTripper) error {
	folder, err := artifact.OpenFolder(dir.path(artifactFolder))
	s.artifacts = &artifact.Cluster{Folder: folder, Running: s.running, Transport: transport, Peers: func() (peers []artifact.Peer) {
		for _, m := range s.store.Members() {
			if m.Name != s.id.Name {
				peers = append(peers, artifact.Peer{Address: m.Address, Voter: m.Voter})
			}
		}
		return peers
	}}
	return err
}

// withArtifacts answers other servers about this one's own artifacts, whoever leads.
func (s *Server) withArtifacts(api http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if pki.IsPeer(r.TLS) && strings.HasPrefix(r.URL.Path, artifact.PeerPath) {
			s.artifacts.ServeHTTP(w, r)
		} else {
			api.ServeHTTP(w, r)
		}
	})
}

// keepArtifacts fetches those that kept revisions use, and collects the rest.
func (s *Server) keepArtifacts() {
	for {
		state, changed := s.store.Watch()
		used := state.Artifacts()
		// A server that is cut off does not know what is in use by now.
		if s.store.Leader().Name != "" {
			for hash := range used {
				if err := s.artifacts.Fetch(s.running, hash); err != nil && s.running.Err() == nil {
					s.log.Warn("cannot fetch an artifact", "sha256", hash, "error", err)
				}
			}
			if err := s.artifacts.Collect(time.Now(), used); err != nil {
				s.log.Warn("cannot collect artifacts", "error", err)
			}
		}
		sweep := time.After(sweepEvery)
		for latest := state; latest.Revisions.Same(state.Revisions) && sweep != nil; latest, changed = s.store.Watch() {
			select {
			case <-s.running.Done():
				return
			case <-sweep:
				sweep = nil
			case <-changed:
			}
		}
	}
}
