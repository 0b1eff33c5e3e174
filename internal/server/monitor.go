package server

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/orchd/orchd/internal/metrics"
	"github.com/orchd/orchd/internal/status"
	"github.com/orchd/orchd/internal/store"
)

// alarming events are logged as warnings.
var alarming = []string{
	"DaemonCrashed", "DaemonFailed", "DowntimeAccepted", "GateRefused", "HookFailed", "HostError", "HostOffline",
	"OperationFailed", "RevisionFailed", "RolledBack", "DataLossAccepted", "ServiceDegraded", "ServiceFailed",
}

// scraped implements metrics.Source.
type scraped struct{ *Server }

func (s scraped) Standing() metrics.Standing {
	members, leader := s.store.Members(), s.store.Leader().Name
	standing := metrics.Standing{Leads: leader == s.id.Name, HasLeader: leader != "", Servers: len(members), Changes: s.store.Stale().Version}
	standing.Backups = s.backups.Report()
	for _, m := range members {
		if !s.store.SilentSince(m.Name).IsZero() {
			standing.Silent++
		}
	}
	return standing
}

func (s scraped) View(ctx context.Context) (view *status.View) {
	if fleet := s.fleet(); fleet != nil {
		view, _ = fleet.View(ctx) // nil says it all, and an alert rule watches for that
	}
	return view
}

// keysForLogin is SSHKeys for a pool, which asks once for each login.
func (s *Server) keysForLogin() ([]ssh.Signer, error) {
	s.metrics.Login()
	return s.SSHKeys()
}

// countRoundTrips returns what measures those to one host.
func (s *Server) countRoundTrips(host string) func(time.Duration, error) {
	return func(took time.Duration, err error) {
		s.metrics.RoundTrip(took, err)
		// An error may quote the host's output, which has not been masked yet.
		s.log.LogAttrs(s.running, slog.LevelDebug, "round trip", slog.String("host", host), slog.Float64("seconds", took.Seconds()), slog.Bool("replied", err == nil))
	}
}

// logEvents logs each event after the one with this number, until the term ends.
func (s *Server) logEvents(term context.Context, last uint64) {
	for ended := false; ; {
		state, changed := s.store.Watch()
		for last < state.Counters.Event {
			last++
			if e, kept := state.Events.Get(store.Event{Seq: last}.Key()); kept {
				s.logEvent(term, e)
			}
		}
		if ended {
			return
		}
		select {
		case <-term.Done():
			ended = true
		case <-changed:
		}
	}
}

func (s *Server) logEvent(ctx context.Context, e store.Event) {
	level := slog.LevelInfo
	if slices.Contains(alarming, e.Type) {
		level = slog.LevelWarn
	}
	attrs := []slog.Attr{
		slog.Uint64("seq", e.Seq), slog.String("type", e.Type), slog.String("service", e.Service), slog.String("daemon", e.Daemon),
		slog.String("host", e.Host), slog.String("message", e.Message),
	}
	s.log.LogAttrs(ctx, level, "event", slices.DeleteFunc(attrs, func(a slog.Attr) bool { return a.Value.String() == "" })...)
}
