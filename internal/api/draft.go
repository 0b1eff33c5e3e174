package api

import (
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/rogpeppe/go-internal/diff"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/lifecycle"
	"github.com/orchd/orchd/internal/pki"
	"github.com/orchd/orchd/internal/scheduler"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/spec/specfile"
	"github.com/orchd/orchd/internal/status"
	"github.com/orchd/orchd/internal/store"
)

// draft is a write in the making.
type draft struct {
	*store.State
	params  ChangeParams
	view    *status.View
	facts   status.Facts
	sealing pki.SealingKey
	// vault has the secrets as the draft leaves them.
	vault, vaultBefore *store.Vault
	// before is the plan without the write.
	before scheduler.Plan
	// base is the state without the write, and basePins its pinnedKeys, once they are needed.
	base     store.State
	basePins map[string]string
	actor    string
	now      time.Time

	// ownsHosts is set once facts.Hosts is a copy, and names once a host has been checked for a second name.
	ownsHosts bool
	names     *names

	// An edit sets the rest. It says what it is about, which services to watch, and which of them have another revision.
	subject            string
	services, rollouts []string
	warnings           []string
	// questions need a yes before the write is made.
	questions []string
	scope     claimScope
	// chores are steps that the edit sets going and the planner does not have.
	chores apiv1.Plan
	// An explicit edit asks for fewer daemons in so many words. A routine one may cost stateless daemons without asking.
	explicit, routine bool
	maxRemove         *int
}

// record notes who did something.
func (d *draft) record(e store.Event) {
	e.Message += ", by " + d.actor
	d.Record(d.now, e)
}

func (d *draft) warnf(format string, args ...any) {
	d.warnings = append(d.warnings, fmt.Sprintf(format, args...))
}

// confirm returns the question, unless it has been answered.
func (d *draft) confirm(format string, args ...any) error {
	if d.params.Yes || d.params.DryRun {
		return nil
	}
	return huma.NewError(http.StatusPreconditionRequired, fmt.Sprintf(format, args...))
}

func (d *draft) run(edit func(*draft) error) (out apiv1.Change, err error) {
	base := *d.State
	d.base = base
	if err := edit(d); err != nil {
		return out, err
	}
	if err := d.checkNoSecondCluster(); err != nil {
		return out, err
	}
	input := d.facts.Input(*d.State)
	if err := scheduler.CheckWanted(input, func() scheduler.Input { return d.facts.Input(base) }); err != nil {
		return out, invalid(err)
	}
	after := scheduler.Schedule(input)
	touched := []string{}
	for _, plan := range after.Services {
		before := d.before.For(plan.Service)
		if slices.Contains(d.services, plan.Service) || plan.Pending != before.Pending || !reflect.DeepEqual(plan.Steps, before.Steps) {
			touched = append(touched, plan.Service)
		}
	}
	if err := errors.Join(d.tryTemplates(base, after), d.checkPorts(base, after)); err != nil {
		return out, invalid(err)
	}
	d.askAboutTakeover(base, after)
	d.askAboutCrowding(after)
	d.askAboutAddresses()
	d.askAboutCephAdmin()
	if err := d.askAboutLosses(after, touched); err != nil {
		return out, err
	}
	if err := d.confirmQuestions(); err != nil {
		return out, err
	}
	out = apiv1.Change{Subject: d.subject, Services: touched, Rollouts: notNil(d.rollouts), Claims: d.claims(after), LastEvent: d.Counters.Event}
	out.Plan = renderPlan(base, *d.State, after, func(service string) bool { return d.params.DryRun || slices.Contains(touched, service) })
	out.Plan.Steps, out.Plan.Warnings = append(out.Plan.Steps, d.chores.Steps...), append(out.Plan.Warnings, d.warnings...)
	if d.params.DryRun {
		out.Plan.Diff = diffSpecs(base, *d.State)
		d.addFileRestarts(&out.Plan, base, after)
	}
	for _, service := range touched {
		if d.params.AcceptDowntime {
			d.skipGate(after.For(service))
		}
	}
	out.Changed = d.Differs(base)
	return out, nil
}

// askAboutLosses asks before services lose daemons, or with maxRemove, refuses more than that.
func (d *draft) askAboutLosses(after scheduler.Plan, touched []string) error {
	var losses []string
	total := 0
	for _, name := range touched {
		had, has := len(d.before.For(name).Daemons), len(after.For(name).Daemons)
		if svc, _ := d.Services.Get(name); has < had && !d.explicit && (!d.routine || svc.Traits().Stateful) {
			total, losses = total+had-has, append(losses, fmt.Sprintf("%s with %d of its %d daemons", name, has, had))
		}
	}
	switch {
	case d.maxRemove != nil && total > *d.maxRemove:
		return invalidf("this would leave %s, and --max-remove is %d", strings.Join(losses, " and "), *d.maxRemove)
	case d.maxRemove == nil && total > 0:
		d.ask("this would leave %s", strings.Join(losses, " and "))
	}
	return nil
}

// skipGate carries out the plan's removals at once, but for those whose successor
// is not there to take over. Restarts still go in turn, but wait for no other daemon.
func (d *draft) skipGate(plan scheduler.ServicePlan) {
	for _, step := range plan.Steps {
		svc, _ := d.Services.Get(plan.Service)
		switch next := step.Successor; {
		case step.Action == scheduler.Update && !svc.Ungated:
			svc.Ungated = true
			d.Services.Put(svc)
			d.record(store.Event{Type: "DowntimeAccepted", Service: plan.Service, Message: "the rollout skips the gate"})
		case step.Action != scheduler.Remove:
		case next == nil || next.ID != 0 && (step.Exclusive || d.facts.Daemons[next.ID].State == spec.DaemonRunning):
			d.record(store.DaemonEvent(step.Daemon, "DowntimeAccepted", "the gate was skipped"))
			d.Dismiss(d.now, step.Daemon, lifecycle.Removal{Reason: step.Reason, Last: plan.Wanted == 0})
		}
	}
}

// diffSpecs has templates, not what they render to, so it holds no secret.
func diffSpecs(base, state store.State) []string {
	return slices.Concat(diffTable("host ", base.Hosts, state.Hosts, specfile.ForHost), diffTable("", base.Services, state.Services, specfile.ForService))
}

// diffTable covers the rows that are new or changed.
func diffTable[T store.Row](prefix string, base, now store.Table[T], document func(T) specfile.Document) (lines []string) {
	for _, row := range now.ChangedFrom(base) {
		before := ""
		if old, existed := base.Get(row.Key()); existed && reflect.DeepEqual(old, row) {
			continue
		} else if existed {
			before = yamlOf(document(old))
		}
		lines = append(lines, diffLines(prefix+row.Key(), before, yamlOf(document(row)))...)
	}
	return lines
}

// diffLines leaves out the "diff" line that would come first.
func diffLines(name, before, after string) []string {
	return strings.Split(strings.TrimSuffix(string(diff.Diff(name, []byte(before), name, []byte(after))), "\n"), "\n")[1:]
}
