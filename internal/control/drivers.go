package control

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/store"
	"github.com/orchd/orchd/internal/words"
)

// The rules that a write leaves to the drivers.

// editConfig has the driver make the edit. For a new service, that is the driver of its type.
func editConfig(svc spec.Service, edit json.RawMessage) (spec.Service, error) {
	driver := services.Of(svc)
	if svc.Config == nil {
		driver = services.Lookup(svc.Type)
	}
	editor, editable := driver.(services.Editor)
	if !editable && edit != nil {
		return svc, invalidf("%s has no such fields; change its spec with orchctl apply", svc.Name())
	}
	if !editable {
		return svc, nil
	}
	config, err := editor.EditConfig(svc, edit)
	if err != nil {
		return svc, invalid(err)
	}
	svc.Config = config
	return svc, nil
}

// driverToRefresh is the service's driver if that may observe its daemons from outside their hosts.
func driverToRefresh(svc spec.Service) string {
	if svc.Traits().Health == spec.HealthFromHost {
		return hostsOnly
	}
	return svc.DriverName()
}

// checkWithDriver refuses a change of driver, and has the driver check the service against the others.
func (tx *transaction) checkWithDriver(svc spec.Service) error {
	p := proposalOf(*tx.State, svc)
	if p.Stored.Config != nil && p.Stored.DriverName() != svc.DriverName() {
		return fmt.Errorf("%s has the %s driver, and this spec is for the %s driver; give it another name, or first run orchctl service rm %[1]s",
			svc.Name(), p.Stored.DriverName(), svc.DriverName())
	}
	validator, validates := services.Of(svc).(services.Validator)
	if !validates {
		return nil
	}
	warnings, err := validator.Validate(p)
	tx.warnings = append(tx.warnings, warnings...)
	return err
}

func proposalOf(before store.State, svc spec.Service) services.Proposal {
	stored, _ := before.Services.Get(svc.Name())
	return services.Proposal{Service: svc, Stored: stored, HasDaemons: len(before.DaemonsOf(svc.Name())) > 0, Services: before.Services.All()}
}

// isTended reports whether the state has the service that stands for a cluster.
func isTended(state store.State, cluster string) bool {
	svc, _ := state.Service(cluster)
	return svc.DriverName() == cluster
}

// askAdvisors adds what the drivers of the changed services have to say about the plan.
func (tx *transaction) askAdvisors() {
	for _, name := range spec.SortedSet(tx.services) {
		svc, _ := tx.Services.Get(name)
		advisor, advises := services.Of(svc).(services.Advisor)
		if !advises {
			continue
		}
		_, existed := tx.base.Services.Get(name)
		// Daemons that are pending now start unasked later, so it is what is wanted that counts.
		wantsMore := tx.after.PlanOf(name).Wanted > tx.before.PlanOf(name).Wanted
		newOnEveryHost := !existed && svc.Placement.OnEveryHost()
		planned := services.Planned{Grows: wantsMore || newOnEveryHost, DryRun: tx.opts.DryRun, Foreign: tx.facts.Foreign[svc.DriverName()]}
		planned.Tended = isTended(*tx.State, svc.Traits().Cluster)
		advice := advisor.Advise(proposalOf(tx.base, svc), planned)
		tx.warnings = append(tx.warnings, advice.Warnings...)
		tx.questions = append(tx.questions, advice.Questions...)
	}
	tx.warnings = slices.Compact(tx.warnings)
}

// askAboutAdminHosts asks before services lose the last host through which their driver reaches its cluster.
func (tx *transaction) askAboutAdminHosts() {
	if tx.Hosts.Same(tx.base.Hosts) {
		return
	}
	dependents := map[string][]string{}
	for svc := range tx.Services.All() {
		// A driver that tends its cluster reaches it by itself.
		if label := svc.Traits().AdminLabel; label != "" && !isTended(*tx.State, svc.Traits().Cluster) {
			dependents[label] = append(dependents[label], svc.Name())
		}
	}
	for _, label := range slices.Sorted(maps.Keys(dependents)) {
		lost := adminHosts(tx.base, label)
		if len(lost) > 0 && len(adminHosts(*tx.State, label)) == 0 {
			tx.askAndWarn("this would leave no host labelled %s in place of %s, so orchd could not check or change %s until you label another",
				label, words.Abridge(lost, namesInQuestion), words.Abridge(dependents[label], namesInQuestion))
		}
	}
}

// adminHosts leaves out the hosts that are being retired.
func adminHosts(state store.State, label string) []string {
	labelled := state.Hosts.Where(inventory.Label{Key: label}.Matches)
	labelled = slices.DeleteFunc(labelled, func(h inventory.Host) bool { return h.Status == inventory.Offline })
	return mapSlice(labelled, inventory.Host.Key)
}

// checkVitalServices refuses to leave one with no daemon wanted, which would stop all of them without the gate.
func (tx *transaction) checkVitalServices() error {
	for _, name := range tx.affected {
		svc, _ := tx.Services.Get(name)
		losesAll := tx.before.PlanOf(name).Wanted > 0 && tx.after.PlanOf(name).Wanted == 0
		if svc.Traits().Vital && losesAll && !svc.Deleting {
			return fmt.Errorf("this would leave %s with no daemon, and its cluster cannot run without one", name)
		}
	}
	return nil
}

// checkPlacedByScheduler refuses a verb that would add, move or remove a daemon which its driver places.
func checkPlacedByScheduler(svc spec.Service) error {
	if instead := svc.Traits().PlacedByDriver; instead != "" {
		return invalidf("%s: %s", svc.Name(), instead)
	}
	return nil
}

// checkRemovalWithDriver takes the service as it is once it is being deleted.
func (tx *transaction) checkRemovalWithDriver(svc spec.Service) error {
	if checker, checks := services.Of(svc).(services.RemovalChecker); checks {
		return invalid(checker.CheckRemoval(proposalOf(*tx.State, svc), tx.opts.AcceptDowntime))
	}
	return nil
}
