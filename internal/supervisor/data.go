package supervisor

import (
	"cmp"
	"context"
	"fmt"
	"path"

	"al.essio.dev/pkg/shellescape"

	"github.com/orchd/orchd/internal/hostapi"
	"github.com/orchd/orchd/internal/hostapi/wire"
	"github.com/orchd/orchd/internal/spec"
)

func (h *Host) dataFolder(v spec.Volume) wire.DataFolder {
	owner := fmt.Sprint(h.cfg.Fence.Cluster, ".", v.Service, ".", v.Ordinal)
	return wire.DataFolder{Owner: owner, Path: v.Path, Known: v.Data != spec.DataUnclaimed}
}

// keepsData reports whether the daemon's data folder is outside its own.
func (h *Host) keepsData(in hostapi.Install) bool {
	return in.Process.DataDir != "" && path.Dir(in.Process.DataDir) != in.Daemon.Dir(h.cfg.Host)
}

func (h *Host) dataClaim(in hostapi.Install) *wire.DataClaim {
	d := in.Daemon
	need := wire.NeedNothing
	switch {
	case !in.Start && !in.Unpack:
		need = wire.RecordOnly
	case !in.Process.Stateful || d.AcceptsLoss:
	case in.Data == spec.DataHeld:
		need = wire.NeedData
	case in.Data == spec.DataMade:
		need = wire.NeedFolder
	}
	folder := h.dataFolder(spec.Volume{Service: d.Service, Ordinal: d.Ordinal, Path: in.Process.DataDir, Data: in.Data})
	return &wire.DataClaim{DataFolder: folder, Need: need}
}

// guardText is the start of a stateful daemon's run file. It holds at a boot or a crash, when orchd is not there to ask.
func guardText(in hostapi.Install) string {
	if !in.Process.Stateful || in.Process.DataDir == "" {
		return ""
	}
	enough := "empty | filled"
	if in.Data == spec.DataHeld {
		enough = "filled"
	}
	probe := shellescape.QuoteCommand([]string{"sh", "-c", withoutComments(probeScript), "-", in.Process.DataDir})
	complaint := shellescape.Quote("orchd: not started, since its data in " + in.Process.DataDir + " is missing")
	return fmt.Sprintf("case $(%s) in %s) ;; *) printf '%%s\\n' %s >&2; exit 1 ;; esac\n", probe, enough, complaint)
}

// InspectData says what stands in the way of using each folder, or of deleting one whose fate is Purge. It changes nothing.
func (h *Host) InspectData(ctx context.Context, volumes []spec.Volume) ([]spec.Obstacle, error) {
	if len(volumes) == 0 {
		return nil, nil
	}
	var queries []wire.DataQuery
	for _, v := range volumes {
		queries = append(queries, wire.DataQuery{DataFolder: h.dataFolder(v), Purge: v.Fate == spec.Purge})
	}
	reply, err := h.call(ctx, wire.Request{Inspect: queries}, observeTimeout)
	if err != nil || len(reply.Obstacles) != len(volumes) {
		return nil, cmp.Or(err, errIncomplete)
	}
	var obstacles []spec.Obstacle
	for _, found := range reply.Obstacles {
		found.Refusal = clip(found.Refusal)
		obstacles = append(obstacles, spec.Obstacle(found))
	}
	return obstacles, nil
}
