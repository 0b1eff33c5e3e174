package control

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/parallel"
	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/spec/specfile"
	"github.com/orchd/orchd/internal/store"
	"github.com/orchd/orchd/internal/words"
	"github.com/orchd/orchd/internal/yamlfile"
)

// ApplyRequest is spec files, which are applied all together or not at all.
type ApplyRequest struct {
	Files []SpecFile
	// SkipUnsupported takes the rest of files that have another tool's types or fields which orchd lacks.
	SkipUnsupported bool
	Trust           Trust
	// MaxRemove, if set, refuses a write that would cost more daemons, and allows one that would not without a question.
	MaxRemove *int
	// Variables is nil if the files' references to any are to stay as they are.
	Variables yamlfile.Variables
	// Set names the group that the files' services belong to. Prune deletes its other services.
	Set   string
	Prune bool
}

// SpecFile is YAML documents.
type SpecFile struct {
	// Name is for error messages.
	Name string
	Text string
	// Sources has the SHA-256 of each artifact source that the text names.
	Sources map[string]string
	// Texts has the content of each file's source, and Images each image by its spec.ImageSource.
	Texts  map[string]string
	Images map[string]spec.Image
}

// sentBeside implements specfile.Beside with what the client has read.
type sentBeside struct{ file SpecFile }

func (s sentBeside) Text(source string) (string, error) {
	text, ok := s.file.Texts[source]
	if !ok {
		return "", fmt.Errorf("the request has no text for %s", source)
	}
	return text, nil
}

func (s sentBeside) Image(source spec.ImageSource) (spec.Image, error) {
	image, ok := s.file.Images[source.String()]
	if !ok {
		return image, fmt.Errorf("the request has no image for %q", source)
	}
	return image, nil
}

func (s sentBeside) Hash(source string) (string, error) {
	hash, ok := s.file.Sources[source]
	if !ok {
		return "", fmt.Errorf("the request has no hash for %s", source)
	}
	return hash, spec.ValidateHash(hash)
}

func (req ApplyRequest) read(state store.State) (specfile.Set, error) {
	tended := func(cluster string) bool { return isTended(state, cluster) }
	sources := mapSlice(req.Files, func(f SpecFile) specfile.Source {
		return specfile.Source{Name: f.Name, Text: []byte(f.Text), SkipUnsupported: req.SkipUnsupported, IsTended: tended, Beside: sentBeside{f}}
	})
	set, err := specfile.ReadWith(req.Variables, sources...)
	if err != nil {
		return set, invalid(errors.Join(err, set.ForCluster(), set.CheckSizes()))
	}
	return set, invalid(errors.Join(set.ForCluster(), set.CheckSizes(), req.checkSet(set)))
}

// Apply replaces the specs of the hosts and services that the files name, and leaves the others alone.
func (c *Control) Apply(ctx context.Context, caller Caller, opts Options, req ApplyRequest) (Result, error) {
	return repeatIfOutdated(func() (Result, error) { return c.checkAndApply(ctx, caller, opts, req) })
}

// checkAndApply does everything that may take time before its one write.
func (c *Control) checkAndApply(ctx context.Context, caller Caller, opts Options, req ApplyRequest) (Result, error) {
	state := c.cfg.Store.State()
	if result, done := replayed(state, caller); done {
		return result, nil
	}
	set, err := req.read(state)
	if err != nil {
		return Result{}, err
	}
	if err := caller.checkMayApply(state, set); err != nil {
		return Result{}, err
	}
	hosts, err := c.checkHostSpecs(ctx, state, set.Hosts, req.Trust, opts.DryRun)
	if err != nil {
		return Result{}, err
	}
	draft := draftOf(state, hosts, set.Services)
	if err := c.admitSpecs(ctx, opts, set.Services, draft); err != nil {
		return Result{}, err
	}
	effects, err := c.fleet.Plan(ctx, draft)
	if err != nil {
		return Result{}, err
	}
	var entering []string
	for _, h := range hosts {
		if old, enrolled := state.Hosts.Get(h.Name); enrolled && inMaintenance(h.Host) && !inMaintenance(old) {
			entering = append(entering, h.Name)
		}
	}
	result, err := c.changeEnteringMaintenance(ctx, caller, opts, entering, func(tx *transaction) error {
		if err := tx.apply(req, set, hosts); err != nil {
			return err
		}
		return tx.addEffects(effects...)
	})
	if err != nil {
		return Result{}, err
	}
	return result, c.retryFailures(ctx, opts, result)
}

// draftOf gives each host the status that it is going to have.
func draftOf(state store.State, hosts []checkedHost, given []specfile.At[spec.Service]) (draft services.Draft) {
	for _, h := range hosts {
		stored, _ := state.Hosts.Get(h.Name)
		h.Status = cmp.Or(h.Status, stored.Status)
		draft.Hosts = append(draft.Hosts, h.Host)
	}
	for _, svc := range given {
		draft.Services = append(draft.Services, svc.Value)
	}
	return draft
}

