package control

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
)

// UpdateServiceRequest changes the fields that it has.
type UpdateServiceRequest struct {
	Name string
	// Placement is the short form, such as "3 label:web". It replaces the count and the choice of hosts.
	Placement *string
	Count     *int
	// Label is empty to select by no label.
	Label *string
	// ConfigEdit is for the driver, if that is a services.Editor. It may be nil.
	ConfigEdit json.RawMessage
}

// UpdateService scales or moves a service. It also creates one whose driver needs no spec.
func (c *Control) UpdateService(ctx context.Context, caller Caller, opts Options, req UpdateServiceRequest) (Result, error) {
	stated, err := req.placementOf(spec.Service{})
	if err != nil {
		return Result{}, err
	}
	stored, exists := c.cfg.Store.State().Services.Get(req.Name)
	if exists && stored.Traits().SelfContained && req.ConfigEdit == nil {
		// A blank one has no config, so a service that is deleted meanwhile is not created again.
		blank := spec.Service{Type: stored.Type, ID: stored.ID}
		if result, done := c.changeEarly(ctx, caller, opts, req.edit(blank, stated)); done {
			return result, c.retryFailures(ctx, opts, result)
		}
	}
	fresh, err := c.admitByName(ctx, req.Name, req.ConfigEdit)
	if err != nil {
		return Result{}, err
	}
	return c.changeAndRetry(ctx, caller, opts, req.edit(fresh, stated))
}

// edit starts from fresh if the service is not stored. stated is the part of the placement that the request gives.
func (req UpdateServiceRequest) edit(fresh spec.Service, stated spec.Placement) func(*transaction) error {
	return func(tx *transaction) error {
		svc, err := tx.openService(fresh)
		if err != nil {
			return err
		}
		if err := checkPlacedByScheduler(svc); err != nil {
			return err
		}
		// A host that has left may stay in the list, but none may be added that is not enrolled.
		for _, name := range stated.Hosts {
			if _, err := FindHost(*tx.State, name); err != nil && !slices.Contains(svc.Placement.Hosts, name) {
				return err
			}
		}
		svc.Placement, err = req.placementOf(svc)
		if err != nil {
			return err
		}
		if err := svc.Placement.Validate(); err != nil {
			return invalid(err)
		}
		tx.subject = svc.Name()
		tx.scope = statesPlacement
		tx.losses.intended = stated.Count != nil
		if svc.Unmanaged {
			tx.warnf("%s is unmanaged, so only daemon add and daemon rm change its daemons", svc.Name())
		}
		svc, err = editConfig(svc, req.ConfigEdit)
		if err != nil {
			return err
		}
		return tx.putSpec(svc)
	}
}

// admitByName returns the service of the name, edited and as its driver accepts it, and renews the facts to plan it on.
func (c *Control) admitByName(ctx context.Context, name string, edit json.RawMessage) (spec.Service, error) {
	svc, err := spec.NewService(name)
	if err != nil {
		return svc, invalid(err)
	}
	if stored, exists := c.cfg.Store.State().Services.Get(name); exists {
		svc = stored
	}
	svc, err = editConfig(svc, edit)
	if err != nil {
		return svc, err
	}
	if err := c.refresh(ctx, driverToRefresh(svc)); err != nil {
		return svc, err
	}
	return c.fleet.Admit(ctx, svc, services.Draft{})
}

// placementOf edits the service's placement. It keeps the fields that the short form cannot express, such as tolerations.
func (req UpdateServiceRequest) placementOf(svc spec.Service) (spec.Placement, error) {
	p := &svc.Placement
	if req.Placement != nil {
		short, err := spec.ParsePlacement(*req.Placement)
		if err != nil {
			return spec.Placement{}, invalid(err)
		}
		if req.disagreesWith(short) {
			return spec.Placement{}, invalidf("placement %q disagrees with the count or label given beside it", *req.Placement)
		}
		p.Count, p.CountPerHost = short.Count, short.CountPerHost
		p.Label, p.Hosts, p.HostPattern = short.Label, short.Hosts, short.HostPattern
	}
	if req.Count != nil {
		if err := spec.ValidateCount(*req.Count); err != nil {
			return spec.Placement{}, invalid(err)
		}
		svc.SetCount(*req.Count)
	}
	switch {
	case req.Label == nil:
	case *req.Label == "":
		p.Label = inventory.Label{}
	default:
		label, err := inventory.ParseLabel(*req.Label)
		if err != nil {
			return spec.Placement{}, invalid(err)
		}
		p.Label = label
	}
	return svc.Placement, nil
}

func (req UpdateServiceRequest) disagreesWith(short spec.Placement) bool {
	if req.Count != nil && (short.CountPerHost > 0 || short.Count != nil && *short.Count != *req.Count) {
		return true
	}
	return req.Label != nil && short.HasLabel() && short.Label.String() != *req.Label
}
