package ceph

import (
	"maps"
	"sync"
	"time"

	"github.com/orchd/orchd/internal/spec"
)

const (
	// longestGrace is well above Ganesha's Grace_Period, which is 90 s by default.
	longestGrace = 5 * time.Minute
	// After unwatchedFor with no check, a daemon in grace may be in another grace period than before.
	unwatchedFor = time.Minute
)

// graceTimer measures how long each NFS daemon has been in a grace period. A new leader starts from nothing.
type graceTimer struct {
	mu      sync.Mutex
	periods map[spec.DaemonID]gracePeriod
}

type gracePeriod struct {
	service         string
	began, lastSeen time.Time
}

// observe notes that the daemon is in grace, and returns for how long it has been.
func (g *graceTimer) observe(d spec.Daemon, now time.Time) time.Duration {
	g.mu.Lock()
	defer g.mu.Unlock()
	period, known := g.periods[d.ID]
	if !known || now.Sub(period.lastSeen) > unwatchedFor {
		period = gracePeriod{service: d.Service, began: now}
	}
	period.lastSeen = now
	if g.periods == nil {
		g.periods = map[spec.DaemonID]gracePeriod{}
	}
	g.periods[d.ID] = period
	return now.Sub(period.began)
}

// forget is for a daemon that is out of grace, or gone.
func (g *graceTimer) forget(d spec.Daemon) {
	g.mu.Lock()
	defer g.mu.Unlock()
	delete(g.periods, d.ID)
}

// restart is for a service of which a daemon is about to start. Each start
// prolongs its peers' grace period, so a long rollout would otherwise look like one that is stuck.
func (g *graceTimer) restart(service string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	maps.DeleteFunc(g.periods, func(_ spec.DaemonID, period gracePeriod) bool { return period.service == service })
}
