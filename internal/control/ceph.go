package control

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/status"
	"github.com/orchd/orchd/internal/store"
	"github.com/orchd/orchd/internal/words"
)

// Everything in this package that names a Ceph type, or asks whether a service is built in, is in this file.

// cephAdminLabel marks the hosts on which orchd runs the ceph command.
const cephAdminLabel = "_admin"

// CephEdit changes the fields of a Ceph service that it has.
type CephEdit struct {
	Port      *int
	Shared    *bool
	Realm     *string
	Zonegroup *string
	Zone      *string
	TLSSecret *string
	Pool      *string
	Namespace *string
	FS        *string
	Clients   *[]string
	Squash    *string
}

func (edit CephEdit) applyTo(svc spec.Service) spec.Service {
	svc.Ceph = editCeph(svc.Ceph, edit)
	return svc
}

func editCeph(c spec.Ceph, edit CephEdit) spec.Ceph {
	setIfGiven(&c.Port, edit.Port)
	setIfGiven(&c.Shared, edit.Shared)
	setIfGiven(&c.Realm, edit.Realm)
	setIfGiven(&c.Zonegroup, edit.Zonegroup)
	setIfGiven(&c.Zone, edit.Zone)
	setIfGiven(&c.TLSSecret, edit.TLSSecret)
	setIfGiven(&c.Pool, edit.Pool)
	setIfGiven(&c.Namespace, edit.Namespace)
	return editExport(c, edit)
}

// editExport leaves an export of format 1 as it is unless the edit changes it, so that it can be scaled during an upgrade.
func editExport(c spec.Ceph, edit CephEdit) spec.Ceph {
	changesFS := edit.FS != nil && *edit.FS != c.FS
	if !changesFS && edit.Clients == nil && edit.Squash == nil {
		return c
	}
	c = c.WithExplicitExport()
	setIfGiven(&c.FS, edit.FS)
	if c.FS == "" {
		c.Pseudo, c.Clients, c.Squash = "", nil, ""
	}
	setIfGiven(&c.Clients, edit.Clients)
	setIfGiven(&c.Squash, edit.Squash)
	if len(c.Clients) == 0 {
		c.Clients = nil // as it reads back from the store, so that revisions compare equal
	}
	return c.WithDefaultSquash()
}

func setIfGiven[T any](field, value *T) {
	if value != nil {
		*field = *value
	}
}

// withCephDefaults completes a service that is made from its name alone.
func withCephDefaults(svc spec.Service) spec.Service {
	if svc.Type == spec.RGW {
		svc.Ceph.Zone = svc.ID
	}
	return svc
}

func withCephOf(svc, stated spec.Service) spec.Service {
	svc.Ceph = stated.Ceph
	return svc
}

func validateCeph(svc spec.Service) error { return svc.Ceph.Validate(svc.Type) }

// isDefined is false for a service that is only a name: it has neither a spec nor a driver that needs none.
func isDefined(svc spec.Service) bool { return svc.Spec != nil || svc.IsBuiltIn() }

// typeToRefresh is the service's type if a driver observes that.
func typeToRefresh(svc spec.Service) string {
	if svc.IsBuiltIn() {
		return svc.Type
	}
	return hostsOnly
}

// checkCeph has the rules for a Ceph service that depend on the rest of the state.
func (tx *transaction) checkCeph(svc spec.Service) error {
	if svc.Type != spec.NFS {
		return nil
	}
	stored, _ := tx.Services.Get(svc.Name())
	if stored.Ceph.WithExplicitExport().Squash == spec.SquashNone && svc.Ceph.Squash == spec.SquashRoot {
		tx.warnf("%s squashes root from now on, so a client's root loses its rights; squash: none keeps them", svc.Name())
	}
	if svc.Ceph.FS == "" && len(tx.DaemonsOf(svc.Name())) == 0 {
		tx.warnf("%s names no file system, so it exports only what the object conf-%[1]s says", svc.Name())
	}
	return tx.checkNamespace(svc)
}

// checkNamespace refuses two NFS services in one grace table, where their ordinals would clash.
func (tx *transaction) checkNamespace(svc spec.Service) error {
	pool, namespace := svc.RADOS()
	for _, other := range tx.Services.Under(spec.NFS) {
		otherPool, otherNamespace := other.RADOS()
		switch {
		case other.Type != spec.NFS || other.ID == svc.ID:
		case otherPool == pool && otherNamespace == namespace:
			return fmt.Errorf("%s uses namespace %s of pool %s already", other.Name(), namespace, pool)
		case other.ExportID() == svc.ExportID():
			return fmt.Errorf("namespace %s happens to give the same export id as that of %s; choose another", namespace, other.Name())
		}
	}
	return nil
}

