package supervisor

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/orchd/orchd/internal/hostapi"
	"github.com/orchd/orchd/internal/hostapi/wire"
	"github.com/orchd/orchd/internal/spec"
)

// prepareTimeout is above the helper's own limit, and allows for a slow mirror or disk.
const prepareTimeout = time.Hour

// Require makes the users of each service whose packages the host has. With install, it first installs those that are missing, all at once.
func (h *Host) Require(ctx context.Context, required []spec.Requires, install bool) ([]hostapi.Outcome, error) {
	request := &wire.Require{Install: install}
	for _, r := range required {
		p := r.Packages
		request.Requirements = append(request.Requirements, wire.Requirement{
			Apt: p.Apt, Dnf: p.Dnf, UnlessProgram: p.UnlessProgram, UnlessLibraries: p.UnlessLibraries, Users: r.Users,
		})
	}
	reply, err := h.call(ctx, wire.Request{Fence: h.cfg.Fence.leader(), Require: request}, prepareTimeout)
	if err != nil || len(reply.Outcomes) != len(required) {
		return nil, cmp.Or(err, errIncomplete)
	}
	outcomes := make([]hostapi.Outcome, len(required))
	for i, asked := range required {
		found := reply.Outcomes[i]
		if install && len(found.Missing) > 0 && found.LockHolder == "" && found.Failure == "" {
			return nil, errIncomplete
		}
		outcomes[i] = readOutcome(found, asked.Packages)
	}
	return outcomes, nil
}

func readOutcome(found wire.Outcome, asked spec.Packages) hostapi.Outcome {
	outcome := hostapi.Outcome{LockHolder: clipTo(found.LockHolder, maxFact)}
	for _, name := range spec.SortedSet(slices.Concat(asked.Apt, asked.Dnf)) {
		if slices.Contains(found.Missing, name) {
			outcome.Missing = append(outcome.Missing, name)
		}
	}
	if found.Failure != "" {
		outcome.Failure = errors.New(clip(found.Failure))
	}
	return outcome
}

// Unpack makes a root for a daemon, unless the host has that one. It leaves alone the root that the daemon runs in.
func (h *Host) Unpack(ctx context.Context, unpack hostapi.Unpack) error {
	_, err := h.call(ctx, wire.Request{Fence: h.cfg.Fence.leader(), Unpack: &unpack}, prepareTimeout)
	return err
}
