package services

import (
	"context"

	"github.com/orchd/orchd/internal/spec"
)

// Recoverer is the Driver of a cluster that needs time to make up for daemons that have been away.
type Recoverer interface {
	// Recovery is Done once the cluster is whole again. Otherwise it says what is missing.
	Recovery(ctx context.Context, fleet Fleet) Standing
}

// Upgrader is the Driver of a cluster whose software an operation can upgrade. An operator's command installs that, and the driver
// gives the order and checks the outcome. Each method may be called again. An error that matches spec.ErrUnavailable is waited out.
type Upgrader interface {
	// PlanUpgrade changes nothing. The version may be empty, or only the start of one.
	PlanUpgrade(ctx context.Context, fleet Fleet, version string) (UpgradePlan, error)
	// CheckInstalled returns the version that the command has left on a host, if that matches the given one and the cluster can go to it.
	CheckInstalled(ctx context.Context, fleet Fleet, host, version string) (installed string, err error)
	// CheckRunning fails unless the daemon runs the version.
	CheckRunning(ctx context.Context, fleet Fleet, daemon, version string) error
	// RunUpgradeStep returns nil once one of the plan's own steps has taken effect.
	RunUpgradeStep(ctx context.Context, fleet Fleet, step, version string) error
	// UndoUpgradeSteps puts back whatever the steps have changed for the time of the upgrade.
	UndoUpgradeSteps(ctx context.Context, fleet Fleet) error
}

// UpgradePlan is what an upgrade has to do.
type UpgradePlan struct {
	// Tasks are in order, and have their action, group and subject.
	Tasks []spec.Task
	// Obstacles say why the upgrade may not begin now.
	Obstacles []string
	// Prepared names the services that a step gets ready for their restarts. Until then the gate's answer means nothing.
	Prepared []string
}
