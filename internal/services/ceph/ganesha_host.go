package ceph

import (
	"context"
	_ "embed"
	"fmt"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/sshexec"
)

//go:embed ganesha_host.sh
var ganeshaHostScript string

// labelAndRun readies a daemon's folder, in which it runs, for the SELinux policy that confines Ganesha. It is
// part of the command since /run is empty after a boot. Files that are written later take the folder's label.
const labelAndRun = `mkdir -p /run/ganesha; restorecon /run/ganesha; chcon -t etc_t . ceph.conf keyring ganesha.conf; exec "$@"`

// ganeshaHost is what an NFS daemon's files and command depend on in its host.
type ganeshaHost struct {
	// major is Ganesha's version, or 0 if it did not say.
	major        int
	rpm, selinux bool
	// nodeID is the one in the config that the daemon has already, if it has one.
	nodeID string
	// defaultMetricsPort is set if there is such a config, and it names no port for metrics.
	defaultMetricsPort bool
}

func readGaneshaHost(ctx context.Context, fleet services.Fleet, t services.Target) (host ganeshaHost, err error) {
	const limit = 20 * time.Second
	call := sshexec.Call("describe_ganesha", path.Join(t.Dir(), ganeshaFile))
	reply, err := fleet.Read(ctx, t.Host.Name, sshexec.Script{Functions: ganeshaHostScript, Body: call, Timeout: limit + sshAllowance})
	if err != nil {
		return host, unavailable{fmt.Errorf("cannot ask %s about its Ganesha: %w", t.Host.Name, err)}
	}
	for line := range strings.Lines(reply.Stdout) {
		switch fact, value, _ := strings.Cut(strings.TrimSpace(line), " "); fact {
		case "major":
			host.major, _ = strconv.Atoi(value) // the script prints only digits
		case "rpm":
			host.rpm = true
		case "selinux":
			host.selinux = true
		case "node-id":
			host.nodeID = value
		case "default-metrics-port":
			host.defaultMetricsPort = true
		}
	}
	return host, nil
}

func (h ganeshaHost) command(t services.Target) []string {
	ganesha := []string{nfsProgram, "-F", "-L", "STDERR", "-f", path.Join(t.Dir(), ganeshaFile), "-p"}
	if !h.selinux {
		return append(ganesha, path.Join(t.Dir(), "ganesha.pid"))
	}
	ganesha = append(ganesha, "/run/ganesha/"+t.Daemon.Name+".pid")
	return append([]string{"/bin/sh", "-c", labelAndRun, "sh"}, ganesha...)
}

// libraries are those that come in packages of their own. Debian has the two for RADOS in nfs-ganesha-ceph.
func (h ganeshaHost) libraries() []spec.Library {
	libraries := []spec.Library{{File: cephFSAL, Package: "nfs-ganesha-ceph"}}
	if h.rpm {
		libraries = append(libraries,
			spec.Library{File: "libganesha_rados_recov.so", Package: "nfs-ganesha-rados-grace"},
			spec.Library{File: "libganesha_rados_urls.so", Package: "nfs-ganesha-rados-urls"})
	}
	return libraries
}
