package control

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/orchd/orchd/internal/scheduler"
	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/store"
)

// DriverRequest is a command of a driver's own.
type DriverRequest struct {
	Driver, Command string
	Body            json.RawMessage
}

// QueryDriver returns a driver's answer to a question of its own, which may be about one host.
func (c *Control) QueryDriver(ctx context.Context, driver, name, host string) (json.RawMessage, error) {
	if host != "" {
		if _, err := FindHost(c.cfg.Store.State(), host); err != nil {
			return nil, err
		}
	}
	return c.fleet.Query(ctx, driver, name, host)
}

// CommandDriver has a driver work out a command, and commits what it returns as any other write.
func (c *Control) CommandDriver(ctx context.Context, caller Caller, opts Options, req DriverRequest) (Result, error) {
	return repeatIfOutdated(func() (Result, error) {
		if result, done := replayed(c.cfg.Store.State(), caller); done {
			return result, checkOutcomeKnown(result)
		}
		effects, err := c.fleet.Command(ctx, req.Driver, services.Command{Name: req.Command, Request: req.Body, AcceptDowntime: opts.AcceptDowntime})
		if err != nil {
			return Result{}, err
		}
		// A write that stores nothing leaves no receipt, so a retry would run Then again.
		if effects.Then != nil && len(effects.Events) == 0 {
			effects.Events = []services.Event{{Type: "DriverCommand", Message: req.Driver + " " + req.Command}}
		}
		result, err := c.changeAndRetry(ctx, caller, opts, func(tx *transaction) error {
			tx.subject, tx.acts = effects.Subject, effects.Then != nil
			return tx.addEffects(effects)
		})
		if result.Replayed {
			return result, checkOutcomeKnown(result)
		}
		if err != nil || opts.DryRun || effects.Then == nil {
			return result, err
		}
		result.Output, err = effects.Then(ctx)
		return result, err
	})
}

// checkOutcomeKnown keeps the retry of a command from passing for a success, when only its first attempt could tell.
func checkOutcomeKnown(replay Result) error {
	if !replay.Replayed || !replay.acts {
		return nil
	}
	return errorf(Conflict, "%s: the answer was lost on the way, so the command may have run, wholly or in part; it is not run again", replay.Subject)
}

// addEffects makes the drivers' part of the write.
func (tx *transaction) addEffects(all ...services.Effects) error {
	for _, effects := range all {
		err := tx.vault.WriteRecords(tx.State, effects.Writes)
		if errors.Is(err, services.ErrOvertaken) {
			return fmt.Errorf("%w; %w", err, errOutdatedCheck)
		}
		if err != nil {
			return err
		}
		for _, svc := range effects.Services {
			if err := tx.applyService(svc); err != nil {
				return err
			}
		}
		for _, s := range effects.Steps {
			tx.extraSteps = append(tx.extraSteps, Step{Action: scheduler.Action(s.Action), Service: s.Service, Daemon: s.Daemon, Host: s.Host, Reason: s.Reason})
		}
		for _, e := range effects.Events {
			tx.record(store.DriverEvent(e))
		}
		tx.services = append(tx.services, effects.Watch...)
		tx.warnings = append(tx.warnings, effects.Warnings...)
		tx.questions = append(tx.questions, effects.Questions...)
	}
	return nil
}