// warnOfCephLeftovers is for a service that is being deleted.
func (tx *transaction) warnOfCephLeftovers(svc spec.Service) {
	if svc.IsBuiltIn() && svc.SkipHooks {
		tx.warnf("%s: its keys, options and objects stay in Ceph", svc.Name())
	}
}

// ForeignDaemon is one that Ceph lists with a role, and that orchd did not start.
type ForeignDaemon struct {
	Name string
	// Service is empty for a standby that could take over in any file system.
	Service string
	Reason  string
	Health  spec.Health
}

// ForeignDaemons lists those of a service type by name.
func ForeignDaemons(facts status.Facts, kind string) (daemons []ForeignDaemon) {
	for _, name := range slices.Sorted(maps.Keys(facts.Foreign[kind])) {
		health := facts.Foreign[kind][name]
		if health.Role == "" {
			continue
		}
		d := ForeignDaemon{Name: name, Reason: health.Detail + "; not started by orchd", Health: health}
		if health.Group != "" {
			d.Service = kind + "." + health.Group
		}
		daemons = append(daemons, d)
	}
	return daemons
}

// askAboutTakeover lists the daemons that orchd did not start, and asks before new ones would take their work.
func (tx *transaction) askAboutTakeover() {
	var displaced []string
	for _, name := range spec.SortedSet(tx.services) {
		svc, _ := tx.Services.Get(name)
		grows := tx.gainsBoundDaemons(name)
		mayDisplace := grows && svc.Traits().Health == spec.HealthFromDriver && !svc.Ceph.Shared
		if mayDisplace && tx.facts.Foreign[svc.Type] == nil && len(tx.base.DaemonsOf(name)) == 0 {
			tx.ask("Ceph did not say whether the daemons of %s would displace one that orchd did not start", name)
		}
		for _, other := range ForeignDaemons(tx.facts, svc.Type) {
			if mayDisplace && other.Health.Yields && other.Service == name {
				displaced = append(displaced, other.Name)
				tx.warnf("%s: %s; the new daemons are bound to its file system, so they displace it, with one failover", other.Name, other.Reason)
			} else if grows || tx.opts.DryRun {
				tx.warnf("%s: %s", other.Name, other.Reason)
			}
		}
	}
	tx.warnings = slices.Compact(tx.warnings)
	if len(displaced) > 0 {
		tx.ask("the new daemons would displace %s, which orchd did not start, with a failover", strings.Join(displaced, ", "))
	}
}

// gainsBoundDaemons goes by what is wanted, since daemons that are pending now start later without a question.
func (tx *transaction) gainsBoundDaemons(service string) bool {
	is, _ := tx.Services.Get(service)
	was, existed := tx.base.Services.Get(service)
	wantsMore := tx.after.For(service).Wanted > tx.before.For(service).Wanted
	newOnEveryHost := !existed && is.Placement.OnEveryHost()
	stopsSharing := was.Ceph.Shared && !is.Ceph.Shared
	return wantsMore || newOnEveryHost || stopsSharing
}

// askAboutCephAdmin asks before the Ceph services lose the last host through which orchd reaches Ceph.
func (tx *transaction) askAboutCephAdmin() {
	if tx.Hosts.Same(tx.base.Hosts) {
		return
	}
	cephServices := mapSlice(tx.Services.Where(spec.Service.IsBuiltIn), spec.Service.Name)
	if len(cephServices) == 0 || len(cephAdmins(*tx.State)) > 0 {
		return
	}
	if lost := cephAdmins(tx.base); len(lost) > 0 {
		tx.askAndWarn("this would leave no host labelled %s in place of %s, so orchd could not check or change %s until you label another",
			cephAdminLabel, words.Abridge(lost, namesInQuestion), words.Abridge(cephServices, namesInQuestion))
	}
}

// cephAdmins leaves out the hosts that are being retired.
func cephAdmins(state store.State) []string {
	labelled := state.Hosts.Where(inventory.Label{Key: cephAdminLabel}.Matches)
	labelled = filter(labelled, func(h inventory.Host) bool { return h.Status != inventory.Offline })
	return mapSlice(labelled, inventory.Host.Key)
}
