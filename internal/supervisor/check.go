package supervisor

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"path"
	"strings"
	"time"

	"github.com/orchd/orchd/internal/hostapi"
	"github.com/orchd/orchd/internal/hostapi/wire"
	"github.com/orchd/orchd/internal/inventory"
)

const (
	maxAddresses = 64
	// A host is warned of with less than leastFree for orchd's folder, or a clock that is off by more than maxSkew.
	leastFree = 256 << 20
	maxSkew   = 5 * time.Second
)

// Check says why the host is unusable, or returns it with its Supervisor, Dir and Addresses filled in.
// It changes nothing but to store the helper. A trial takes that away again, unless the host is the cluster's already.
func (h *Host) Check(ctx context.Context, trial bool) (inventory.Checked, error) {
	found := inventory.Checked{Host: h.cfg.Host}
	// The clock is judged by the request alone, and not by the time that it takes to send the helper.
	if _, _, err := h.connect(ctx); err != nil {
		return found, err
	}
	sent := time.Now()
	reply, err := h.call(ctx, wire.Request{Survey: &wire.SurveyQuery{Trial: trial}}, observeTimeout)
	if err != nil || reply.Survey == nil {
		return found, cmp.Or(err, errIncomplete)
	}
	survey := reply.Survey
	found.Dir = path.Clean(survey.Dir)
	if !path.IsAbs(survey.Dir) || strings.ContainsAny(survey.Dir, "\t\n") || survey.Dir != clip(survey.Dir) {
		return found, fmt.Errorf("%q cannot be orchd's folder: the user needs a home", clip(survey.Dir))
	}
	found.Supervisor = inventory.Supervisor(clip(survey.Supervisor))
	found.Machine = clip(survey.Machine)
	found.Arch, found.Size = clipTo(survey.Facts.Arch, maxFact), hostapi.SizeOf(survey.Facts)
	found.Addresses = nil
	for _, text := range survey.Addresses {
		if addr, err := netip.ParseAddr(clip(text)); err == nil && len(found.Addresses) < maxAddresses {
			found.Addresses = append(found.Addresses, addr)
		}
	}
	if survey.Free < leastFree {
		found.Warnings = append(found.Warnings, fmt.Sprintf("%s has only %d MiB free; make room there", found.Dir, survey.Free>>20))
	}
	found.Warnings = append(found.Warnings, judgeClock(survey.Clock, sent, time.Now())...)
	return found, found.Validate()
}

// judgeClock takes a reading that was made at some time between sent and received.
func judgeClock(reading, sent, received time.Time) []string {
	const text = "its clock is %v %s the leader's; set up NTP on both"
	if ahead := reading.Sub(received); ahead > maxSkew {
		return []string{fmt.Sprintf(text, ahead.Round(time.Second), "ahead of")}
	}
	if behind := sent.Sub(reading); behind > maxSkew {
		return []string{fmt.Sprintf(text, behind.Round(time.Second), "behind")}
	}
	return nil
}
