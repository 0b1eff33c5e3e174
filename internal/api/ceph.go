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
	setIfGiven(&c.FS, edit.FS)
	return c
}

// checkCeph has the rules for a Ceph service that depend on the rest of the state.
func (d *draft) checkCeph(svc spec.Service) error {
	if svc.Type == spec.NFS {
		return d.checkNamespace(svc)
	}
	return nil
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
