package api

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/status"
	"github.com/orchd/orchd/internal/store"
)

// UpgradeFormat moves the cluster to the newest format. It returns a *status.Refusal that names the servers which hold that back.
func (a *API) UpgradeFormat(ctx context.Context) error {
	if a.cfg.Store.State().Format() == store.Format {
		return nil
	}
	// No server may take a seat between the question and the write.
	a.seating.Lock()
	defer a.seating.Unlock()
	var obstacles []string
	for _, m := range a.probeMembers(ctx) {
		switch {
		case !m.answers:
			obstacles = append(obstacles, fmt.Sprintf("server %s does not answer; start it with this release, or run orchctl cluster remove %[1]s", m.Name))
		case m.Format < store.Format:
			obstacles = append(obstacles, fmt.Sprintf("server %s reads only format %d; upgrade it", m.Name, m.Format))
		}
	}
	if len(obstacles) > 0 {
		return &status.Refusal{Reason: strings.Join(obstacles, "\n  ")}
	}
	return a.cfg.Store.Update(ctx, func(state *store.State) error {
		state.Upgrade(time.Now())
		return nil
	})
}

// withNewestFormat runs a write. If that needs a newer format, it upgrades the cluster and runs the write again.
func (a *API) withNewestFormat(ctx context.Context, write func() error) error {
	err := write()
	if !needsNewerFormat(err) {
		return err
	}
	if obstacle := a.UpgradeFormat(ctx); obstacle != nil {
		return fmt.Errorf("%w, which every server has to read first:\n  %w", err, obstacle)
	}
	return write()
}

func needsNewerFormat(err error) bool {
	_, needs := errors.AsType[*store.FormatError](err)
	return needs
}

// formatWarnings has a line for each server that keeps the cluster at an earlier format.
func formatWarnings(state store.State, cluster apiv1.Cluster) (warnings []string) {
	for _, server := range cluster.Servers {
		if server.Format != 0 && server.Format < store.Format {
			warnings = append(warnings, fmt.Sprintf("server %s runs an earlier release, which keeps the cluster at format %d", server.Name, state.Format()))
		}
	}
	return warnings
}
