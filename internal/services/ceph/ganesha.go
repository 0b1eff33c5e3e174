package ceph

import (
	"cmp"
	"fmt"
	"path"
	"strings"

	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
)

// operatorsObject is included by every daemon. It has the name that "ceph nfs" writes to.
func operatorsObject(svc spec.Service) string { return "conf-" + svc.Name() }

func commonObject(svc spec.Service) string { return "common-" + svc.Name() }

// commonText is what the daemons have to agree on.
const commonText = "NFSv4 {\n\tRecoveryBackend = rados_cluster;\n\tMinor_Versions = 0, 1, 2;\n}\n"

func pseudoPath(c spec.Ceph) string { return cmp.Or(c.Pseudo, "/"+c.FS) }

// exportText stays out of the shared objects, since it names the daemon's own cephx user, by which it alone can be fenced.
func exportText(svc spec.Service, user string) string {
	c := svc.Ceph.WithExplicitExport()
	if c.FS == "" {
		return ""
	}
	access := "Access_Type = RW;"
	if !c.OpenToAll() {
		access = "Access_Type = None;\n\tCLIENT { Clients = " + strings.Join(c.Clients, ", ") + "; " + access + " }"
	}
	squash := "Root_Squash"
	if c.Squash == spec.SquashNone {
		squash = "None"
	}
	return fmt.Sprintf(`EXPORT {
	Export_Id = %d;
	Path = "/";
	Pseudo = %q;
	Protocols = 4;
	Transports = TCP;
	Squash = %s;
	%s
	FSAL { Name = CEPH; Filesystem = %q; User_Id = %q; }
}
`, svc.ExportID(), pseudoPath(c), squash, access, c.FS, user)
}

// ganeshaText holds only validated names and numbers.
func ganeshaText(svc spec.Service, t services.Target) string {
	pool, namespace := svc.RADOS()
	url := func(object string) string { return "rados://" + pool + "/" + namespace + "/" + object }
	port, only, _ := listenOn(svc, t)
	if only != "" {
		only = "\tBind_addr = " + only + ";\n"
	}
	text := fmt.Sprintf(`NFS_CORE_PARAM {
	Protocols = 4;
	Enable_NLM = false;
	Enable_RQUOTA = false;
	Enable_UDP = false;
	NFS_Port = %[1]d;
%[2]s}
CEPH {
	Ceph_Conf = %[3]q;
}
RADOS_KV {
	Ceph_Conf = %[3]q;
	UserId = %[4]q;
	pool = %[5]q;
	namespace = %[6]q;
	nodeid = "%[7]d";
}
RADOS_URLS {
	Ceph_Conf = %[3]q;
	UserId = %[4]q;
	watch_url = %[8]q;
}
`, port, only, path.Join(t.Dir(), "ceph.conf"), t.Daemon.Name, pool, namespace, t.Daemon.Ordinal, url(operatorsObject(svc)))
	return text + exportText(svc, t.Daemon.Name) + "%url " + url(commonObject(svc)) + "\n%url " + url(operatorsObject(svc)) + "\n"
}
