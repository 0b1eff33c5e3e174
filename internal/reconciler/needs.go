package reconciler

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/orchd/orchd/internal/backoff"
	"github.com/orchd/orchd/internal/hostapi"
	"github.com/orchd/orchd/internal/lifecycle"
	"github.com/orchd/orchd/internal/spec"
)

// needs are what a host has to have before a daemon is installed there as one revision.
type needs struct {
	// artifacts and layers are hashes.
	artifacts, layers []string
	// requirement names the revision if that has packages or users, and is otherwise empty.
	requirement string
	requires    spec.Requires
	// root is zero if there is no image, or unsuited says why it cannot run there.
	root     hostapi.Unpack
	unsuited error
}

// ownNeeds are those of the revision that the daemon is assigned.
func (r *Reconciler) ownNeeds(d *daemon) needs {
	if d.Revision == d.service.spec.Revision {
		return r.needsOf(d, d.Revision, &d.service.policy.Traits)
	}
	return r.needsOf(d, d.Revision, new(r.state.ServiceOf(d.assignment()).Traits()))
}

// upcomingNeeds are those of the revision that a rollout is going to give the daemon. They are zero if there is none.
func (r *Reconciler) upcomingNeeds(d *daemon) needs {
	svc := d.service
	if d.Revision == svc.spec.Revision || svc.spec.Unmanaged {
		return needs{}
	}
	// A daemon that is only reloaded keeps its root.
	if !svc.policy.Image.IsZero() && r.state.Reloads(d.assignment()) {
		return needs{}
	}
	return r.needsOf(d, svc.spec.Revision, &svc.policy.Traits)
}

func (r *Reconciler) needsOf(d *daemon, revision int, traits *spec.Traits) (n needs) {
	for _, a := range traits.Artifacts {
		n.artifacts = append(n.artifacts, a.SHA256)
	}
	if !traits.Requires.Packages.IsZero() || len(traits.Requires.Users) > 0 {
		n.requirement, n.requires = d.Service+" "+strconv.Itoa(revision), traits.Requires
	}
	if facts := r.hosts[d.Host].report.Facts; facts != nil && !traits.Image.IsZero() {
		var platform spec.Platform
		if platform, n.unsuited = traits.Image.For(facts.Arch); n.unsuited == nil {
			n.layers = platform.Layers
			n.root = hostapi.Unpack{Daemon: d.Name, Root: hostapi.RootName(d.assignment(), revision, n.layers), Layers: n.layers}
		}
	}
	return n
}

// preparationOf says how far the host is from the needs, apart from their artifacts. A failure comes before work that is under way.
func (h *host) preparationOf(n needs) lifecycle.Preparation {
	if n.unsuited != nil {
		return lifecycle.Preparation{Doing: "looking for an image", Failure: n.unsuited}
	}
	var required, unpacked lifecycle.Preparation
	if n.requirement != "" {
		required = h.requirements[n.requirement].progress("checking what it requires")
	}
	if n.root.Root != "" {
		unpacked = cmp.Or(h.sendingOf("layer", n.layers), h.roots[n.root.Root].progress("unpacking its image"))
	}
	if unpacked.Failure != nil {
		return unpacked
	}
	return cmp.Or(required, unpacked)
}

// sendingOf is zero once the host has all the hashes.
func (h *host) sendingOf(kind string, hashes []string) lifecycle.Preparation {
	hash := h.missingArtifact(hashes)
	if hash == "" {
		return lifecycle.Preparation{}
	}
	return lifecycle.Preparation{Doing: fmt.Sprintf("receiving %s %.12s", kind, hash), Failure: lastingFailure(h.unsent[hash])}
}

// lastingFailure is nil after one failure, which may be no more than a dropped connection.
func lastingFailure(attempts backoff.Backoff) error {
	if attempts.Failures > 1 {
		return attempts.Err
	}
	return nil
}
