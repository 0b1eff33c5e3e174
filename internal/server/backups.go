package server

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/autobackup"
	"github.com/orchd/orchd/internal/client"
	"github.com/orchd/orchd/internal/pki"
	"github.com/orchd/orchd/internal/store"
)

const (
	backupFolder = "backups"
	// backupReportPath is followed by the name of the server that is asked. One of the earlier release passes the
	// request on to the leader, which must not answer for it.
	backupReportPath = "/peer/backups/"
	maxBackupReport  = 64 << 10
	// catchUpTimeout bounds the wait for a leader's word, and for the writes that it names.
	catchUpTimeout = 15 * time.Second
	// backupReportsEvery is how often a leader asks the other servers, for the web page.
	backupReportsEvery = 15 * time.Second
)

// checkBackupDir refuses a file, and a place in the folders whose files the server reads as its own, and deletes.
func checkBackupDir(dir *dataDir, backupDir string) error {
	if backupDir == "" {
		return nil
	}
	if found, err := os.Stat(backupDir); err == nil && !found.IsDir() {
		return badSetting("--backup-dir %s is not a folder", backupDir)
	}
	for _, own := range []string{artifactFolder, store.SnapshotFolder} {
		if strings.HasPrefix(realPath(backupDir)+"/", realPath(dir.path(own))+"/") {
			return badSetting("--backup-dir %s is in the data folder's %s/, which is for the server's own files; choose another folder", backupDir, own)
		}
	}
	return nil
}

// realPath makes a path absolute, and follows the links in as much of it as exists.
func realPath(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(realPath(parent), filepath.Base(path))
	}
	return path
}

func (s *Server) openBackups(dir *dataDir, settings autobackup.Settings, transport http.RoundTripper) {
	settings.Dir = cmp.Or(settings.Dir, dir.path(backupFolder))
	s.backups = &backups{
		name: s.id.Name, transport: transport, last: map[string]*autobackup.Report{},
		Keeper: autobackup.New(autobackup.Config{Settings: settings, ClusterID: s.id.ClusterID, Server: s.id.Name, Take: s.takeBackup, Keys: s.keysInUse, Log: s.log}),
	}
}

func (s *Server) keysInUse() (_ autobackup.Keys, changed <-chan struct{}) {
	sealing, changed := s.keys.watchID()
	return autobackup.Keys{Sealing: sealing, SSH: s.store.Stale().Cluster.OwnSSHKey()}, changed
}

func (s *Server) takeBackup(ctx context.Context) (autobackup.Backup, error) {
	if err := s.catchUp(ctx); err != nil {
		return nil, fmt.Errorf("%w: %w", autobackup.ErrBehind, err)
	}
	return s.control.BackUpUnrecorded(ctx)
}

// catchUp returns once this server has every write that was committed before the call. It announces itself as the voter
// that it is: a leader of any release answers that with its version, once a majority has confirmed its lead, and writes nothing.
func (s *Server) catchUp(ctx context.Context) error {
	leader := s.store.Leader()
	if leader.Name == "" {
		return fmt.Errorf("%s knows no leader", s.id.Name)
	}
	if !slices.Contains(s.store.Members(), store.Member{Name: s.id.Name, Address: s.address, Voter: true}) {
		return fmt.Errorf("%s has yet to become a voter", s.id.Name)
	}
	ctx, cancel := context.WithTimeout(ctx, catchUpTimeout)
	defer cancel()
	cluster := client.New([]string{leader.Address}, s.certs.PeerTLS(), "")
	defer cluster.Close()
	target, err := cluster.Announce(ctx, s.id.Name, apiv1.Announcement{Instance: s.id.Instance, Address: s.address, Voter: true})
	if err != nil {
		return fmt.Errorf("asking %s: %w", leader.Name, err)
	}
	return s.awaitVersion(ctx, target.Version)
}

// followBackups keeps the servers' last reports recent, until the term ends.
func (s *Server) followBackups(term context.Context) {
	for {
		s.control.AskAboutBackups(term, s.control.ServersByHeartbeat())
		select {
		case <-term.Done():
			return
		case <-time.After(backupReportsEvery):
		}
	}
}

// backups is this server's Keeper, and what it has heard of the others'. It implements control.Backups.
type backups struct {
	*autobackup.Keeper
	name      string
	transport http.RoundTripper

	mu   sync.Mutex
	last map[string]*autobackup.Report
}

func (b *backups) Ask(ctx context.Context, server store.Member) *autobackup.Report {
	if server.Name == b.name {
		return b.Last(server.Name)
	}
	report := b.fetch(ctx, server)
	// A caller that has left has learnt nothing about the server.
	if ctx.Err() == nil {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.last[server.Name] = report
	}
	return report
}

func (b *backups) Last(server string) *autobackup.Report {
	if server == b.name {
		return new(b.Report())
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.last[server]
}

// fetch returns nil if the server gives no report.
func (b *backups) fetch(ctx context.Context, server store.Member) *autobackup.Report {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, "https://"+server.Address+backupReportPath+server.Name, nil)
	if err != nil {
		return nil
	}
	resp, err := b.transport.RoundTrip(req)
	if err != nil {
		return nil
	}
	defer resp.Body.Close()
	var report autobackup.Report
	if resp.StatusCode != http.StatusOK || json.NewDecoder(io.LimitReader(resp.Body, maxBackupReport)).Decode(&report) != nil {
		return nil
	}
	return &report
}

// withReport answers other servers about this one's backups, whoever leads.
func (b *backups) withReport(api http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !pki.IsPeer(r.TLS) || r.URL.Path != backupReportPath+b.name {
			api.ServeHTTP(w, r)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(b.Report()) // the peer may have gone
	})
}
