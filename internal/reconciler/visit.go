package reconciler

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/status"
	"github.com/orchd/orchd/internal/store"
	"github.com/orchd/orchd/internal/supervisor"
)

// At most maxTurns hosts are being changed, and as many greeted for the first time. That bounds the
// leader's memory, and leaves it the processor time to keep its lead. Each wave waits for a pass, so
// a fleet that would need more than maxWaves has larger ones.
const (
	maxTurns     = 64
	maxWaves     = 16
	slowChange   = 15 * time.Second
	slowGreeting = 2 * time.Second
)

func (r *Reconciler) dispatchHosts(view *status.View) {
	onHost, volumes := make(map[string][]*daemon, len(r.hosts)), map[string][]spec.Volume{}
	for d := range view.State.Daemons.All() {
		onHost[d.Host] = append(onHost[d.Host], r.daemons[d.ID])
	}
	for v := range view.State.Volumes.All() {
		volumes[v.Host] = append(volumes[v.Host], v)
	}
	var programs []string
	for svc := range view.State.Services.All() {
		programs = append(programs, svc.Traits().Program)
	}
	r.rounds.programs = slices.DeleteFunc(spec.SortedSet(programs), func(program string) bool { return program == "" })
	used := view.State.Artifacts()
	r.changes.expire()
	r.greetings.expire()
	for name, h := range r.hosts {
		h.daemons = onHost[name]
		r.sendArtifacts(h, h.daemons)
		if h.busy && !h.looking {
			continue
		}
		var batch supervisor.Batch
		var repairs []store.Event
		if h.usable() && !r.paused {
			batch, repairs = r.batchFor(view, h)
			r.addTidying(&batch, view, h, volumes[name], used)
		}
		if h.busy {
			h.wanted = !batch.Empty() || h.asked != nil
			continue
		}
		if !h.checked && !r.takeTurn(r.greetings, h) {
			continue
		}
		if !batch.Empty() && !r.takeTurn(r.changes, h) {
			batch, repairs = supervisor.Batch{}, nil
		}
		if r.events = append(r.events, repairs...); len(repairs) > 0 {
			r.wakeAt = time.Now()
		}
		// A host that is in trouble may keep its look for long, so it waits for no turn.
		if !batch.Empty() || h.asked != nil || !h.usable() && r.pollDue(&h.poller, h.interval(h.daemons)) {
			r.visit(h, batch)
		} else if h.usable() {
			r.schedule(h)
		}
	}
}

func (r *Reconciler) takeTurn(t *turns, h *host) bool {
	taken, free := t.take(h, max(maxTurns, len(r.hosts)/maxWaves))
	if !taken && r.due(free) {
		r.wakeAt = free
	}
	return taken
}

func (r *Reconciler) batchFor(view *status.View, h *host) (batch supervisor.Batch, repairs []store.Event) {
	batch.Format = view.State.Format()
	for _, d := range h.daemons {
		c, due := r.choreDue(d)
		switch {
		case d.svc.Paused || d.stopping:
		case d.Stage == spec.StageRemoving && !d.gone && r.due(d.retryAt):
			batch.Remove = append(batch.Remove, view.State.VolumeOf(d.Daemon))
		case status.InMaintenance(d.Daemon, h.Host) && !d.parked() && d.Stage != spec.StageRemoving && r.due(d.retryAt):
			batch.Park = append(batch.Park, d.Name)
		case due && d.process() != nil && (!c.Unpack || h.lacking(c.Process.Artifacts) == "") && !doomed(view, d):
			if c.repair && d.attempts == 0 {
				repairs = append(repairs, store.DaemonEvent(d.Daemon, "DaemonRepairing", c.why))
			}
			batch.Install = append(batch.Install, c.Install)
		}
	}
	return batch, repairs
}

// doomed daemons are not started only to be removed. One that has served is kept up until it goes.
func doomed(view *status.View, d *daemon) bool {
	return d.NeverReady() && (d.Stage == spec.StageLeaving || view.Plan.For(d.Service).Removes(d.ID) && !view.Daemons[d.ID].Midway)
}

