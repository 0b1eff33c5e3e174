package control

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/orchd/orchd/internal/disruption"
	"github.com/orchd/orchd/internal/parallel"
	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/status"
	"github.com/orchd/orchd/internal/waves"
)

// Preview is how an operation would go if nothing changed meanwhile.
type Preview struct {
	Waves    [][]spec.Task
	Blockers []Blocker
	Warnings []string
	// accepted has the gate's refusals that have been overridden.
	accepted []Blocker
}

// Blocker is something that would hold up a wave.
type Blocker struct {
	// Wave counts from 1. It is 0 for what concerns the whole operation.
	Wave   int
	Reason string
	// Lasting is set if no wait would end it, so that the operation is refused.
	Lasting bool
	// service is set if it is the gate's answer about one, and forBroken if that has a broken daemon.
	service   string
	forBroken bool
}

func (p Preview) refusal() error {
	lasting := filter(p.Blockers, func(b Blocker) bool { return b.Lasting })
	if len(lasting) == 0 {
		return nil
	}
	refusal := conflictf("%s", strings.Join(mapSlice(lasting, func(b Blocker) string { return b.Reason }), "\n  "))
	if slices.ContainsFunc(lasting, func(b Blocker) bool { return b.service == "" }) {
		return refusal
	}
	return overridable(refusal)
}

// preview asks all that the operation will ask on its way. With acceptDowntime, it adds to the operation's Ungated the services that the gate
// would never let go. One with a broken daemon is added only if it holds the operation up already: the flag may have been meant for another.
func (c *Control) preview(ctx context.Context, op *spec.Operation, plan operationPlan, acceptDowntime bool) (preview Preview, err error) {
	view, err := c.fleet.View(ctx)
	if err != nil {
		return preview, err
	}
	preview.Warnings = plan.warnings
	for _, obstacle := range plan.Obstacles {
		preview.Blockers = append(preview.Blockers, Blocker{Reason: obstacle, Lasting: true})
	}
	preview.Waves = waves.NewPlanner(view, *op).All(plan.Tasks)
	refusals, recovering, err := c.steadyRefusals(ctx, view, *op, preview.Waves, plan)
	if err != nil {
		return preview, err
	}
	if recovering.Progress != spec.Done {
		preview.Warnings = append(preview.Warnings, recovering.Reason+"; the operation waits for that before any second rack")
	}
	for _, refusal := range refusals {
		holdsItUp := refusal.Wave == 1 && !op.HeldUp.IsZero()
		if acceptDowntime && (refusal.Lasting || refusal.forBroken && holdsItUp) {
			op.Ungated = spec.SortedSet(append(slices.Clone(op.Ungated), refusal.service))
			preview.accepted = append(preview.accepted, refusal)
			preview.Warnings = append(preview.Warnings, "downtime is accepted for "+refusal.service+": "+refusal.Reason)
		} else {
			preview.Blockers = append(preview.Blockers, refusal)
		}
	}
	preview.Waves = waves.NewPlanner(view, *op).All(plan.Tasks)
	c.previewHosts(ctx, view, *op, &preview)
	slices.SortStableFunc(preview.Blockers, func(a, b Blocker) int { return cmp.Compare(a.Wave, b.Wave) })
	return preview, nil
}

// steadyRefusals also says how the clusters are. It asks the gate both before and after it looks at the daemons and the clusters, since those may be
// degraded for just a moment. Only a refusal that comes both times is put down to what it has seen.
func (c *Control) steadyRefusals(ctx context.Context, view *status.View, op spec.Operation, all [][]spec.Task,
	plan operationPlan) (refusals []Blocker, recovering services.Standing, err error) {
	earlier, err := c.gateRefusals(ctx, view, op, all, plan.Prepared)
	recovering = c.Recovery(ctx, waves.Clusters(view.State, plan.Tasks))
	if err != nil || len(earlier) == 0 {
		return nil, recovering, err
	}
	if view, err = c.fleet.View(ctx); err != nil {
		return nil, recovering, err
	}
	refusals, err = c.gateRefusals(ctx, view, op, all, plan.Prepared)
	planner := waves.NewPlanner(view, op)
	for i, refusal := range refusals {
		if !slices.ContainsFunc(earlier, func(b Blocker) bool { return b.service == refusal.service }) {
			continue
		}
		// What another operation has down comes back by itself. In a cluster, that may have moved on to the next daemon since the view.
		_, clashes := waves.FindClash(view.State, op, all[refusal.Wave-1])
		clusterIsAtRest := view.Group(refusal.service).Traits.Cluster == "" || recovering.Progress == spec.Done && !clashes
		refusals[i].Lasting = clusterIsAtRest && planner.IsWhole(refusal.service)
		refusals[i].forBroken = !clashes && planner.HasBroken(refusal.service)
	}
	return refusals, recovering, err
}

