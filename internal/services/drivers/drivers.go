// Package drivers registers the drivers that orchd and orchctl come with. Import it for that effect.
package drivers

import (
	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/services/ceph"
	"github.com/orchd/orchd/internal/services/generic"
)

func init() {
	services.Register(generic.Driver{})
	services.Register(ceph.Cluster{})
	services.Register(ceph.Mon{})
	services.Register(ceph.Mgr{})
	services.Register(ceph.OSD{})
	services.Register(ceph.MDS{})
	services.Register(ceph.RGW{})
	services.Register(&ceph.NFS{})
}
