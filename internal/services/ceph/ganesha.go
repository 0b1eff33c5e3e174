package ceph

import (
	"cmp"
	"fmt"
	"net/netip"
	"path"
	"strings"

	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
)

// operatorsObject is included by every daemon. It has the name that "ceph nfs" writes to.
func operatorsObject(svc spec.Service) string { return "conf-" + svc.Name() }

func commonObject(svc spec.Service) string { return "common-" + svc.Name() }

// commonText is what the daemons have to agree on. Clients reclaim their state from a daemon that has moved only if
// its scope is the same. The object is written once, so a running service never changes its scope under its clients.
func commonText(svc spec.Service, fsid string) string {
	pool, namespace := radosOf(svc)
	return fmt.Sprintf(`NFSv4 {
	RecoveryBackend = rados_cluster;
	Minor_Versions = 0, 1, 2;
	Server_Scope = "%s-%s-%s";
}
`, fsid, pool, namespace)
}

// metricsPort is as far above an NFS port as Ganesha's defaults are apart, so that daemons on one host
// differ in both. Past the last port, it wraps around to the first that is not privileged.
func metricsPort(nfsPort int) int {
	const distance, first, last = 9587 - 2049, 1024, 65535
	return first + (nfsPort+distance-first)%(last+1-first)
}

// clientList writes a subnet of all addresses as its two halves, since Ganesha before 9 cannot read a prefix length of 0.
func clientList(subnets []string) string {
	var list []string
	for _, subnet := range subnets {
		switch prefix, _ := netip.ParsePrefix(subnet); {
		case prefix.Bits() != 0:
			list = append(list, subnet)
		case prefix.Addr().Is4():
			list = append(list, "0.0.0.0/1", "128.0.0.0/1")
		default:
			list = append(list, "::/1", "8000::/1")
		}
	}
	return strings.Join(list, ", ")
}

func pseudoPath(c Export) string { return cmp.Or(c.Pseudo, "/"+c.FS) }

// exportText stays out of the shared objects, since it names the daemon's own cephx user, by which it alone can be fenced.
func exportText(svc spec.Service, user string) string {
	c := nfsConfig(svc).explicit()
	if c.FS == "" {
		return ""
	}
	access := "Access_Type = RW;"
	if !c.openToAll() {
		access = "Access_Type = None;\n\tCLIENT { Clients = " + clientList(c.Clients) + "; " + access + " }"
	}
	squash := "Root_Squash"
	if c.Squash == SquashNone {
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
`, exportID(svc), pseudoPath(c), squash, access, c.FS, user)
}

// ganeshaText holds only validated names and numbers. A Ganesha that does not know one of the parameters logs that, and goes on.
func ganeshaText(svc spec.Service, t services.Target, host ganeshaHost, nodeID string) string {
	pool, namespace := radosOf(svc)
	url := func(object string) string { return "rados://" + pool + "/" + namespace + "/" + object }
	port, only, _ := listenOn(svc, t)
	var listen string
	if only != "" {
		listen = "\tBind_addr = " + only + ";\n"
	}
	// The first daemon on a host may be scraped at the default port, so it keeps that if it had it.
	if !host.defaultMetricsPort || t.Daemon.Slot > 0 {
		listen += fmt.Sprintf("\tMonitoring_Port = %d;\n", metricsPort(port))
	}
	text := fmt.Sprintf(`NFS_CORE_PARAM {
	Protocols = 4;
	Enable_NLM = false;
	Enable_RQUOTA = false;
	Enable_UDP = false;
	Allow_Set_Io_Flusher_Fail = true;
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
	nodeid = %[7]q;
}
RADOS_URLS {
	Ceph_Conf = %[3]q;
	UserId = %[4]q;
	watch_url = %[8]q;
}
`, port, listen, path.Join(t.Dir(), "ceph.conf"), t.Daemon.Name, pool, namespace, nodeID, url(operatorsObject(svc)))
	return text + exportText(svc, t.Daemon.Name) + "%url " + url(commonObject(svc)) + "\n%url " + url(operatorsObject(svc)) + "\n"
}
