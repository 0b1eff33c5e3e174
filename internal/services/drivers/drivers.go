// Package drivers lists every driver.
package drivers

import (
	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/services/ceph"
	"github.com/orchd/orchd/internal/services/generic"
	"github.com/orchd/orchd/internal/spec"
)

var all = map[string]services.Driver{
	spec.GenericDriver: generic.Driver{},
	spec.MDS:           ceph.MDS{},
	spec.RGW:           ceph.RGW{},
	spec.NFS:           &ceph.NFS{},
}

// Named returns the driver with the name, or nil.
func Named(name string) services.Driver { return all[name] }

// Of returns the driver of a service.
func Of(svc spec.Service) services.Driver { return Named(svc.DriverName()) }
