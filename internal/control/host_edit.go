package control

import (
	"context"
	"reflect"
	"strings"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/store"
)

// HostRequest enrols or changes one host.
type HostRequest struct {
	Name string
	Edit inventory.HostEdit
	// HostKey, if set, is the key to pin: a SHA256: fingerprint or a public key.
	HostKey string
}

// hostMode says what becomes of a request for a host that is not enrolled.
type hostMode bool

const (
	enrolIfNew hostMode = true
	mustExist  hostMode = false
)

// AddHost logs in to a host, and enrols or changes it.
func (c *Control) AddHost(ctx context.Context, caller Caller, opts Options, req HostRequest, trust Trust) (Result, error) {
	return repeatIfOutdated(func() (Result, error) { return c.checkAndEditHost(ctx, caller, opts, req, trust, enrolIfNew) })
}

// EditHost changes an enrolled host. It logs in only if the way to the host changes.
func (c *Control) EditHost(ctx context.Context, caller Caller, opts Options, req HostRequest, trust Trust) (Result, error) {
	labelsAndTaints := inventory.HostEdit{Labels: req.Edit.Labels, Taints: req.Edit.Taints}
	if reflect.DeepEqual(req.Edit, labelsAndTaints) && req.HostKey == "" && reflect.DeepEqual(trust, Trust{}) {
		return c.relabelHost(ctx, caller, opts, req)
	}
	return repeatIfOutdated(func() (Result, error) { return c.checkAndEditHost(ctx, caller, opts, req, trust, mustExist) })
}

// relabelHost tries the edit alone first, so that a bad one does not spoil a batch.
func (c *Control) relabelHost(ctx context.Context, caller Caller, opts Options, req HostRequest) (Result, error) {
	if _, _, err := req.applyTo(c.cfg.Store.State(), mustExist); err != nil {
		return Result{}, err
	}
	edit := func(tx *transaction) error {
		tx.subject = req.Name
		return tx.editHost(req, checkedHost{}, mustExist)
	}
	if result, done := c.changeEarly(ctx, caller, opts, edit); done {
		return result, nil
	}
	return c.changeInBatch(ctx, caller, opts, edit)
}

func (c *Control) checkAndEditHost(ctx context.Context, caller Caller, opts Options, req HostRequest, trust Trust, mode hostMode) (Result, error) {
	state := c.cfg.Store.State()
	old, edited, err := req.applyTo(state, mode)
	if err != nil {
		return Result{}, err
	}
	checker, err := c.newChecker(state, trust, opts.DryRun)
	if err != nil {
		return Result{}, err
	}
	checked, err := checker.check(ctx, old, edited, req.HostKey, mode == enrolIfNew)
	if err != nil {
		return Result{}, err
	}
	return c.change(ctx, caller, opts, func(tx *transaction) error {
		tx.subject = req.Name
		return tx.editHost(req, checked, mode)
	})
}

// editHost makes the edit again on the latest state, so that it undoes no other, and takes the login from the check.
func (tx *transaction) editHost(req HostRequest, checked checkedHost, mode hostMode) error {
	_, edited, err := req.applyTo(*tx.State, mode)
	if err != nil {
		return err
	}
	if checked.basis != nil {
		edited.Addr, edited.SSH = checked.Addr, checked.SSH
		edited.Supervisor, edited.Dir, edited.Addresses = checked.Supervisor, checked.Dir, checked.Addresses
	}
	checked.Host = edited
	return tx.putHost(checked)
}

// applyTo returns the host as the state has it, or the zero value, and as edited.
func (req HostRequest) applyTo(state store.State, mode hostMode) (old, edited inventory.Host, err error) {
	old, enrolled := state.Hosts.Get(req.Name)
	switch {
	case enrolled:
		edited = old
	case mode == enrolIfNew:
		edited = inventory.NewHost(req.Name)
	default:
		return old, edited, notFound("host", req.Name, state.Hosts.Keys())
	}
	edited, err = req.Edit.Apply(edited)
	if err != nil {
		return old, edited, invalid(err)
	}
	if req.Edit.Jump != nil {
		edited.SSH.Jump = spellOutJump(state, edited)
	}
	return old, edited, nil
}

// spellOutJump returns the host's jump hosts, with an enrolled host's login in place of its bare name.
func spellOutJump(state store.State, h inventory.Host) string {
	first, rest, _ := strings.Cut(h.SSH.Jump, ",")
	named, enrolled := state.Hosts.Get(first)
	if !enrolled || first == h.Name {
		return h.SSH.Jump
	}
	hops := mapSlice(named.Hops(), inventory.Hop.String)
	return strings.TrimSuffix(strings.Join(hops, ",")+","+rest, ",")
}