// gateRefusals has the first for each service. The gate's own rules judge every wave. A driver is slow to ask, so it is asked only
// about one task of each service: a wave of which it refuses the rest is made smaller, and not held up.
func (c *Control) gateRefusals(ctx context.Context, view *status.View, op spec.Operation, all [][]spec.Task, prepared []string) (refusals []Blocker, err error) {
	planner := waves.NewPlanner(view, op)
	asked, refused := map[string]bool{}, map[string]bool{}
	for i, wave := range all {
		for _, task := range wave {
			request := waves.Request(view.State, op, []spec.Task{task})
			for _, service := range request.Services() {
				if refused[service] || slices.Contains(prepared, service) || planner.WhyOutOfReach(task) != "" {
					continue
				}
				why := planner.WhyNot(request.Of(service))
				if why == "" && !asked[service] && view.Group(service).Traits.StopCheck != spec.NoStopCheck {
					asked[service] = true
					if why, err = c.askGate(ctx, view, request.Of(service)); err != nil {
						return nil, err
					}
				}
				if why != "" {
					refused[service] = true
					refusals = append(refusals, Blocker{Wave: i + 1, Reason: task.Subject() + ": " + why, service: service})
				}
			}
		}
	}
	return refusals, nil
}

// askGate returns the gate's refusal, or "". It stops nothing.
func (c *Control) askGate(ctx context.Context, view *status.View, request disruption.Request) (refusal string, err error) {
	request.Now, _ = sortStops(view, request.Stopping)
	err = c.fleet.Gate(ctx, request, func(*status.View) error { return nil })
	if isRefusal(err) {
		return err.Error(), nil
	}
	return "", err
}

// previewHosts adds what the hosts, the servers and other operations would hold up.
func (c *Control) previewHosts(ctx context.Context, view *status.View, op spec.Operation, preview *Preview) {
	planner, servers := waves.NewPlanner(view, op), c.ProbeServers(ctx)
	vetoes := make([]error, len(preview.Waves))
	if op.Driver == "" {
		parallel.For(len(vetoes), func(i int) { _, vetoes[i] = c.runMaintenanceChecks(ctx, hostsOf(preview.Waves[i])) })
	}
	said := map[string]bool{}
	for i, wave := range preview.Waves {
		block := func(reason string) {
			if !said[reason] {
				preview.Blockers = append(preview.Blockers, Blocker{Wave: i + 1, Reason: reason})
			}
			said[reason] = true
		}
		if clash, found := waves.FindClash(view.State, op, wave); found {
			block(clash.String())
		}
		if vetoes[i] != nil {
			block(vetoes[i].Error())
		}
		for _, task := range wave {
			if why := cmp.Or(planner.WhyOutOfReach(task), WhyServerStays(servers, task.Server)); why != "" {
				block(task.Subject() + ": " + why)
			}
			if voters := votersAmong(servers); task.Server != "" && len(voters) < leastForSpare {
				preview.Warnings = append(preview.Warnings, fmt.Sprintf(
					"orchd server %s is on %s, and with fewer than %d servers there is no leader while it reboots; its unit has to be enabled",
					task.Server, task.Host, leastForSpare))
			}
		}
	}
}

func hostsOf(tasks []spec.Task) []string {
	return mapSlice(tasks, func(t spec.Task) string { return t.Host })
}

// Recovery is Done if all of the clusters are whole, and otherwise that of the first which is not.
func (c *Control) Recovery(ctx context.Context, clusters []string) services.Standing {
	for _, cluster := range clusters {
		recoverer, recovers := services.Lookup(cluster).(services.Recoverer)
		if !recovers {
			continue
		}
		if standing := recoverer.Recovery(ctx, c.fleet.DriverFleet()); standing.Progress != spec.Done {
			standing.Reason = cluster + " has yet to recover: " + standing.Reason
			return standing
		}
	}
	return services.Standing{Progress: spec.Done}
}
