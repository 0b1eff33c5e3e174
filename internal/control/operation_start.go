package control

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/spec/schedule"
	"github.com/orchd/orchd/internal/store"
	"github.com/orchd/orchd/internal/waves"
	"github.com/orchd/orchd/internal/words"
)

const (
	defaultRunTimeout = time.Hour
	// defaultBootTimeout allows for firmware that tests its memory.
	defaultBootTimeout = 15 * time.Minute
	// maxOpenOperations bounds those that have not ended.
	maxOpenOperations = 20
)

// OperationRequest is what reboots and upgrades have in common. A zero timeout stands for its default.
type OperationRequest struct {
	// Command is a line of shell. If there is a Script, the hosts run that, and Command only names it.
	Command, Script         string
	Parallel                int
	RunTimeout, BootTimeout time.Duration
}

// RebootRequest is a rolling reboot.
type RebootRequest struct {
	OperationRequest
	HostSelection
	IfRequired bool
	Window     string
}

// UpgradeRequest is the upgrade of a driver's cluster. Version may be empty, or only the start of one.
type UpgradeRequest struct {
	OperationRequest
	Driver, Version string
}

// Started is an operation that has been stored, or in a dry run would be. The answer to a retry has only the ID.
type Started struct {
	// ID is 0 in a dry run.
	ID int
	Preview
}

// Reboot stores an operation that takes the hosts through maintenance, a command and a reboot, rack by rack.
func (c *Control) Reboot(ctx context.Context, caller Caller, opts Options, req RebootRequest) (Started, error) {
	return c.startOperation(ctx, caller, opts, req.OperationRequest, func(op *spec.Operation) (plan operationPlan, err error) {
		op.IfRequired, op.Window = req.IfRequired, req.Window
		if req.Window != "" {
			window, err := schedule.ParseWindow(req.Window)
			if err != nil {
				return plan, invalid(err)
			}
			if now := time.Now(); !window.Contains(now) {
				plan.warnings = append(plan.warnings, "no host begins until the window opens, at "+window.Opens(now).Format(schedule.OpensLayout))
			}
		}
		hosts, err := req.resolve(c.cfg.Store.State())
		if err != nil {
			return plan, err
		}
		hosts = plan.leaveOutOwnMachines(hosts, len(req.Hosts) > 0)
		plan.Tasks = waves.ForReboot(hosts)
		servers := c.serversOn(ctx, hosts)
		for i := range plan.Tasks {
			plan.Tasks[i].Server = servers[plan.Tasks[i].Host]
		}
		return plan, nil
	})
}

// operationPlan is what an operation is to do.
type operationPlan struct {
	services.UpgradePlan
	warnings []string
	// impossible is set if the request itself is at fault. It is among the obstacles too, for a dry run.
	impossible string
}

// leaveOutOwnMachines drops the hosts with --no-sudo. It refuses instead if one has been named, or if there is no other.
func (p *operationPlan) leaveOutOwnMachines(hosts []inventory.Host, named bool) []inventory.Host {
	own := filter(hosts, func(h inventory.Host) bool { return h.SSH.NoSudo })
	if len(own) == 0 {
		return hosts
	}
	rule := "a host with --no-sudo is a user's own machine, and is never rebooted: " + words.Abridge(mapSlice(own, inventory.Host.Key), namesInQuestion)
	if named || len(own) == len(hosts) {
		p.impossible = rule
		p.Obstacles = append(p.Obstacles, rule)
		return hosts
	}
	p.warnings = append(p.warnings, "left out, since "+rule)
	return filter(hosts, func(h inventory.Host) bool { return !h.SSH.NoSudo })
}

// Upgrade stores an operation that runs a command on the hosts of a driver's cluster, and restarts its daemons in the driver's order.
func (c *Control) Upgrade(ctx context.Context, caller Caller, opts Options, req UpgradeRequest) (Started, error) {
	upgrader, upgrades := services.Lookup(req.Driver).(services.Upgrader)
	switch {
	case !upgrades:
		return Started{}, invalidf("there is no driver %q with a cluster to upgrade", req.Driver)
	case req.Command == "":
		return Started{}, invalidf("an upgrade needs --run, with the command that brings a host's packages up to date")
	}
	return c.startOperation(ctx, caller, opts, req.OperationRequest, func(op *spec.Operation) (plan operationPlan, err error) {
		op.Driver, op.Version = req.Driver, req.Version
		if err := checkOnlyUpgrade(c.cfg.Store.State(), *op); err != nil {
			return plan, err
		}
		plan.UpgradePlan, err = upgrader.PlanUpgrade(ctx, c.fleet.DriverFleet(), req.Version)
		return plan, err
	})
}

