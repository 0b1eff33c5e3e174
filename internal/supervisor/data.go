package supervisor

import (
	"context"
	"fmt"
	"path"
	"strconv"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/orchd/orchd/internal/hostapi"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/sshexec"
)

// probeFunction returns the shell with which scripts find out what a data folder holds.
func probeFunction() string {
	return "probe=" + shellescape.Quote(scripts("probe")) + "\n" + scripts("folder")
}

// owner names a member in the host's records of whose each data folder is.
func (h *Host) owner(service string, ordinal int) string {
	return fmt.Sprint(h.cfg.Fence.Cluster, ".", service, ".", ordinal)
}

// yes is a flag as the scripts take it.
func yes(set bool) string {
	if set {
		return "yes"
	}
	return ""
}

// keepsData reports whether the daemon's data folder is outside its own.
func (h *Host) keepsData(in hostapi.Install) bool {
	return in.Process.DataDir != "" && path.Dir(in.Process.DataDir) != in.Daemon.Dir(h.cfg.Host)
}

// claimData comes before any stop, so that a daemon which could not start again is left running.
func (h *Host) claimData(s *script, in hostapi.Install) {
	d := in.Daemon
	need := "nothing"
	user := ""
	switch {
	case !in.Start && !in.Unpack:
		need = "record"
	case !in.Process.Stateful || d.AcceptsLoss:
	case in.Data == spec.DataHeld:
		need = "data"
	case in.Data == spec.DataMade:
		need = "folder"
	}
	if in.Unpack {
		user = in.Process.User
	}
	s.call("try", "use the data folder", "claim_data", h.owner(d.Service, d.Ordinal), in.Process.DataDir, yes(in.Data != spec.DataUnclaimed), need, user)
}

// guardText is the start of a stateful daemon's run file. It holds at a boot or a crash, when orchd is not there to ask.
func guardText(in hostapi.Install) string {
	if !in.Process.Stateful {
		return ""
	}
	enough := "empty | filled"
	if in.Data == spec.DataHeld {
		enough = "filled"
	}
	probe := shellescape.QuoteCommand([]string{"sh", "-c", scripts("probe"), "-", in.Process.DataDir})
	complaint := shellescape.Quote("orchd: not started, since its data in " + in.Process.DataDir + " is missing")
	return fmt.Sprintf("case $(%s) in %s) ;; *) printf '%%s\\n' %s >&2; exit 1 ;; esac\n", probe, enough, complaint)
}

// dispose does with the data of the selected daemon what the fate says.
func (h *Host) dispose(s *script, batch hostapi.Batch, v spec.Volume, fate spec.Fate) {
	// A state of format 1 does not say whose a folder is.
	known := v.Data != spec.DataUnclaimed || batch.Format == 1
	s.call("dispose", h.owner(v.Service, v.Ordinal), v.Path, yes(known), string(fate), v.Aside())
}

// InspectData says what stands in the way of using each folder, or of deleting one whose fate is Purge. It changes nothing.
func (h *Host) InspectData(ctx context.Context, volumes []spec.Volume) ([]spec.Obstacle, error) {
	var s script
	for i, v := range volumes {
		purpose := "claim"
		if v.Fate == spec.Purge {
			purpose = "purge"
		}
		s.call("inspect_data", strconv.Itoa(i), h.owner(v.Service, v.Ordinal), v.Path, yes(v.Data != spec.DataUnclaimed), purpose)
	}
	reply, err := h.Read(ctx, sshexec.Script{Functions: probeFunction() + scripts("data"), Body: s.String(), Timeout: observeTimeout})
	if err := h.succeeded(reply, err); err != nil {
		return nil, err
	}
	obstacles := make([]spec.Obstacle, len(volumes))
	for line := range strings.Lines(reply.Stdout) {
		r := record(strings.TrimSuffix(line, "\n"))
		tag := r.next()
		i := r.number()
		switch {
		case i < 0 || i >= len(obstacles):
		case tag == "occupied":
			obstacles[i].Occupied = true
		case tag == "missing":
			obstacles[i].Missing = true
		case tag == "refused":
			obstacles[i].Refusal = r.next()
		}
	}
	return obstacles, nil
}
