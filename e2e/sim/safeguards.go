package sim

import "github.com/orchd/orchd/e2e/overlay"

// Safeguard is one that a build can leave out, to show that the simulation finds the fault.
type Safeguard struct {
	Name    string
	Patches []overlay.Patch
	// Breaks is a pattern for the rules of which one has to be found broken without it.
	Breaks string
}

// Safeguards are the five.
var Safeguards = []Safeguard{
	{"fence", overlay.WithoutFence, "^(fence|one copy)$"},
	{"gate", []overlay.Patch{
		// The gate judges a daemon as if all the others were up.
		{File: "internal/disruption/group.go", Old: "if !covered[m.Ordinal] && g.counts(m) {", New: "if false {"},
	}, "^gate$"},
	{"data", []overlay.Patch{
		// A host claims a folder whatever is in it, and the leader does not wait for data to come back.
		{File: "internal/hostapi/wire/batch.go", Old: "switch n {\n\tcase NeedFolder:", New: "switch NeedNothing {\n\tcase NeedFolder:"},
		{File: "internal/hostapi/observed.go", Old: "return s == FolderMissing && history", New: "return false && s == FolderMissing && history"},
		{File: "internal/supervisor/data.go", Old: `if !in.Process.Stateful || in.Process.DataDir == "" {`, New: "if true {"},
	}, "^data$"},
	{"idempotency", []overlay.Patch{
		{File: "internal/control/commit.go", Old: `if caller.Receipt == "" ||`, New: "if true ||"},
	}, "^(writes|jobs)$"},
	{"run-once", []overlay.Patch{
		// Both the host and the leader go by the record of an attempt, and either is enough.
		{File: "internal/sandbox/simhost/claim.go", Old: "if u.attempt.Token == in.Attempt.Token {", New: "if false {"},
		{File: "internal/lifecycle/job.go", Old: "job.isActive() && !job.Part.Begun && e.seen.Attempt.Token != job.Token", New: "job.isActive() && !e.seen.Attempt.Active"},
	}, "^jobs$"},
}
