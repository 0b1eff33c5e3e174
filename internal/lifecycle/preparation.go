package lifecycle

// Preparation is how far a host is from having a revision's packages, users and image. It is zero once it has them.
type Preparation struct {
	// Doing says what is under way, and Failure is set while that keeps failing.
	Doing   string
	Failure error
}

// needsPreparation is true of an install that leads to a new process. One that only writes files waits for nothing.
func (e *evaluation) needsPreparation() bool {
	return e.install.why != "" && (e.install.unpack || e.install.start && !e.running())
}

func (e *evaluation) awaitsPreparation() bool {
	return e.needsPreparation() && e.Preparation.Doing != ""
}

// mayPrepare is true even for a member that waits for its turn, so that all hosts get ready side by side.
func (e *evaluation) mayPrepare() bool {
	return e.On.Usable && !e.keptDown() && !e.policy.Paused && !e.Going() && !e.Abandoned && !e.leftAlone()
}

// whyNotUpdate keeps a daemon from the gate while its host is still getting ready for the next revision, since the
// gate's answer would be old by the time of the stop. A preparation that fails does not, and so fails the rollout.
func (e *evaluation) whyNotUpdate() string {
	if !e.mayPrepare() || e.Upcoming.Failure != nil {
		return ""
	}
	return e.Upcoming.Doing
}
