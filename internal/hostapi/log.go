package hostapi

import "time"

// LogQuery asks for a daemon's Last lines that are not known to be older than Since, or with the Cursor of an earlier Log, for those after it.
type LogQuery struct {
	Last   int
	Since  time.Time
	Cursor string
}

// Log is some of what a daemon has printed, with its secrets masked.
type Log struct {
	Lines []string
	// Times has that of each line, by its host's clock. It is zero where it is not known.
	Times  []time.Time
	Cursor string
}
