package api

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/artifact"
	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/spec/specfile"
	"github.com/orchd/orchd/internal/store"
	"github.com/orchd/orchd/internal/words"
	"github.com/orchd/orchd/internal/yamlfile"
)

type applyInput struct {
	ChangeParams
	Body apiv1.Apply
}

type exportQuery struct {
	Service string `query:"service" doc:"Only this service."`
}

func (a *API) routeApply() {
	route(a, http.MethodPost, "/v1/apply", "apply", "Replace the specs of the hosts and services that the files name", a.apply)
	route(a, http.MethodGet, "/v1/export", "export", "Write the hosts and services as specs", a.export)
}

func (a *API) export(_ context.Context, in *exportQuery) (out apiv1.Export, err error) {
	state := a.cfg.Store.State()
	if in.Service != "" {
		svc, err := findService(state, in.Service)
		return apiv1.Export{YAML: yamlOf(specfile.ForService(svc))}, err
	}
	var documents []string
	for _, h := range state.Hosts.Where(func(h inventory.Host) bool { return h.Status != inventory.Offline }) {
		documents = append(documents, yamlOf(specfile.ForHost(h)))
	}
	for _, svc := range state.Services.Where(func(svc spec.Service) bool { return !svc.Deleting }) {
		documents = append(documents, yamlOf(specfile.ForService(svc)))
	}
	return apiv1.Export{YAML: strings.Join(documents, "---\n")}, nil
}

func yamlOf(document specfile.Document) string {
	text, _ := yamlfile.Marshal(document) // it holds only what has been read from YAML
	return string(text)
}

func readFiles(request apiv1.Apply) (specfile.Set, error) {
	var sources []specfile.Source
	for _, f := range request.Files {
		sources = append(sources, specfile.Source{Name: f.Name, Text: []byte(f.Text), SkipUnsupported: request.SkipUnsupported, Hash: func(source string) (string, error) {
			if hash, ok := f.Sources[source]; ok {
				return hash, spec.ValidateHash(hash)
			}
			return "", fmt.Errorf("the request has no hash for %s", source)
		}})
	}
	set, err := specfile.Read(sources...)
	return set, errors.Join(err, set.ForCluster(), set.CheckSizes())
}

func (a *API) apply(ctx context.Context, in *applyInput) (apiv1.Change, error) {
	return repeatIfOutdated(func() (apiv1.Change, error) { return a.checkAndApply(ctx, in) })
}

// checkAndApply does everything that may take time or fail before its one write.
func (a *API) checkAndApply(ctx context.Context, in *applyInput) (out apiv1.Change, err error) {
	state := a.cfg.Store.State()
	if out, done := replayed(ctx, state); done {
		return out, nil
	}
	set, err := readFiles(in.Body)
	if err != nil {
		return out, invalid(err)
	}
	hosts, err := checkHosts(ctx, state, set.Hosts, in.Body.Trust)
	if err != nil {
		return out, err
	}
	if err := a.admitAll(ctx, set.Services, in.DryRun); err != nil {
		return out, err
	}
	var parking []string
	for _, h := range hosts {
		if old, known := state.Hosts.Get(h.Name); known && h.Status == inventory.Maintenance && old.Status != h.Status {
			parking = append(parking, h.Name)
		}
	}
	out, err = a.changeParking(ctx, in.ChangeParams, parking, func(d *draft) error {
		d.maxRemove = in.Body.MaxRemove
		return d.apply(set, hosts)
	})
	return out, retry(ctx, in.ChangeParams, out, err)
}

