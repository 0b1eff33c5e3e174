package server

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/autobackup"
	"github.com/orchd/orchd/internal/client"
	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/pki"
	"github.com/orchd/orchd/internal/store"
)

const (
	// joinTimeout fits within the time that systemd allows a start.
	joinTimeout = time.Minute
	voterCheck  = 3 * time.Second
)

// SettingError means that the server cannot start as configured, however often it is tried.
type SettingError struct{ Err error }

func (e *SettingError) Error() string { return e.Err.Error() }
func (e *SettingError) Unwrap() error { return e.Err }

func badSetting(format string, args ...any) error { return &SettingError{fmt.Errorf(format, args...)} }

// identify loads the folder's identity, or founds or joins a cluster to get one.
func identify(ctx context.Context, dir *dataDir, cfg Config) (*identity, error) {
	var token pki.JoinToken
	var err error
	if cfg.Join != "" {
		if token, err = pki.ParseJoinToken(cfg.Join); err != nil {
			return nil, &SettingError{err}
		}
	}
	id, err := dir.load()
	if err != nil {
		return nil, err
	}
	if id != nil {
		return id, id.agreesWith(cfg, token)
	}

	if cfg.Join == "" && autobackup.HasBackups(dir.path(backupFolder)) {
		return nil, badSetting("%s has no state, but has the backups of a cluster; orchd restore one of them, give --join, or move them away to start a new cluster", cfg.DataDir)
	}
	if id, err = newIdentity(cfg.Name); err != nil {
		return nil, err
	}
	if id.Seeds = token.Servers; cfg.Join == "" {
		id.ClusterID, id.sealing = pki.NewID(), pki.NewSealingKey()
		id.CA, err = pki.NewCA(id.sealing, id.ClusterID, time.Now())
	} else {
		err = id.redeem(ctx, token)
	}
	if err != nil {
		return nil, err
	}
	return id, dir.create(id)
}

func newIdentity(name string) (*identity, error) {
	hostname, _ := os.Hostname() // an empty name is refused below
	short, _, _ := strings.Cut(hostname, ".")
	id := &identity{Format: identityFormat, Name: cmp.Or(name, short), Instance: pki.NewID()}
	if err := inventory.ValidateHostName(id.Name); err != nil {
		return nil, badSetting("--name: %w", err)
	}
	return id, nil
}

// agreesWith lets a join token stay in the settings after it has been used.
func (id *identity) agreesWith(cfg Config, token pki.JoinToken) error {
	ca, err := pki.ParseCert(id.CA.CertPEM)
	switch {
	case err != nil:
		return err
	case cfg.Name != "" && cfg.Name != id.Name:
		return badSetting("%s belongs to server %s, which cannot be renamed to %s", cfg.DataDir, id.Name, cfg.Name)
	case cfg.Join != "" && token.CAPin != pki.Pin(ca) && !slices.Contains(id.FormerCAs, token.CAPin):
		return badSetting("%s belongs to another cluster than the join token's; to join, start with an empty data folder", cfg.DataDir)
	}
	return nil
}

func (id *identity) redeem(ctx context.Context, token pki.JoinToken) error {
	cluster := client.New(token.Servers, pki.PinnedTLS(token.CAPin), token.Secret)
	defer cluster.Close()
	grant, err := cluster.Join(ctx, apiv1.JoinRequest{Name: id.Name, Instance: id.Instance})
	if status := client.StatusOf(err); status >= 400 && status < 500 {
		return badSetting("cannot join: %w", err)
	}
	if err != nil {
		return fmt.Errorf("cannot join: %w", err)
	}
	id.ClusterID, id.CA, id.Lineage = grant.ClusterID, grant.CA, grant.Lineage
	id.sealing, err = pki.ParseSealingKey(grant.SealingKey)
	return err
}

// becomeVoter makes this server a voter at its address. It votes only once it has caught up.
func (s *Server) becomeVoter(ctx context.Context) error {
	members := s.store.Members()
	addresses := slices.Clone(s.id.Seeds)
	for _, m := range members {
		if m.Name == s.id.Name {
			m.Address = s.address
		}
		addresses = append(addresses, m.Address)
	}
	cluster := client.New(addresses, s.certs.PeerTLS(), "")
	defer cluster.Close()
	ctx, cancel := context.WithTimeout(ctx, joinTimeout)
	defer cancel()

	announcement := apiv1.Announcement{Instance: s.id.Instance, Address: s.address}
	target, err := cluster.Announce(ctx, s.id.Name, announcement)
	if err != nil {
		return err
	}
	if err := s.awaitVersion(ctx, target.Version); err != nil {
		return err
	}
	announcement.Voter = true
	_, err = cluster.Announce(ctx, s.id.Name, announcement)
	return err
}

// awaitVersion returns once this server's state has reached the version.
func (s *Server) awaitVersion(ctx context.Context, version uint64) error {
	for state, changed := s.store.Watch(); state.Version < version; state, changed = s.store.Watch() {
		select {
		case <-changed:
		case <-ctx.Done():
			return fmt.Errorf("catching up with the leader: %w", context.Cause(ctx))
		}
	}
	return nil
}

// stayVoter is becomeVoter for a member, which has to serve even while there is no leader to ask.
// It also asks when it has lost the leader, and so finds out that it has been removed.
func (s *Server) stayVoter(ctx context.Context) {
	var lost bool
	var warned string
	for ctx.Err() == nil {
		isVoter := slices.Contains(s.store.Members(), store.Member{Name: s.id.Name, Address: s.address, Voter: true})
		wasLost := lost
		if lost = s.store.Leader().Name == ""; !isVoter || lost && wasLost {
			switch err := s.becomeVoter(ctx); {
			case client.StatusOf(err) == http.StatusForbidden:
				s.stop(badSetting("%w: it has been removed; to join again, start with an empty data folder", err))
			case err != nil && ctx.Err() == nil && err.Error() != warned:
				warned = err.Error()
				s.log.Warn("cannot announce this server to a leader", "error", err)
			}
		}
		select {
		case <-ctx.Done():
		case <-time.After(voterCheck):
		}
	}
}