func (d *daemon) parked() bool {
	return d.seen.ID == 0 || !d.seen.Enabled && d.seen.State == supervisor.Stopped
}

// visit makes one round trip to the host. It raises the fence unless it only repeats an observation.
func (r *Reconciler) visit(h *host, batch supervisor.Batch) {
	daemons, query := h.daemons, supervisor.Query{Programs: r.rounds.programs, Checks: map[string]spec.Check{}, Data: map[string]string{}}
	for _, d := range daemons {
		if !d.unreadySince.IsZero() && d.seen.ID != 0 && d.passingSince.IsZero() {
			query.Logs = append(query.Logs, d.Name)
		}
		query.Checks[d.Name] = d.check
		if d.data.path != "" && d.Reached() != spec.StagePlanned {
			query.Data[d.Name] = d.data.path
		}
	}
	end, machine, routine, before := h.begin(), h.machine, h.usable() && batch.Empty(), h.report
	h.lookAt, h.looking, h.wanted = time.Time{}, routine, false
	for _, hash := range batch.Prune {
		delete(h.sent, hash)
	}
	r.jobs.Go(func() {
		var report supervisor.Report
		var err error
		if routine {
			report, err = machine.Observe(r.term, query)
		} else {
			report, err = machine.Apply(r.term, batch, query)
		}
		same := routine && err == nil && reflect.DeepEqual(report, before)
		r.whisper(func() {
			end()
			r.rounds.turns.end(h, err)
			r.changes.end(h, err)
			r.greetings.end(h, err)
			if r.hosts[h.Name] != h {
				return
			}
			if same && h.atRest() && !h.wanted {
				r.schedule(h)
			} else {
				r.stale = true
			}
			r.fleet.put(h.Name, h.machine, err)
			if h.err = err; err != nil {
				h.failures++
				return
			}
			h.failures, h.report, h.reported = 0, report, true
			r.tidied(h, batch)
			for _, d := range daemons {
				r.visited(h, d, batch)
			}
		})
	})
}

func (r *Reconciler) visited(h *host, d *daemon, batch supervisor.Batch) {
	seen, _ := h.report.Find(d.Daemon)
	failure := h.failure(d.Name)
	installed := slices.IndexFunc(batch.Install, func(sent supervisor.Install) bool { return sent.Daemon.ID == d.ID })
	d.stopping = (d.stopping || h.report.Stopping[d.Name]) && seen.State == supervisor.Changing
	switch {
	case h.report.Stopping[d.Name]:
		d.prepared = nil
	case slices.ContainsFunc(batch.Remove, func(sent spec.Volume) bool { return sent.ID == d.ID }):
		if failure == nil && seen.ID != 0 {
			failure = fmt.Errorf("it is still on %s", h.Name)
		}
		d.gone = d.gone || failure == nil
		d.attempted(failure)
	case slices.Contains(batch.Park, d.Name):
		d.restarted()
		if d.seen = seen; failure == nil && !d.parked() {
			failure = errors.New("cannot stop it: it is still running")
		}
		d.attempted(failure)
	case installed >= 0:
		sent := batch.Install[installed]
		d.installed(sent, seen, failure)
		if sent.Daemon.Revision != d.Revision || sent.Daemon.Epoch != d.Epoch || d.Stage == spec.StageRemoving {
			d.attempted(nil)
		}
	}
	died := d.observed(seen, h.began)
	d.dataObserved(h.report.Data[d.Name])
	if died && !d.Going() && !d.awaitsData() {
		r.events = append(r.events, store.DaemonEvent(d.Daemon, "DaemonCrashed", "it "+d.crash))
		if seen.State == supervisor.Dead && d.crashes > 1 {
			d.retryAt = time.Now().Add(backoff(d.crashes-1, maxBackoff))
		}
	}
}
