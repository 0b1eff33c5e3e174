package ceph

import "github.com/orchd/orchd/internal/spec"

// cephFSAL is the library through which Ganesha serves CephFS.
const cephFSAL = "ganesha/libfsalceph.so"

// The packages of each type, as Debian and Ceph's own RPMs name them. A host that has the programs already is asked for none.
var (
	clientPackages = spec.Packages{Apt: []string{"ceph-common"}, Dnf: []string{"ceph-common"}, UnlessProgram: "ceph"}
	gracePackages  = spec.Packages{Apt: []string{"nfs-ganesha-rados-grace"}, Dnf: []string{"nfs-ganesha-rados-grace"}, UnlessProgram: "ganesha-rados-grace"}
	lvmPackages    = spec.Packages{Apt: []string{"lvm2"}, Dnf: []string{"lvm2"}, UnlessProgram: "lvm"}
	cryptPackages  = spec.Packages{Apt: []string{"cryptsetup-bin"}, Dnf: []string{"cryptsetup"}, UnlessProgram: "cryptsetup"}

	// ceph-base has monmaptool, the usual folders and the rotation of logs. From Debian 14 on, these two do not depend on it.
	monPackages = spec.Packages{Apt: []string{"ceph-mon", "ceph-base"}, Dnf: []string{"ceph-mon"}, UnlessProgram: monProgram}
	mgrPackages = spec.Packages{Apt: []string{"ceph-mgr", "ceph-base"}, Dnf: []string{"ceph-mgr"}, UnlessProgram: mgrProgram}

	osdPackages = spec.Packages{Apt: []string{"ceph-osd"}, Dnf: []string{"ceph-osd"}, UnlessProgram: osdProgram}
	mdsPackages = spec.Packages{Apt: []string{"ceph-mds"}, Dnf: []string{"ceph-mds"}, UnlessProgram: mdsProgram}
	rgwPackages = spec.Packages{Apt: []string{"radosgw"}, Dnf: []string{"ceph-radosgw"}, UnlessProgram: rgwProgram}
	nfsPackages = spec.Packages{
		Apt:           []string{"nfs-ganesha", "nfs-ganesha-ceph"},
		Dnf:           []string{"nfs-ganesha", "nfs-ganesha-ceph", "nfs-ganesha-rados-grace", "nfs-ganesha-rados-urls"},
		UnlessProgram: nfsProgram, UnlessLibraries: []string{cephFSAL},
	}
)
