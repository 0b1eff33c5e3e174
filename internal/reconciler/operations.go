package reconciler

import (
	"context"

	"github.com/orchd/orchd/internal/hostapi"
	"github.com/orchd/orchd/internal/services"
)

// These are what operations and operators' commands need of the hosts and the drivers. None goes through the loop.

// Exec runs an operator's command on a host, and waits for its end.
func (r *Reconciler) Exec(ctx context.Context, host string, exec hostapi.Exec) (hostapi.ExecResult, error) {
	machine, err := r.fleet.machine(host)
	if err != nil {
		return hostapi.ExecResult{}, err
	}
	return machine.Exec(ctx, exec)
}

// HostCommand says how far an operation's command has come. One with a text is started first, unless it has been before.
func (r *Reconciler) HostCommand(ctx context.Context, host string, command hostapi.Command) (hostapi.CommandState, error) {
	machine, err := r.fleet.machine(host)
	if err != nil {
		return hostapi.CommandState{}, err
	}
	return machine.Command(ctx, command)
}

// Boot names a host's current boot, and with need, says whether its system asks for another.
func (r *Reconciler) Boot(ctx context.Context, host string, need bool) (hostapi.Boot, error) {
	machine, err := r.fleet.machine(host)
	if err != nil {
		return hostapi.Boot{}, err
	}
	return machine.Boot(ctx, need)
}

// Reboot has a host end that boot, unless it has done so.
func (r *Reconciler) Reboot(ctx context.Context, host, boot string) error {
	machine, err := r.fleet.machine(host)
	if err != nil {
		return err
	}
	return machine.Reboot(ctx, boot)
}

// DriverFleet is what a driver's methods are given.
func (r *Reconciler) DriverFleet() services.Fleet { return r.fleet }
