package ceph

import "github.com/orchd/orchd/internal/spec"

// cephFSAL is the library through which Ganesha serves CephFS.
const cephFSAL = "ganesha/libfsalceph.so"

// The packages of each type, as Debian and Ceph's own RPMs name them. A host that has the programs already is asked for none.
var (
	mdsPackages = spec.Packages{Apt: []string{"ceph-mds"}, Dnf: []string{"ceph-mds"}, UnlessProgram: mdsProgram}
	rgwPackages = spec.Packages{Apt: []string{"radosgw"}, Dnf: []string{"ceph-radosgw"}, UnlessProgram: rgwProgram}
	nfsPackages = spec.Packages{
		Apt:           []string{"nfs-ganesha", "nfs-ganesha-ceph"},
		Dnf:           []string{"nfs-ganesha", "nfs-ganesha-ceph", "nfs-ganesha-rados-grace", "nfs-ganesha-rados-urls"},
		UnlessProgram: nfsProgram, UnlessLibraries: []string{cephFSAL},
	}
)
