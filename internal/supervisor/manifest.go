package supervisor

import (
	"crypto/sha256"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/orchd/orchd/internal/spec"
)

// manifestFormat is the version of the manifest and of the folder's layout.
const manifestFormat = 1

// Digest tells what a daemon was given from what it would be given now.
type Digest struct {
	// All is empty if an install is not whole.
	All string
	// Restart and Reload cover the files with that on_change.
	Restart string
	Reload  string
}

// DigestOf hashes a process.
func DigestOf(p spec.Process) Digest {
	files := map[spec.OnChange][]spec.File{}
	for _, f := range p.Files {
		files[f.OnChange] = append(files[f.OnChange], f)
	}
	return Digest{All: hash(p), Restart: hash(files[spec.Restart]), Reload: hash(files[spec.Reload])}
}

func hash[T any](value T) string {
	return fmt.Sprintf("%.16x", sha256.Sum256(fmt.Appendf(nil, "%#v", value)))
}

func (h *Host) manifestText(in Install, digest Digest) string {
	d, p, stop := in.Daemon, in.Process, in.Process.Stop.OrDefault()
	text := fmt.Sprintf("format=%d\ncluster=%s\nid=%d\nservice=%s\nordinal=%d\nstateful=%t\nrevision=%d\nepoch=%d\n",
		manifestFormat, h.cfg.Fence.Cluster, d.ID, d.Service, d.Ordinal, p.Stateful, d.Revision, d.Epoch)
	text += fmt.Sprintf("hash=%s\nrestart=%s\nreload=%s\nuser=%s\nlimits=%d %s %s\n",
		digest.All, digest.Restart, digest.Reload, p.User, p.Limits.OpenFiles, stop.Signal, seconds(time.Duration(stop.Timeout)))
	if d.Slot > 0 {
		text += fmt.Sprintf("slot=%d\n", d.Slot)
	}
	if len(p.Health.Command) > 0 && digest.All != "" {
		text += fmt.Sprintf("check=%.3f\n", checkTimeout(p.Health).Seconds())
	}
	return text
}

// readManifest takes in one KEY=VALUE. A daemon counts as stateful unless its manifest says that it is not.
func (o *Observed) readManifest(line string) {
	key, value, _ := strings.Cut(line, "=")
	number, _ := strconv.Atoi(value)
	switch key {
	case "service":
		o.Service = value
	case "ordinal":
		o.Ordinal = number
	case "stateful":
		o.Stateless = value == "false"
	case "revision":
		o.Revision = number
	case "epoch":
		o.Epoch = number
	case "slot":
		o.Slot = number
	case "hash":
		o.Digest.All = value
	case "restart":
		o.Digest.Restart = value
	case "reload":
		o.Digest.Reload = value
	}
}
