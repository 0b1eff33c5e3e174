package api

import (
	"cmp"
	"context"
	"slices"

	"github.com/danielgtaylor/huma/v2"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/lifecycle"
	"github.com/orchd/orchd/internal/scheduler"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/status"
	"github.com/orchd/orchd/internal/store"
)

type replaceInput struct {
	NamedChange
	Fenced    bool `query:"host_is_fenced" doc:"The operator has made sure that nothing runs on its host."`
	SkipHooks bool `query:"skip_hooks" doc:"Do not run before_remove."`
}

type restartInput struct {
	NamedChange
	AcceptDataLoss bool `query:"accept_data_loss" doc:"If its data is missing, start it on an empty folder."`
}

type logsQuery struct {
	NameParam
	Last   int    `query:"last" default:"200" minimum:"0" maximum:"10000"`
	Cursor string `query:"cursor" maxLength:"300" pattern:"^([0-9]+:[0-9]+|s=[a-z0-9=;]+)?$"`
}

func (a *API) daemonLogs(ctx context.Context, in *logsQuery) (out apiv1.Logs, err error) {
	state := a.cfg.Store.State()
	d, err := findDaemon(state, in.Name)
	if err != nil {
		return out, err
	}
	if !mayReadOutput(ctx, state, d) {
		return out, huma.Error403Forbidden(d.Name + " may have been given a secret, so its output needs role operator")
	}
	if out.Lines, out.Cursor, err = callOf(ctx).fleet.Logs(ctx, d, in.Last, in.Cursor); err != nil {
		return out, huma.Error502BadGateway(d.Host + ": " + err.Error())
	}
	out.Lines = notNil(out.Lines)
	return out, nil
}

// changeDaemon runs an edit of one daemon, once the gate lets it stop, if needsGate says that it has to.
func (a *API) changeDaemon(ctx context.Context, in *NamedChange, needsGate func(*status.View, spec.Daemon) bool,
	edit func(*draft, spec.Daemon) error) (out apiv1.Change, err error) {
	fleet := callOf(ctx).fleet
	if err := fleet.Refresh(ctx, spec.TypeOf(in.Name)); err != nil {
		return out, err
	}
	view, err := fleet.View(ctx)
	if err != nil {
		return out, err
	}
	if out, done := replayed(ctx, view.State); done {
		return out, nil
	}
	target, err := findDaemon(view.State, in.Name)
	if err != nil {
		return out, err
	}
	var stopping []spec.Daemon
	if needsGate(view, target) {
		stopping = append(stopping, target)
	}
	whyNot := func(view *status.View, daemons []spec.Daemon) string {
		return cmp.Or(view.WhyNotWhilePaused(target), whyNotStop(view, daemons))
	}
	return a.gated(ctx, in.ChangeParams, stopping, whyNot, func() (apiv1.Change, error) {
		return a.change(ctx, in.ChangeParams, func(d *draft) error {
			daemon, exists := d.Daemons.Get(target.Key())
			if !exists || daemon.Going() || len(holders(*d.State, daemon)) > 1 {
				return invalidf("%s is being removed or moved", in.Name)
			}
			if len(stopping) > 0 && in.AcceptDowntime {
				d.record(store.DaemonEvent(daemon, "DowntimeAccepted", "the gate was skipped"))
			}
			d.retryRemovals(daemon.Service)
			daemon.HookError = ""
			d.subject, d.services = in.Name, []string{daemon.Service}
			return edit(d, daemon)
		})
	})
}

// restartDaemon keeps the daemon's revision: only a rollout changes that.
func (a *API) restartDaemon(ctx context.Context, in *restartInput) (apiv1.Change, error) {
	always := func(*status.View, spec.Daemon) bool { return true }
	return a.changeDaemon(ctx, &in.NamedChange, always, func(d *draft, daemon spec.Daemon) error {
		recovers := in.AcceptDataLoss && d.facts.Daemons[daemon.ID].DataMissing
		if !daemon.Joined() && !recovers || !d.view.Workable(daemon.Host) {
			return invalidf("%s cannot be restarted now: %s", daemon.Name, d.facts.Daemons[daemon.ID].Reason)
		}
		if seen := d.facts.Daemons[daemon.ID]; recovers {
			d.warnf("%s starts on an empty folder", daemon.Name)
		} else if seen.DataMissing {
			d.warnf("%s will not start: %s", daemon.Name, seen.Reason)
		}
		if in.AcceptDataLoss {
			if err := d.acceptDataLoss(&daemon); err != nil {
				return err
			}
		}
		daemon = lifecycle.Restarted(daemon)
		d.Daemons.Put(daemon)
		d.record(store.DaemonEvent(daemon, "DaemonRestarting", "requested"))
		return nil
	})
}

// acceptDataLoss has the member's next start go ahead on whatever its folder holds. It deletes nothing.
func (d *draft) acceptDataLoss(daemon *spec.Daemon) error {
	if svc, _ := d.Services.Get(daemon.Service); !svc.Traits().Stateful {
		return invalidf("%s is not stateful, so it has no data to lose; leave out --accept-data-loss", daemon.Service)
	}
	daemon.AcceptsLoss, daemon.Data, daemon.Bootstrap = true, spec.DataMade, false
	d.record(store.DaemonEvent(*daemon, "DataLossAccepted", "it may start on an empty folder"))
	return nil
}

// replaceDaemon moves a stateless daemon as the planner would. A stateful one leaves first, and its successor starts empty.
func (a *API) replaceDaemon(ctx context.Context, in *replaceInput) (apiv1.Change, error) {
	stopsFirst := func(view *status.View, d spec.Daemon) bool {
		svc, _ := view.State.Services.Get(d.Service)
		return svc.Traits().Stateful && view.Hosts[d.Host].State == status.HostOnline
	}
	return a.changeDaemon(ctx, &in.NamedChange, stopsFirst, func(d *draft, old spec.Daemon) error {
		svc, _ := d.Services.Get(old.Service)
		stateful, unreachable := svc.Traits().Stateful, d.facts.Hosts[old.Host].State != status.HostOnline
		if why := d.view.WhyNotTurn(svc, d.DaemonsOf(old.Service), old); why != "" && !unreachable {
			return &status.Refusal{Reason: why}
		}
		if unreachable {
			if err := d.whyNotAbandon(old, in.Fenced); err != nil {
				return err
			}
		}
		successor, err := scheduler.Replace(d.facts.Input(*d.State), old)
		if err != nil {
			return invalid(err)
		}
		lone := !slices.ContainsFunc(d.DaemonsOf(old.Service), func(other spec.Daemon) bool { return other.ID != old.ID && other.Peer() })
		if stateful && lone {
			if err := d.confirm("%s is the only member, and its successor would start with no data", old.Name); err != nil {
				return err
			}
		}
		if stateful || unreachable {
			d.Dismiss(d.now, old, lifecycle.Removal{Reason: "replaced, by " + d.actor, Replaced: true, Abandoned: unreachable, SkipHooks: in.SkipHooks, Last: lone})
		}
		d.Assign(d.now, successor, successor.Why+", by "+d.actor)
		return nil
	})
}