// checkHostSpecs logs in to the hosts that are new or reached in a new way, all at once.
func (c *Control) checkHostSpecs(ctx context.Context, state store.State, given []specfile.At[inventory.Host], trust Trust, trial bool) ([]checkedHost, error) {
	checker, err := c.newChecker(state, trust, trial)
	if err != nil {
		return nil, err
	}
	hosts := make([]checkedHost, len(given))
	errs := make([]error, len(given))
	parallel.For(len(given), func(i int) {
		stated := given[i].Value
		old, _ := state.Hosts.Get(stated.Name)
		checked, err := checker.check(ctx, old, withFindingsOf(state, old, stated), stated.SSH.HostKey, false)
		hosts[i] = checked
		errs[i] = at(given[i].Position, err)
	})
	return hosts, joinErrors(errs)
}

// withFindingsOf completes a host's spec with what earlier logins have found out, which a spec does not state.
func withFindingsOf(state store.State, old, h inventory.Host) inventory.Host {
	h.SSH.HostKey = old.SSH.HostKey
	h.SSH.JumpKeys = old.SSH.JumpKeys
	h.Dir = old.Dir
	h.Addresses = old.Addresses
	h.SSH.Jump = spellOutJump(state, h)
	if h.Supervisor == "" && h.SSH.Root() == old.SSH.Root() {
		h.Supervisor = old.Supervisor
	}
	return h
}

// admitSpecs has the drivers check the services, and puts their artifacts on a majority of the servers.
func (c *Control) admitSpecs(ctx context.Context, opts Options, given []specfile.At[spec.Service], draft services.Draft) error {
	kinds := []string{hostsOnly}
	for _, svc := range given {
		kinds = append(kinds, driverToRefresh(svc.Value))
	}
	if err := c.refresh(ctx, kinds...); err != nil {
		return err
	}
	var errs []error
	for _, svc := range given {
		_, err := c.fleet.Admit(ctx, svc.Value, draft)
		if err == nil && !opts.DryRun {
			err = c.replicateArtifacts(ctx, svc.Value)
		}
		errs = append(errs, at(svc.Position, err))
	}
	return joinErrors(errs)
}

// apply reports every fault in the files, not only the first.
func (tx *transaction) apply(req ApplyRequest, set specfile.Set, hosts []checkedHost) error {
	tx.losses.limit = req.MaxRemove
	tx.scope = statesWholeSpec
	tx.subject = words.Count(len(hosts), "host") + " and " + words.Count(len(set.Services), "service")
	var errs []error
	tx.releaseNames(hosts)
	for i, h := range hosts {
		err := tx.applyHost(h)
		if errors.Is(err, errOutdatedCheck) {
			return err
		}
		errs = append(errs, at(set.Hosts[i].Position, err))
	}
	for _, name := range slices.Sorted(maps.Keys(set.Secrets)) {
		errs = append(errs, at("the secrets", tx.setSecret(name, set.Secrets[name], restartIfNew)))
	}
	for _, skipped := range set.Skipped {
		tx.warnf("skipped %s", skipped)
	}
	for _, svc := range set.Services {
		svc.Value.Set = req.Set
		errs = append(errs, at(svc.Position, tx.applyService(svc.Value)))
	}
	if err := errors.Join(errs...); err != nil {
		return invalid(err)
	}
	if req.Prune {
		return tx.prune(req.Set, set)
	}
	return nil
}

// applyHost keeps the host's status unless the spec states one.
func (tx *transaction) applyHost(h checkedHost) error {
	stored, _ := tx.Hosts.Get(h.Name)
	stated := h.Status
	h.Status = stored.Status
	h.Before = stored.Before
	if err := tx.putHost(h); err != nil {
		return err
	}
	if stated != "" {
		tx.setHostStatus(h.Name, stated)
	}
	return nil
}

// applyService replaces the fields that a spec states, and keeps those that record the service's history.
func (tx *transaction) applyService(stated spec.Service) error {
	svc, err := tx.openService(stated)
	if err != nil {
		return err
	}
	if (svc.Job == nil) != (stated.Job == nil) && len(tx.DaemonsOf(svc.Name())) > 0 {
		return fmt.Errorf("%s has daemons, so it cannot become a job or stop being one; give it another name, or first run orchctl service rm %[1]s", svc.Name())
	}
	svc = tx.joinSet(withJob(svc, stated.Job, tx.now), stated.Set)
	// Whoever states the spec that runs has dealt with a rollback to it.
	svc.RolledBack = nil
	svc.After = stated.After
	svc.Placement = stated.Placement
	svc.Update = stated.Update
	svc.Config = stated.Config
	svc.ReplaceAfter = stated.ReplaceAfter
	svc.Unmanaged = stated.Unmanaged
	// Nothing could start a job that was stopped.
	svc.Stopped = svc.Stopped && stated.Job == nil
	return tx.putSpecAndRetryHook(svc)
}

// at says where in the files an error is. It returns nil for nil.
func at(position string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", position, err)
}
