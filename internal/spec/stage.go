package spec

// Stage is how far an assignment has come. It is stored, unlike a DaemonState, which follows from
// what is observed. Package lifecycle has the table of transitions, and alone makes them.
type Stage string

// The stages. The first three occur only in a service whose members join one at a time.
const (
	// StagePlanned daemons wait for their turn, and nothing of them is on their host.
	StagePlanned Stage = "planned"
	// StagePreparing daemons are getting their files. Their peers do not know of them yet.
	StagePreparing Stage = "preparing"
	// StageJoining daemons start once their driver has introduced them to their peers.
	StageJoining Stage = "joining"
	// StageStarting daemons are meant to run, and have never been ready.
	StageStarting Stage = "starting"
	// StageRetrying daemons have never been ready, and a restart of theirs has passed the gate.
	StageRetrying Stage = "retrying"
	// StageDeployed daemons have been ready as what they are now meant to be. In a job, that is to be installed.
	StageDeployed Stage = "deployed"
	// StageRestarting daemons were deployed. Their restart has passed the gate, and they have yet to be ready again.
	StageRestarting Stage = "restarting"
	// StageLeaving daemons have passed the gate, and run on until their driver has told their peers.
	StageLeaving Stage = "leaving"
	// StageRemoving daemons are being stopped and deleted. The assignment goes once nothing is left of them.
	StageRemoving Stage = "removing"
)

// Going reports whether the daemon's removal has passed the gate.
func (d Daemon) Going() bool { return d.Stage == StageLeaving || d.Stage == StageRemoving }

// Reached is the daemon's stage, or if it is Going, the one in which its removal began.
func (d Daemon) Reached() Stage {
	if d.Going() {
		return d.Before
	}
	return d.Stage
}

// Introduced reports whether the service's other members may know of the daemon.
func (d Daemon) Introduced() bool {
	return d.Reached() != StagePlanned && d.Reached() != StagePreparing
}

// Joined reports whether the daemon has become a member, and so may have been started.
func (d Daemon) Joined() bool { return d.Introduced() && d.Reached() != StageJoining }

// Peer reports whether templates list the daemon.
func (d Daemon) Peer() bool { return d.Introduced() && d.Stage != StageRemoving }

// Restarting reports whether a restart has passed the gate, and the daemon has not been ready since.
func (d Daemon) Restarting() bool {
	return d.Reached() == StageRestarting || d.Reached() == StageRetrying
}

// Deployed reports whether the daemon has been ready at least once, and is not being deleted.
func (d Daemon) Deployed() bool {
	switch d.Reached() {
	case StageDeployed, StageRestarting:
		return d.Stage != StageRemoving
	}
	return false
}

// NeverReady reports whether the daemon has yet to be ready for the first time, and is not being deleted.
func (d Daemon) NeverReady() bool { return d.Stage != StageRemoving && !d.Deployed() }

// Starting reports whether the daemon has yet to be ready as what it is now meant to be.
func (d Daemon) Starting() bool { return d.NeverReady() || d.Restarting() }

// InRotation reports whether the daemon may take traffic as far as orchd's own work goes: it has
// been ready, and no stop of it has passed the gate. inMaintenance is about its host.
func (d Daemon) InRotation(inMaintenance bool) bool {
	runsOn := d.Stage == StageDeployed || d.Stage == StageRestarting && d.Reloading
	return runsOn && !d.Stopped && (!inMaintenance || d.StopDeferred)
}
