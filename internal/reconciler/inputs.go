package reconciler

import (
	"cmp"
	"slices"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/store"
	"github.com/orchd/orchd/internal/supervisor"
)

// inputs is what a daemon is given that can change without a new revision, and that its process reads only at its start.
type inputs struct {
	// secrets names all that it is given, and startSecrets those that it takes a restart to renew.
	secrets, startSecrets []string
	// digest covers the values of those, and its host's address and rack.
	digest string
}

// inputsOf takes the service as of the daemon's revision.
func (r *Reconciler) inputsOf(d *daemon, host inventory.Host) (in inputs) {
	in.secrets, in.startSecrets = d.described.Secrets(), d.described.StartSecrets()
	var values []string
	for _, name := range in.startSecrets {
		value, _ := r.cfg.Vault.Value(name) // a missing one fails the install
		values = append(values, value)
	}
	in.digest = supervisor.InputsOf(host, values)
	return in
}

// outdated reports whether the daemon's process started with other inputs than it would now.
func (d *daemon) outdated() bool {
	known := d.seen.State == supervisor.Running && d.seen.Inputs != "" && d.described.Err == nil
	return known && d.whole() && cmp.Or(d.seen.StartedInputs, d.seen.Inputs) != d.inputs.digest
}

// recordGivenSecrets stores which services get which secrets before any host does, so that their output is masked from its first line.
func (r *Reconciler) recordGivenSecrets(state *store.State) {
	if state.Format() == 1 {
		return
	}
	type use struct{ service, secret string }
	last := map[use]spec.DaemonID{}
	for _, d := range r.daemons {
		if d.diverged() {
			state.GiveUnknownSecret(d.Daemon)
		}
		for _, name := range d.inputs.secrets {
			last[use{d.Service, name}] = max(last[use{d.Service, name}], d.ID)
		}
	}
	for u, id := range last {
		state.GiveSecret(u.service, u.secret, id)
	}
	state.ForgetGivenSecrets()
}

// takeInputs takes in a daemon's inputs. Crashes with earlier ones say nothing of these, so it is tried afresh.
func (d *daemon) takeInputs(next inputs, restartFilesChanged bool) {
	changed := d.inputs.digest != "" && (next.digest != d.inputs.digest || restartFilesChanged)
	if changed && slices.Equal(next.secrets, d.inputs.secrets) {
		d.prepared = nil
		d.retry()
	}
	d.inputs = next
}