func checkOnlyUpgrade(state store.State, op spec.Operation) error {
	for _, other := range state.OpenOperations() {
		if op.Driver != "" && other.Driver == op.Driver {
			return conflictf("%s is upgrading %s already, and is %s; let it end, or run orchctl operation cancel %d", other.Name(), op.Driver, other.State, other.ID)
		}
	}
	return nil
}

func (c *Control) startOperation(ctx context.Context, caller Caller, opts Options, req OperationRequest, makePlan func(*spec.Operation) (operationPlan, error)) (Started, error) {
	if result, done := replayed(c.cfg.Store.State(), caller); done {
		return Started{ID: operationIn(result)}, nil
	}
	op, err := c.newOperation(caller, req)
	if err != nil {
		return Started{}, err
	}
	// The drivers need connections to the hosts that have just been enrolled.
	if _, err := c.fleet.View(ctx); err != nil {
		return Started{}, err
	}
	plan, err := makePlan(&op)
	if err != nil {
		return Started{}, err
	}
	if plan.impossible != "" && !opts.DryRun {
		return Started{}, invalidf("%s", plan.impossible)
	}
	preview, err := c.preview(ctx, &op, plan, opts.AcceptDowntime)
	if err != nil || opts.DryRun {
		return Started{Preview: preview}, err
	}
	if err := preview.refusal(); err != nil {
		return Started{}, err
	}
	result, err := c.change(ctx, caller, opts, func(tx *transaction) error { return tx.beginOperation(op, plan.Tasks) })
	return Started{ID: operationIn(result), Preview: preview}, err
}

func operationIn(result Result) int {
	id, _ := strconv.Atoi(strings.TrimPrefix(result.Subject, "operation ")) // a refusal has no subject
	return id
}

func (c *Control) newOperation(caller Caller, req OperationRequest) (spec.Operation, error) {
	script := cmp.Or(req.Script, req.Command)
	switch {
	case req.Parallel < 0:
		return spec.Operation{}, invalidf("--parallel %d is negative", req.Parallel)
	case req.RunTimeout < 0 || req.BootTimeout < 0:
		return spec.Operation{}, invalidf("a timeout is negative")
	case script != "" && (strings.TrimSpace(script) == "" || req.Command == ""):
		return spec.Operation{}, invalidf("the command is empty")
	}
	if err := errors.Join(checkCommandText(req.Command), checkCommandText(req.Script)); err != nil {
		return spec.Operation{}, invalid(err)
	}
	op := spec.Operation{
		By: caller.Actor, Token: strings.ToLower(rand.Text()[:10]), Command: abridgeCommand(c.cfg.Vault.Mask(req.Command)), Parallel: req.Parallel,
		RunTimeout: spec.Duration(cmp.Or(req.RunTimeout, defaultRunTimeout)), BootTimeout: spec.Duration(cmp.Or(req.BootTimeout, defaultBootTimeout)),
	}
	if script != "" {
		op.Script = []byte(script) // beginOperation seals it
	}
	return op, nil
}

// OpenScript returns what an operation's hosts are to run. It reads the row again, since a rotation may have sealed that anew.
func (c *Control) OpenScript(op spec.Operation) ([]byte, error) {
	state := c.cfg.Store.State()
	stored, _ := state.Operation(op.ID)
	key, err := state.Cluster.SealingKey(c.cfg.Sealing)
	if err != nil {
		return nil, err
	}
	return key.Open(store.ScriptPurpose(op), stored.Script)
}

// beginOperation takes one whose script is still in the clear.
func (tx *transaction) beginOperation(op spec.Operation, tasks []spec.Task) error {
	if op.Script != nil {
		key, err := tx.sealingKey()
		if err != nil {
			return err
		}
		op.Script = key.Seal(store.ScriptPurpose(op), op.Script)
	}
	if open := tx.OpenOperations(); len(open) >= maxOpenOperations {
		return conflictf("%d operations have not ended, which is the limit; cancel some of those in orchctl operation ls", len(open))
	}
	if err := checkOnlyUpgrade(*tx.State, op); err != nil {
		return err
	}
	op = tx.BeginOperation(tx.now, op, tasks)
	tx.subject = op.Name()
	hosts := spec.SortedSet(mapSlice(filter(tasks, func(t spec.Task) bool { return t.Host != "" }), func(t spec.Task) string { return t.Host }))
	message := fmt.Sprintf("%s (%s) on %s", op.Name(), op.Kind(), words.Abridge(hosts, namesInQuestion))
	if op.Command != "" {
		message += ", with the command " + op.Command
	}
	tx.record(store.Event{Type: "OperationStarted", Message: message})
	tx.recordUngated(op, op.Ungated)
	return nil
}

func (tx *transaction) recordUngated(op spec.Operation, services []string) {
	for _, service := range services {
		tx.record(store.Event{Type: "DowntimeAccepted", Service: service, Message: op.Name() + " skips the gate for it"})
	}
}
