package control

import (
	"errors"
	"fmt"
	"time"

	"github.com/orchd/orchd/internal/pki"
	"github.com/orchd/orchd/internal/status"
	"github.com/orchd/orchd/internal/store"
)

// transaction is one attempt at a write: a copy of the state to edit, and what the edit has to tell the caller.
type transaction struct {
	*store.State
	// base is the state without the write.
	base store.State
	opts Options
	// actor is the caller's.
	caller Caller
	actor  string
	now    time.Time

	view *status.View
	// facts are the view's, but for hosts that the write has just logged in to.
	facts status.Facts
	// assumesHosts is set if there are any such.
	assumesHosts bool
	keyring      pki.Keyring
	// vault has the secrets with the write, and baseVault without it.
	vault, baseVault *store.Vault
	// blind is set if the outcome must not depend on any secret's value, since a viewer may see it.
	blind bool
	hostIndexes

	// before has the plans without the write. after has those with it, and is set once the edit has run.
	before, after *status.View
	// affected has the services that the edit named, and those whose plan it changed.
	affected []string

	// The edit sets the rest.

	subject string
	// acts is as in store.Receipt.
	acts bool
	// services are to be watched for the outcome, and rollouts are those that got another revision.
	services, rollouts []string
	scope              specScope
	// extraSteps are set going by the edit, and are not in the scheduler's plan.
	extraSteps []Step
	warnings   []string
	// questions need a yes before the write is made.
	questions []string
	losses    lossPolicy
}

// begin starts a transaction that edits state in place.
func (c *Control) begin(caller Caller, opts Options, view *status.View, state *store.State) *transaction {
	return &transaction{
		State:     state,
		base:      *state,
		opts:      opts,
		caller:    caller,
		actor:     caller.Actor,
		now:       time.Now(),
		view:      view,
		facts:     view.Facts,
		keyring:   c.cfg.Sealing,
		vault:     c.cfg.Vault.Draft(state),
		baseVault: c.cfg.Vault,
		before:    viewOf(view, *state),
	}
}

// sealingKey is the one for whatever the transaction stores. A key that was got before it began may have been rotated away.
func (tx *transaction) sealingKey() (pki.SealingKey, error) { return tx.Cluster.SealingKey(tx.keyring) }

// run makes the edit and judges it. Questions come last, so that nobody is asked about a write that would be refused.
func (tx *transaction) run(edit func(*transaction) error, found inspections) (Result, error) {
	if err := edit(tx); err != nil {
		return Result{}, err
	}
	if err := tx.checkWithinCluster(); err != nil {
		return Result{}, err
	}
	if err := tx.judge(); err != nil {
		return Result{}, err
	}
	result := tx.result()
	if tx.opts.AcceptDowntime {
		tx.skipGate()
	}
	if err := tx.checkFolders(found); err != nil {
		return Result{}, err
	}
	result.Changed = tx.Differs(tx.base)
	tx.addRemarks(&result.Plan)
	return result, tx.unanswered()
}

// addRemarks adds the warnings to a plan, and to that of a dry run the questions that the write would ask.
func (tx *transaction) addRemarks(plan *Plan) {
	plan.Warnings = append(plan.Warnings, tx.warnings...)
	if tx.opts.DryRun {
		plan.Notes = append(plan.Notes, tx.questionsBesideWarnings()...)
	}
}

// judge plans the edited state, and applies the rules that hold for every verb.
func (tx *transaction) judge() error {
	if err := tx.checkNoSecondCluster(); err != nil {
		return err
	}
	if err := tx.plan(); err != nil {
		return err
	}
	if err := errors.Join(tx.checkOrder(), tx.checkTemplates(), tx.checkPorts(), tx.checkHostsSuit(), tx.checkVitalServices()); err != nil {
		return invalid(err)
	}
	tx.warnOfOvercommitment()
	tx.askAdvisors()
	tx.askAboutDependents()
	tx.askAboutCrowding()
	tx.askAboutAddresses()
	tx.askAboutAdminHosts()
	return tx.askAboutLosses()
}

// record appends an event, and says in it who caused it.
func (tx *transaction) record(e store.Event) {
	e.Message += ", by " + tx.actor
	tx.Record(tx.now, e)
}

func (tx *transaction) warnf(format string, args ...any) {
	tx.warnings = append(tx.warnings, fmt.Sprintf(format, args...))
}
