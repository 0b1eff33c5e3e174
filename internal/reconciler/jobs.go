package reconciler

import (
	"fmt"
	"time"

	"github.com/orchd/orchd/internal/backoff"
	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/jobs"
	"github.com/orchd/orchd/internal/lifecycle"
	"github.com/orchd/orchd/internal/mask"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/store"
)

// The job controller stores runs as they begin and end. Package jobs has the rules, and a daemon is started by its host's controller.

// outputAttempts is how often an attempt's output is asked for before its part ends without it.
const outputAttempts = 3

// attemptOutput is the memory of what an attempt has printed, from its end until that is stored.
type attemptOutput struct {
	token      string
	lines      []string
	busy, read bool
	attempts   backoff.Backoff
}

// trackRuns tells each of a job's daemons what the stored runs mean for it.
func (r *Reconciler) trackRuns(svc *service) {
	job := svc.spec.Job
	if job == nil {
		return
	}
	latest := map[int]lifecycle.Job{}
	for _, run := range r.state.RunsOf(svc.name) {
		for _, part := range run.Parts {
			known := lifecycle.Job{Run: run.Number, Part: part}
			if part.State == spec.RunRunning {
				known.Token, known.Cancelled = run.Token(part), run.CancelledBy != ""
			}
			latest[part.Ordinal] = known
		}
	}
	for _, d := range svc.daemons {
		d.job = latest[d.Ordinal]
		switch {
		case d.job.Part.ID == d.ID:
		case svc.spec.Placement.OnEveryHost():
			// Its host may have had a run that is no longer kept, or that another daemon had.
			on := svc.spec.History.RanOn[d.Host]
			d.job = lifecycle.Job{Run: on.Run, Part: spec.RunPart{State: on.State, Reason: on.Reason}}
		default:
			d.job.Token, d.job.Cancelled = "", false
		}
		d.job.Timeout = time.Duration(job.Timeout)
		d.job.Scheduled, d.job.Owed = job.Schedule != "", svc.spec.OwesRun(d.Host)
		if d.output.token != d.job.Token {
			d.output = attemptOutput{token: d.job.Token}
		}
	}
}

// dispatchOutputs reads the output of each attempt that has ended.
func (r *Reconciler) dispatchOutputs(svc *service, now time.Time) {
	for _, d := range svc.daemons {
		attempt := d.Seen().Attempt
		ended := d.job.Token != "" && attempt.Token == d.job.Token && !attempt.Active
		switch {
		case !ended || d.output.read || d.output.busy || !r.hosts[d.Host].usable():
		case d.output.attempts.Due(now):
			r.readOutput(d)
		default:
			r.serviceQueue.addAt(svc.name, d.output.attempts.At)
		}
	}
}

func (r *Reconciler) readOutput(d *daemon) {
	d.output.busy = true
	assigned, token := d.assignment(), d.output.token
	r.spawn(func() func() {
		lines, err := r.AttemptOutput(r.term, assigned)
		return func() {
			if d.output.token != token {
				return
			}
			d.output.busy = false
			d.output.attempts.Record(err, time.Now(), backoff.Longest)
			if err != nil {
				lines = []string{"orchd: cannot read the output: " + err.Error()}
			}
			d.output.lines = lines
			d.output.read = err == nil || d.output.attempts.Failures >= outputAttempts
			r.serviceQueue.add(assigned.Service)
		}
	})
}

// witnessOf has output that is private marked as such, since the run may outlast the record of who was given a secret.
func (r *Reconciler) witnessOf(part spec.RunPart) jobs.Witness {
	d := r.daemons[part.ID]
	if d == nil {
		return jobs.Witness{Gone: true}
	}
	h := r.hosts[d.Host]
	w := jobs.Witness{
		Reached: h.usable() && !d.Going(), Starting: d.Installing(), Attempt: d.Seen().Attempt, Erased: d.Seen().ID == 0,
		Output: d.output.lines, HasOutput: d.output.read, StopTimeout: time.Duration(d.Wanted().Process.Stop.OrDefault().Timeout),
	}
	if status := d.decision.Status; status.State == spec.DaemonFailed || h.Status == inventory.Maintenance {
		w.Obstacle = status.Reason
	}
	if r.state.HasSecrets(d.Service) {
		w.Output = mask.PrivateLines(w.Output)
	}
	return w
}

// runsPlan is what is to be stored about a job's runs. It is zero for any other service.
type runsPlan struct {
	job string
	// advanced is the active run as its daemons show it, if there is one.
	advanced spec.Run
	turn     jobs.Turn
	// owed are the parts of a run that begins for the job's revision.
	owed []spec.RunPart
}

func (r *Reconciler) planRuns(svc *service, now time.Time) (plan runsPlan) {
	if svc.spec.Job == nil {
		return plan
	}
	job := r.view.Job(svc.name)
	plan.job = svc.name
	if job.Last.Active() {
		var again time.Time
		plan.advanced, again = jobs.Advance(job.Last, *job.Job, r.witnessOf, now)
		r.queueServiceAt(svc.name, again)
	}
	switch {
	case job.Deleting:
	case job.Job.Schedule == "":
		plan.owed = job.PickOwed(now)
	case job.Last.Active() && !plan.advanced.Active():
		// A turn that has come is judged once this end is stored.
	default:
		plan.turn = job.NextTurn(now)
		r.queueServiceAt(svc.name, plan.turn.Again)
	}
	return plan
}

func (p runsPlan) record(state *store.State, now time.Time) {
	if p.advanced.Number != 0 {
		state.UpdateRun(now, p.advanced)
	}
	if svc, _ := state.Service(p.job); len(p.owed) > 0 {
		state.BeginRun(now, p.job, fmt.Sprint("for revision ", svc.Revision), p.owed)
	}
	if len(p.turn.Parts) > 0 {
		state.BeginRun(now, p.job, "on its schedule", p.turn.Parts)
	}
	if !p.turn.Through.IsZero() {
		p.recordTurn(state, now)
	}
}

func (p runsPlan) recordTurn(state *store.State, now time.Time) {
	svc, _ := state.Service(p.job)
	svc.History.Through = p.turn.Through
	if missed := p.turn.Missed; !missed.IsZero() {
		svc.History.Missed, svc.History.WhyMissed = missed, p.turn.WhyMissed
		state.Record(now, store.Event{Type: "RunMissed", Service: p.job, Message: "the run of " + missed.Format(time.RFC3339) + ": " + p.turn.WhyMissed})
	}
	state.Services.Put(svc)
}
