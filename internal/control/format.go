package control

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/orchd/orchd/internal/store"
)

// UpgradeFormat moves the cluster to the newest format of the state. Its Conflict names the servers that hold that back.
func (c *Control) UpgradeFormat(ctx context.Context) error {
	if c.cfg.Store.State().Format() == store.Format {
		return nil
	}
	// No server may join between the probes and the write.
	c.membership.Lock()
	defer c.membership.Unlock()
	var obstacles []string
	for _, s := range c.ProbeServers(ctx) {
		switch {
		case !s.Answers:
			obstacles = append(obstacles, fmt.Sprintf("server %s does not answer; start it with this release, or run orchctl cluster remove %[1]s", s.Name))
		case s.Format < store.Format:
			obstacles = append(obstacles, fmt.Sprintf("server %s reads only format %d; upgrade it", s.Name, s.Format))
		}
	}
	if len(obstacles) > 0 {
		return conflictf("%s", strings.Join(obstacles, "\n  "))
	}
	return c.update(ctx, func(state *store.State) error {
		state.Upgrade(time.Now())
		return nil
	})
}

// withNewestFormat runs a write. If that needs a newer format, it upgrades the cluster and runs the write again.
func (c *Control) withNewestFormat(ctx context.Context, write func() error) error {
	err := write()
	if _, needsUpgrade := errors.AsType[*store.FormatError](err); !needsUpgrade {
		return err
	}
	if obstacle := c.UpgradeFormat(ctx); obstacle != nil {
		return fmt.Errorf("%w, which every server has to read first:\n  %w", err, obstacle)
	}
	return write()
}
