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
		digest.All, digest.Restart, digest.Reload, hostUser(p), p.Limits.OpenFiles, stop.Signal, seconds(time.Duration(stop.Timeout)))
	if digest.All != "" {
		text += fmt.Sprintf("inputs=%s\nsettings=%s\ndata=%s\n", in.Inputs, p.Settings, in.Data)
	}
	if p.IsConfined() {
		text += "confined=true\n"
	}
	if d.Slot > 0 {
		text += fmt.Sprintf("slot=%d\n", d.Slot)
	}
	if len(p.Health.Command) > 0 && digest.All != "" {
		text += fmt.Sprintf("check=%.3f\n", checkTimeout(p.Health).Seconds())
	}
	return text
}

// readManifest counts a daemon as stateful unless its manifest says that it is not. A number that does not parse is 0, which no assignment has.
func readManifest(text string) (o hostapi.Observed) {
	for line := range strings.Lines(text) {
		key, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "=")
		readManifestField(&o, key, value)
	}
	return o
}

func readManifestField(o *hostapi.Observed, key, value string) {
	number := func() int {
		n, _ := strconv.Atoi(value)
		return n
	}
	switch key {
	case "id":
		id, _ := strconv.ParseUint(value, 10, 64)
		o.ID = spec.DaemonID(id)
	case "format":
		o.Format = number()
	case "inputs":
		o.Inputs = clip(value)
	case "settings":
		o.Settings = clip(value)
	case "data":
		o.Guard = spec.DataHistory(clip(value))
	case "service":
		o.Service = clip(value)
	case "ordinal":
		o.Ordinal = number()
	case "stateful":
		o.Stateless = value == "false"
	case "revision":
		o.Revision = number()
	case "epoch":
		o.Epoch = number()
	case "slot":
		o.Slot = number()
	case "hash":
		o.Digest.All = clip(value)
	case "restart":
		o.Digest.Restart = clip(value)
	case "reload":
		o.Digest.Reload = clip(value)
	}
}
