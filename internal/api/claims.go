package api

import (
	"slices"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/scheduler"
	"github.com/orchd/orchd/internal/spec"
)

// claimScope is how much of its services' specs an edit has given in so many words.
type claimScope int

const (
	claimsNoSpec claimScope = iota
	claimsPlacement
	claimsWholeSpec
)

// claims says what the write asks of each service, so that a waiting client can tell when a later write takes that back.
// A write about hosts asks nothing of the services that it moves.
func (d *draft) claims(after scheduler.Plan) (claims []apiv1.Claim) {
	rollouts := spec.SortedSet(d.rollouts)
	for _, name := range spec.SortedSet(d.services) {
		svc, exists := d.Services.Get(name)
		_, isRollout := slices.BinarySearch(rollouts, name)
		claim := apiv1.Claim{Service: name, Deleted: svc.Deleting, WholeSpec: d.scope == claimsWholeSpec}
		if isRollout || claim.WholeSpec {
			claim.Revision = svc.Revision
		}
		if d.scope != claimsNoSpec {
			claim.Placement = new(svc.Placement.String())
		}
		switch {
		case !exists:
			continue
		case d.scope != claimsNoSpec || isRollout || d.subject == name:
		case slices.ContainsFunc(after.For(name).Daemons, func(daemon spec.Daemon) bool { return daemon.Name == d.subject }):
			claim.Daemon, claim.Placement = d.subject, new(svc.Placement.String())
		default:
			continue
		}
		claims = append(claims, claim)
	}
	return claims
}
