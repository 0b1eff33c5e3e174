package sim

// RoundsPerSeed is how many rounds are played on one cluster, so that the later ones start from what the earlier have left.
const RoundsPerSeed = 4

// RoundsPassed is among an Outcome's counts.
const RoundsPassed = "rounds passed"

// Outcome is what a seed's process prints, as JSON.
type Outcome struct {
	// Rule names the one that was broken, and is empty if the round has passed.
	Rule, Violation string
	// History has the last things that happened, if it has failed.
	History []string
	// Trace is a hash of all that happened, and when.
	Trace string
	// Counts says how often each thing was done or checked. Seconds is the simulated time.
	Counts  map[string]int
	Seconds int
}
