package lifecycle

import (
	"cmp"
	"slices"
	"time"

	"github.com/orchd/orchd/internal/backoff"
	"github.com/orchd/orchd/internal/hostapi"
	"github.com/orchd/orchd/internal/spec"
)

// defaultDeadline holds where neither the service nor its driver names one.
const defaultDeadline = 2 * time.Minute

// Daemon is an assignment with all that the leader remembers of it. A new leader starts with the assignment alone.
type Daemon struct {
	spec.Daemon
	policy Policy
	wanted Wanted
	process

	// folder is what the last observation that got an answer found in its data folder.
	folder hostapi.FolderState
	// provisioned is its process with what its driver has added, from then until the next install.
	provisioned *spec.Process
	// startedAt is when this leader last started it. What a driver saw earlier is about another process.
	startedAt time.Time
	// installedAt is when this leader last wrote its files, and provisionedAt when its driver was last asked for its part.
	installedAt, provisionedAt time.Time
	// reloadedAt is when this leader last had it reloaded.
	reloadedAt time.Time
	// repairsPaidAt is when its repairs so far would have ended, had each taken repairCost.
	repairsPaidAt time.Time
	// reinstall is set once an operator has asked for another try.
	reinstall bool
	// stopping is set while a stop of orchd's own takes its time.
	stopping bool
	// suspended is set once its driver has heard that it has stopped for a rest.
	suspended bool
	// resting is set if its last evaluation found that it is to be stopped, for an operator or for maintenance.
	resting bool
	// underWay is what a round trip that has yet to end does to it.
	underWay HostActionKind
	// gone is set once a fenced removal found nothing left on the host, or the host is not waited for.
	gone bool
	// released is set once its driver has taken back what it provisioned.
	released bool
	// failureReported is set between the events that say that it failed and that it is ready.
	failureReported bool

	// decided is the install that the last evaluation found to be needed, if any.
	decided install
	// attempts are those to provision, install, stop, remove or release it.
	attempts backoff.Backoff
	step     memberStep
	drain    drain
	hangs    hangs
}

// Policy is what a daemon's service and driver say about its treatment.
type Policy struct {
	spec.Traits
	// Update has the service's own min_ready and deadline.
	Update spec.Update
	// Paused is set if the service or the whole fleet is.
	Paused    bool
	Unmanaged bool
	// SkipRelease is set if an operator has deleted the service without its driver.
	SkipRelease bool
	// Provisions and Suspends say whether the driver is a services.Provisioner and a services.Suspender.
	Provisions, Suspends bool
}

// Wanted is what the daemon should be on its host, as its driver has rendered it.
type Wanted struct {
	Process spec.Process
	// Failure is why it cannot be rendered, fit to be shown.
	Failure string
	// Digest returns that of the Process, as a manifest of the format has it.
	Digest func(format int) hostapi.Digest
	// Format is the one in which manifests are written.
	Format int
	// Secrets names all that it is given, and StartSecrets those that it takes a restart to renew.
	Secrets, StartSecrets []string
	// Inputs is a digest of the values of its StartSecrets, and of its host's address and rack.
	Inputs string
	// DataPath is empty unless it is stateful.
	DataPath    string
	DataHistory spec.DataHistory
}

// New returns a daemon of which nothing has been observed.
func New(assigned spec.Daemon, now time.Time) *Daemon {
	return &Daemon{Daemon: assigned, process: process{unreadySince: now}}
}

// Assign takes in the stored row, and what follows from it. What failed for an earlier goal says nothing of a new one.
func (d *Daemon) Assign(next spec.Daemon, policy Policy, wanted Wanted, now time.Time) {
	removing := next.Stage == spec.StageRemoving
	otherInstall := next.Revision != d.Revision || next.Epoch != d.Epoch
	if otherInstall || next.Abandoned != d.Abandoned || removing && d.Stage != spec.StageRemoving {
		d.provisioned = nil
		d.attempts = backoff.Backoff{}
	}
	if next.Restarting() && !d.Restarting() {
		d.proven = false
		d.unreadySince = now
	}
	if next.Reloading && next.Revision != d.Revision {
		// Its crashes were with other files.
		d.Retry()
	}
	if next.Epoch != d.Epoch {
		d.hangs.noteRestart()
	}
	if next.AcceptsLoss && next.Epoch != d.Epoch {
		d.folder = ""
	}
	if next.Stage != d.Stage {
		d.step = memberStep{}
	}
	d.gone = d.gone || removing && next.Abandoned
	d.Daemon = next
	d.policy = policy
	if policy.Paused {
		d.step.since = time.Time{}
	}
	d.want(wanted)
}

// want takes in a rendering. Crashes with other inputs say nothing of these, so the daemon is tried afresh.
func (d *Daemon) want(next Wanted) {
	before := d.wanted
	d.wanted = next
	if before.Inputs == "" {
		return
	}
	if d.provisioned != nil && before.Digest(next.Format) != next.Digest(next.Format) {
		d.provisioned = nil
	}
	if d.attempts.Err != nil && d.decided.why != "" && before.Digest(next.Format) != next.Digest(next.Format) {
		// It was other files that could not be installed.
		d.attempts = backoff.Backoff{}
	}
	sameRestartFiles := slices.Equal(before.Process.FilesWith(spec.Restart), next.Process.FilesWith(spec.Restart))
	changed := next.Inputs != before.Inputs || !sameRestartFiles
	if changed && slices.Equal(next.Secrets, before.Secrets) {
		d.provisioned = nil
		d.Retry()
	}
}

// Retry forgets a failure, so that the next attempt is made now and judged afresh.
func (d *Daemon) Retry() {
	d.reinstall = d.reinstall || !d.proven && (d.crashes > 0 || d.failureReported)
	d.attempts = backoff.Backoff{}
	if d.step.gaveUp {
		d.step = memberStep{}
	}
}

// Wanted returns what Assign was last given.
func (d *Daemon) Wanted() Wanted { return d.wanted }

// deadline is how long the daemon may take to become ready, or its driver to join or leave it.
func (d *Daemon) deadline() time.Duration {
	return cmp.Or(time.Duration(d.policy.Update.Deadline), d.policy.Deadline, defaultDeadline)
}

func (d *Daemon) attempted(failure error, now time.Time) {
	d.attempts.Record(failure, now, backoff.Longest)
}
