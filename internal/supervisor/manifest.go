package supervisor

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/orchd/orchd/internal/hostapi"
	"github.com/orchd/orchd/internal/spec"
)

// ManifestFormat is the newest version of the manifest. Format 1 differs in its digests alone.
const ManifestFormat = 2

func (h *Host) manifestText(in hostapi.Install, digest hostapi.Digest) string {
	d := in.Daemon
	p := in.Process
	stop := in.Process.Stop.OrDefault()
	text := fmt.Sprintf("format=%d\ncluster=%s\nid=%d\nservice=%s\nordinal=%d\nstateful=%t\nrevision=%d\nepoch=%d\n",
		in.Format, h.cfg.Fence.Cluster, d.ID, d.Service, d.Ordinal, p.Stateful, d.Revision, d.Epoch)
	text += fmt.Sprintf("hash=%s\nrestart=%s\nreload=%s\nuser=%s\nlimits=%d %s %s\n",
		digest.All, digest.Restart, digest.Reload, p.User, p.Limits.OpenFiles, stop.Signal, seconds(time.Duration(stop.Timeout)))
	if digest.All != "" {
		text += fmt.Sprintf("inputs=%s\nsettings=%s\ndata=%s\n", in.Inputs, p.Settings, in.Data)
	}
	if d.Slot > 0 {
		text += fmt.Sprintf("slot=%d\n", d.Slot)
	}
	if len(p.Health.Command) > 0 && digest.All != "" {
		text += fmt.Sprintf("check=%.3f\n", checkTimeout(p.Health).Seconds())
	}
	return text
}

// readManifest takes in one KEY=VALUE. A daemon counts as stateful unless its manifest says that it is not.
func readManifest(o *hostapi.Observed, line string) {
	key, value, _ := strings.Cut(line, "=")
	number, _ := strconv.Atoi(value)
	switch key {
	case "format":
		o.Format = number
	case "inputs":
		o.Inputs = value
	case "settings":
		o.Settings = value
	case "data":
		o.Guard = spec.DataHistory(value)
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
