package control

import (
	"context"

	"github.com/orchd/orchd/internal/disruption"
	"github.com/orchd/orchd/internal/lifecycle"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/status"
	"github.com/orchd/orchd/internal/store"
)

// StopDaemon stops one daemon until it is started, if the gate agrees. It keeps its place and its data.
func (c *Control) StopDaemon(ctx context.Context, caller Caller, opts Options, name string) (Result, error) {
	runs := func(_ *status.View, d spec.Daemon) bool { return !d.Stopped }
	return c.changeDaemon(ctx, caller, opts, name, disruption.Maintenance, runs, func(tx *transaction, d spec.Daemon) error {
		svc, _ := tx.Service(d.Service)
		if err := tx.checkMayStop(svc); err != nil || d.Stopped {
			return err
		}
		// The gate's answer would be stale by the time that the daemon could be stopped.
		if !d.Joined() || !tx.view.Answers(d.Host) {
			return invalidf("%s cannot be stopped now: %s", d.Name, tx.facts.Daemon(d).Reason)
		}
		tx.stop(d)
		tx.record(store.DaemonEvent(d, "DaemonStopRequested", "it stays stopped until it is started"))
		return nil
	})
}

// StartDaemon starts a daemon that an operator has stopped. One that has failed is tried again at once.
func (c *Control) StartDaemon(ctx context.Context, caller Caller, opts Options, name string) (Result, error) {
	return c.changeAndRetry(ctx, caller, opts, func(tx *transaction) error {
		d, err := FindDaemon(*tx.State, name)
		if err != nil {
			return err
		}
		svc, _ := tx.Service(d.Service)
		switch {
		case svc.Job != nil:
			return errStartsJob(svc)
		case svc.Stopped:
			return invalidf("all of %s is stopped; orchctl service start %[1]s starts it", svc.Name())
		}
		tx.subject = name
		tx.services = []string{d.Service}
		if d.Stopped {
			tx.Daemons.Put(lifecycle.Started(d))
			tx.record(store.DaemonEvent(d, "DaemonStartRequested", "it starts again"))
		}
		return nil
	})
}

// StopService stops all of a service's daemons at once, until it is started. They keep their places and their data.
func (c *Control) StopService(ctx context.Context, caller Caller, opts Options, service string) (Result, error) {
	view, err := c.fleet.View(ctx)
	if err != nil {
		return Result{}, err
	}
	judged := filter(view.Service(service).Members, func(d spec.Daemon) bool { return !d.Going() && !d.Stopped })
	return c.gated(ctx, caller, opts, disruption.Stop(disruption.Shutdown, judged...), func(atGate *status.View) (Result, error) {
		return c.changeService(ctx, caller, opts, service, func(tx *transaction, svc spec.Service) error {
			if err := tx.checkMayStop(svc); err != nil || svc.Stopped {
				return err
			}
			if err := tx.checkJudged(atGate, judged...); err != nil {
				return err
			}
			for _, d := range tx.DaemonsOf(service) {
				// One that is leaving stays if its leave step fails.
				if d.Stage != spec.StageRemoving {
					tx.stop(d)
				}
			}
			svc.Stopped = true
			tx.Services.Put(svc)
			tx.record(store.Event{Type: "StopRequested", Service: service, Message: "every daemon"})
			if opts.AcceptDowntime {
				tx.record(store.Event{Type: "DowntimeAccepted", Service: service, Message: "the gate was skipped"})
			}
			return nil
		})
	})
}

// StartService starts every daemon of a service that an operator has stopped, alone or with the service.
func (c *Control) StartService(ctx context.Context, caller Caller, opts Options, service string) (Result, error) {
	return c.changeService(ctx, caller, opts, service, func(tx *transaction, svc spec.Service) error {
		if svc.Job != nil {
			return errStartsJob(svc)
		}
		stopped := filter(tx.DaemonsOf(service), func(d spec.Daemon) bool { return d.Stopped })
		if !svc.Stopped && len(stopped) == 0 {
			return nil
		}
		for _, d := range stopped {
			tx.Daemons.Put(lifecycle.Started(d))
		}
		svc.Stopped = false
		tx.Services.Put(svc)
		tx.record(store.Event{Type: "StartRequested", Service: service, Message: "every daemon"})
		return nil
	})
}

func (tx *transaction) checkMayStop(svc spec.Service) error {
	switch name := svc.Name(); {
	case svc.Job != nil:
		return invalidf("%s is a job; orchctl job cancel %[1]s ends its run, and orchctl service pause %[1]s holds back the next", name)
	case svc.StandsForCluster():
		return invalidf("%s has no daemons of its own; stop the services that belong to it", name)
	case tx.Paused(name):
		return conflictf("nothing of %s would stop: %s", name, tx.before.Group(name).Paused)
	}
	return nil
}

func (tx *transaction) stop(d spec.Daemon) {
	d.Stopped = true
	tx.Daemons.Put(d)
}

func errStartsJob(svc spec.Service) error {
	return invalidf("%s is a job; orchctl job run %[1]s runs it", svc.Name())
}
