package reconciler

import (
	"fmt"
	"time"

	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/store"
	"github.com/orchd/orchd/internal/supervisor"
)

// dataFolder is the loop's memory of a member's data.
type dataFolder struct {
	// path is empty for a daemon that is not stateful.
	path    string
	history spec.DataHistory
	// found is what the last look that got an answer found there.
	found supervisor.FolderState
}

// dataMissing reports whether the member's folder is gone, or is empty and has held data.
func (d *daemon) dataMissing() bool {
	return d.data.found.Lacks(d.data.history) && d.Introduced() && !d.AcceptsLoss
}

// awaitsData reports whether the member is failed for that. A process may empty its own folder, so one that runs on in it is not.
func (d *daemon) awaitsData() bool {
	runsOn := d.seen.State == supervisor.Running && d.whole() && d.data.found == supervisor.FolderEmpty
	return d.dataMissing() && !runsOn
}

func (d *daemon) whyAwaitsData() string {
	return fmt.Sprintf("its data is missing: %s on %s is %s; it starts by itself once the data is back", d.data.path, d.Host, describeLoss(d.data.found))
}

func describeLoss(found supervisor.FolderState) string {
	if found == supervisor.FolderEmpty {
		return "empty"
	}
	return "not there"
}

// dataObserved takes in a look at the folder. Once the data is back, the starts that failed for want of it are forgotten.
func (d *daemon) dataObserved(found supervisor.FolderState) {
	if found == "" {
		return
	}
	awaited := d.awaitsData()
	d.data.found = found
	if awaited && !d.awaitsData() {
		d.attempted(nil)
		d.reinstall, d.unreadySince = d.down() || d.crashes > 0, time.Now()
	}
}

// recordData brings the history of a daemon's data up to date, and reports whether it has written.
func recordData(state *store.State, d *daemon) bool {
	next := d.Daemon
	if d.dataMissing() {
		// A start as the first member would found an empty cluster under the old name.
		next.Bootstrap = false
	}
	if state.Format() > 1 && d.svc.Traits().KeepsData() {
		if d.whole() {
			next.AcceptsLoss = false
		}
		if d.whole() && d.Data == spec.DataUnclaimed {
			next.Data = spec.DataMade
		}
		if d.whole() && d.data.found == supervisor.FolderFilled {
			next.Data = spec.DataHeld
		}
	}
	if next == d.Daemon {
		return false
	}
	state.Daemons.Put(next)
	return true
}
