package lifecycle

import (
	"fmt"
	"time"

	"github.com/orchd/orchd/internal/backoff"
	"github.com/orchd/orchd/internal/hostapi"
	"github.com/orchd/orchd/internal/spec"
)

// dataMissing reports whether the member's folder is gone, or is empty and has held data.
func (d *Daemon) dataMissing() bool {
	return d.folder.Lacks(d.wanted.DataHistory) && !d.AcceptsLoss
}

// awaitsData reports whether the member is failed for that. A process may empty its own folder, so one that runs on in it is not.
func (d *Daemon) awaitsData() bool {
	runsOn := d.running() && d.whole() && d.folder == hostapi.FolderEmpty
	return d.dataMissing() && !runsOn
}

func (d *Daemon) whyAwaitsData() string {
	loss := "not there"
	if d.folder == hostapi.FolderEmpty {
		loss = "empty"
	}
	return fmt.Sprintf("its data is missing: %s on %s is %s; it starts by itself once the data is back", d.wanted.DataPath, d.Host, loss)
}

// observeFolder takes in what the data folder holds. Once the data is back, the starts that failed for want of it are forgotten.
func (d *Daemon) observeFolder(found hostapi.FolderState, now time.Time) {
	if found == "" {
		return
	}
	awaited := d.awaitsData()
	d.folder = found
	if awaited && !d.awaitsData() {
		d.attempts = backoff.Backoff{}
		d.reinstall = d.down() || d.crashes > 0
		d.unreadySince = now
	}
}

// withDataHistory returns the assignment with the history of its data brought up to date.
func (d *Daemon) withDataHistory() spec.Daemon {
	next := d.Daemon
	if d.dataMissing() {
		// A start as the first member would found an empty cluster under the old name.
		next.Bootstrap = false
	}
	// Format 1 has no place for the history.
	if d.wanted.Format == 1 || !d.policy.KeepsData() || !d.whole() {
		return next
	}
	next.AcceptsLoss = false
	switch {
	case d.folder == hostapi.FolderFilled:
		next.Data = spec.DataHeld
	case d.Data == spec.DataUnclaimed:
		next.Data = spec.DataMade
	}
	return next
}