func (d *draft) apply(set specfile.Set, hosts []checkedHost) error {
	for _, h := range hosts {
		if err := d.whyOutdated(h.Name, h); err != nil {
			return err
		}
	}
	d.scope = claimsWholeSpec
	var errs []error
	at := func(position string, err error) {
		if err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", position, err))
		}
	}
	for i, h := range hosts {
		stored, _ := d.Hosts.Get(h.Name)
		wanted := h.Status
		h.Status, h.Before = stored.Status, stored.Before
		at(set.Hosts[i].Position, d.checkMove(h.Host))
		if d.putHost(h); wanted != "" {
			d.setStatus(h.Name, wanted)
		}
	}
	// Only now, since two hosts may have swapped their addresses.
	others := *d.State
	for _, h := range hosts {
		others.Hosts.Delete(h.Name)
	}
	names := namesIn(others, d.facts)
	for i, h := range hosts {
		if !h.online {
			h.Machine = d.facts.Hosts[h.Name].Machine
		}
		at(set.Hosts[i].Position, names.claim(h.Checked))
	}
	for _, name := range slices.Sorted(maps.Keys(set.Secrets)) {
		at("the secrets", d.setSecret(name, set.Secrets[name]))
	}
	for _, skipped := range set.Skipped {
		d.warnf("skipped %s", skipped)
	}
	for _, given := range set.Services {
		svc, err := d.serviceOr(given.Value)
		if err == nil {
			svc.Placement, svc.Spec, svc.Update = given.Value.Placement, given.Value.Spec, given.Value.Update
			svc.Ceph, svc.Config = given.Value.Ceph, given.Value.Config
			svc.ReplaceAfter, svc.Unmanaged = given.Value.ReplaceAfter, given.Value.Unmanaged
			err = d.putSpec(svc)
		}
		at(given.Position, err)
	}
	if len(errs) > 0 {
		return invalid(errors.Join(errs...))
	}
	d.subject = words.Count(len(hosts), "host") + " and " + words.Count(len(set.Services), "service")
	return nil
}

// checkHosts logs in to the hosts that are new or reached in a new way, all at once.
func checkHosts(ctx context.Context, state store.State, given []specfile.At[inventory.Host], trust apiv1.Trust) ([]checkedHost, error) {
	checker, err := newChecker(ctx, state, trust)
	if err != nil {
		return nil, err
	}
	hosts, errs := make([]checkedHost, len(given)), make([]error, len(given))
	inParallel(len(given), func(i int) {
		h := given[i].Value
		old, _ := state.Hosts.Get(h.Name)
		key := h.SSH.HostKey
		h.SSH.HostKey, h.SSH.JumpKeys, h.Dir, h.Addresses = old.SSH.HostKey, old.SSH.JumpKeys, old.Dir, old.Addresses
		if h.SSH.Jump = spellOutJump(state, h); h.Supervisor == "" && h.SSH.Root() == old.SSH.Root() {
			h.Supervisor = old.Supervisor
		}
		if hosts[i], errs[i] = checker.check(ctx, old, h, key, false); errs[i] != nil {
			errs[i] = fmt.Errorf("%s: %w", given[i].Position, errs[i])
		}
	})
	return hosts, joinErrors(errs)
}

// admitAll has the drivers check the services, and puts their artifacts on a majority of the servers.
func (a *API) admitAll(ctx context.Context, given []specfile.At[spec.Service], dryRun bool) error {
	fleet := callOf(ctx).fleet
	kinds := []string{""}
	for _, at := range given {
		if at.Value.IsBuiltIn() {
			kinds = append(kinds, at.Value.Type)
		}
	}
	if err := refresh(ctx, spec.SortedSet(kinds)...); err != nil {
		return err
	}
	var errs []error
	for _, at := range given {
		_, err := fleet.Admit(ctx, at.Value)
		for _, file := range at.Value.Traits().Artifacts {
			if err != nil || dryRun {
				break
			}
			if err = a.cfg.Artifacts.Replicate(ctx, file.SHA256); errors.Is(err, artifact.ErrMissing) {
				err = invalidf("artifact %s is on no server; give its source", file.SHA256)
			}
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", at.Position, err))
		}
	}
	return joinErrors(errs)
}
