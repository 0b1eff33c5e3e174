package reconciler

import (
	"context"

	"github.com/orchd/orchd/internal/hostapi"
	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/jobs"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/sshexec"
)

// ScanKey returns the host key to pin for the last of a route.
func (r *Reconciler) ScanKey(ctx context.Context, route sshexec.Route, trust sshexec.Trust) (string, error) {
	return r.cfg.Scan(ctx, route, trust)
}

// CheckHost logs in anew and makes sure that the host can run daemons, without changing it. A trial leaves no helper on a host that is not enrolled.
func (r *Reconciler) CheckHost(ctx context.Context, h inventory.Host, trial bool) (inventory.Checked, error) {
	if h.SSH.Root() {
		h.Dir = inventory.SystemDir
	}
	machine := r.cfg.Connect(h, func() {})
	defer machine.Close()
	return machine.Check(ctx, trial)
}

// ClearFence frees a host that has left the inventory.
func (r *Reconciler) ClearFence(ctx context.Context, h inventory.Host) error {
	// The loop has to let go of it first, or it would raise the fence again.
	if err := r.settle(ctx); err != nil {
		return err
	}
	machine := r.cfg.Connect(h, func() {})
	defer machine.Close()
	return machine.ClearFence(ctx)
}

// RunMaintenanceCheck runs a host's own maintenance check, and returns its path if there is one.
func (r *Reconciler) RunMaintenanceCheck(ctx context.Context, host string, all []string) (asked string, err error) {
	machine, err := r.fleet.machine(host)
	if err != nil {
		return "", err
	}
	return machine.RunMaintenanceCheck(ctx, all)
}

// InspectData says what stands in the way of using each of a host's folders, or of deleting one whose fate is Purge.
func (r *Reconciler) InspectData(ctx context.Context, h inventory.Host, volumes []spec.Volume) ([]spec.Obstacle, error) {
	state, _ := r.cfg.Store.Watch()
	if _, enrolled := state.Hosts.Get(h.Name); !enrolled {
		machine := r.cfg.Connect(h, func() {})
		defer machine.Close()
		return machine.InspectData(ctx, volumes)
	}
	machine, err := r.fleet.machine(h.Name)
	if err != nil {
		return nil, err
	}
	return machine.InspectData(ctx, volumes)
}

// Logs returns what a daemon has written.
func (r *Reconciler) Logs(ctx context.Context, d spec.Daemon, query hostapi.LogQuery) (hostapi.Log, error) {
	machine, err := r.fleet.machine(d.Host)
	if err != nil {
		return hostapi.Log{}, err
	}
	return machine.Logs(ctx, d, query)
}

// AttemptOutput returns the last lines that a job's daemon has written in its latest attempt.
func (r *Reconciler) AttemptOutput(ctx context.Context, d spec.Daemon) ([]string, error) {
	machine, err := r.fleet.machine(d.Host)
	if err != nil {
		return nil, err
	}
	return machine.AttemptOutput(ctx, d, jobs.OutputLines)
}

// Usage returns what the daemon with this main process on the host was last measured to take. It is in no view, since it changes all the time.
func (r *Reconciler) Usage(host string, pid int) (usage hostapi.Usage, known bool) {
	machine, err := r.fleet.machine(host)
	if err != nil {
		return usage, false
	}
	return machine.Usage(pid)
}
