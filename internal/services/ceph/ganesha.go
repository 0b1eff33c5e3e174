package ceph

import (
	"cmp"
	"fmt"
	"path"
	"strings"

	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
)

// exportID is well above those that Ceph's own tools count up from 1.
const exportID = 60000

// operatorsObject is included by every daemon. It has the name that "ceph nfs" writes to.
func operatorsObject(svc spec.Service) string { return "conf-" + svc.Name() }

func exportObject(svc spec.Service) string { return "export-" + svc.Name() }

// exportText is the part of the EXPORT block that the daemons share. Each adds its own cephx user, so that it can be fenced alone.
func exportText(svc spec.Service) string {
	c := svc.Ceph
	if c.FS == "" {
		return ""
	}
	text := fmt.Sprintf("Export_Id = %d;\nPath = \"/\";\nPseudo = %q;\nProtocols = 4;\nTransports = TCP;\nSquash = None;\n", exportID, cmp.Or(c.Pseudo, "/"+c.FS))
	if len(c.Clients) == 0 {
		return text + "Access_Type = RW;\n"
	}
	return text + fmt.Sprintf("Access_Type = None;\nCLIENT {\n\tClients = %s;\n\tAccess_Type = RW;\n}\n", strings.Join(c.Clients, ", "))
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
NFSv4 {
	RecoveryBackend = rados_cluster;
	Minor_Versions = 0, 1, 2;
}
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
	if fs := svc.Ceph.FS; fs != "" {
		text += fmt.Sprintf("EXPORT {\n%%url %s\n\tFSAL {\n\t\tName = CEPH;\n\t\tFilesystem = %q;\n\t\tUser_Id = %q;\n\t}\n}\n", url(exportObject(svc)), fs, t.Daemon.Name)
	}
	return text + "%url " + url(operatorsObject(svc)) + "\n"
}
