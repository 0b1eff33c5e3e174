package api

import (
	"fmt"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/spec"
)

func editCeph(c spec.Ceph, edit apiv1.CephEdit) spec.Ceph {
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
func editExport(c spec.Ceph, edit apiv1.CephEdit) spec.Ceph {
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

// checkCeph has the rules for a Ceph service that depend on the rest of the state.
func (d *draft) checkCeph(svc spec.Service) error {
	if svc.Type != spec.NFS {
		return nil
	}
	stored, _ := d.Services.Get(svc.Name())
	if stored.Ceph.WithExplicitExport().Squash == spec.SquashNone && svc.Ceph.Squash == spec.SquashRoot {
		d.warnf("%s squashes root from now on, so a client's root loses its rights; squash: none keeps them", svc.Name())
	}
	return d.checkNamespace(svc)
}

// checkNamespace refuses two NFS services in one grace table, where their ordinals would clash.
func (d *draft) checkNamespace(svc spec.Service) error {
	pool, namespace := svc.RADOS()
	for other := range d.Services.All() {
		switch otherPool, otherNamespace := other.RADOS(); {
		case other.Type != spec.NFS || other.ID == svc.ID:
		case otherPool == pool && otherNamespace == namespace:
			return fmt.Errorf("%s uses namespace %s of pool %s already", other.Name(), namespace, pool)
		case other.ExportID() == svc.ExportID():
			return fmt.Errorf("namespace %s happens to give the same export id as that of %s; choose another", namespace, other.Name())
		}
	}
	if svc.Ceph.FS == "" && len(d.DaemonsOf(svc.Name())) == 0 {
		d.warnf("%s names no file system, so it exports only what the object conf-%[1]s says", svc.Name())
	}
	return nil
}
