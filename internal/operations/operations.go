// Package operations carries out rolling reboots and upgrades, for as long as this server leads.
//
// All that matters is in the stored rows of an operation and its tasks, so a new leader carries on. Each turn looks at the tasks
// that are under way and takes each a step further, or begins the next wave. Daemons stop and start by the verbs of package control.
package operations

import (
	"context"
	"sync"

	"github.com/orchd/orchd/internal/control"
	"github.com/orchd/orchd/internal/hostapi"
	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/status"
	"github.com/orchd/orchd/internal/store"
)

// Store is the replicated state.
type Store interface {
	Watch() (store.State, <-chan struct{})
	Update(ctx context.Context, edit func(*store.State) error) error
}

// Fleet is the leader's knowledge of the hosts, and its way to them.
type Fleet interface {
	View(ctx context.Context) (*status.View, error)
	HostCommand(ctx context.Context, host string, command hostapi.Command) (hostapi.CommandState, error)
	Boot(ctx context.Context, host string, need bool) (hostapi.Boot, error)
	Reboot(ctx context.Context, host, boot string) error
	DriverFleet() services.Fleet
}

// Config is what the operations work with. Control has the fleet of this term.
type Config struct {
	Store   Store
	Control *control.Control
	Fleet   Fleet
}

// Run has a runner for each open operation, and returns when the term has ended and they all have.
func Run(term context.Context, cfg Config) {
	var runners sync.WaitGroup
	defer runners.Wait()
	// IDs rise, so every operation up to this one has had its runner.
	newest := 0
	for {
		state, changed := cfg.Store.Watch()
		for _, op := range state.OpenOperations() {
			if op.ID > newest {
				newest = op.ID
				runners.Go(func() { newRunner(cfg, op.ID).run(term) })
			}
		}
		select {
		case <-term.Done():
			return
		case <-changed:
		}
	}
}
