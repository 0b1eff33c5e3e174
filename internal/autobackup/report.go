package autobackup

import "time"

// Report is a server's word on its own backups. Servers of different releases exchange it as JSON.
type Report struct {
	// Interval is 0 if backups are off, and nothing else is set then.
	Interval time.Duration `json:"interval"`
	// File is the path of the newest backup, and Created its time by the server's clock. Both are zero while there is none.
	File    string    `json:"file,omitempty"`
	Created time.Time `json:"created,omitzero"`
	// Age is the newest backup's or, with none, how long the server has run. A jump of the clock does not change it.
	Age time.Duration `json:"age"`
	// Kept counts the backups. Cramped is set if the last one had others deleted for want of room.
	Kept    int  `json:"kept"`
	Cramped bool `json:"cramped,omitempty"`
	// Failure is why the last attempt failed, and FailingSince when the first in that row did.
	Failure      string    `json:"failure,omitempty"`
	FailingSince time.Time `json:"failing_since,omitzero"`
}

// Off reports whether the server has been told to make no backups.
func (r Report) Off() bool { return r.Interval == 0 }

// MaxAge is the age from which the newest backup is too old. It leaves a whole interval for making the next.
func (r Report) MaxAge() time.Duration { return 2 * r.Interval }

// TooOld reports whether a backup is overdue.
func (r Report) TooOld() bool { return r.Age > r.MaxAge() }
