package control

import (
	"slices"

	"github.com/orchd/orchd/internal/spec"
)

// Claim is what a write asks of one service. Once the service is otherwise, a later write has superseded it.
type Claim struct {
	Service string
	// Deleted is set if the service is to be gone. Otherwise it is to exist.
	Deleted bool
	// Revision and Placement are zero if any will do.
	Revision  int
	Placement *string
	// Daemon, if set, makes any placement do that keeps this daemon.
	Daemon string
	// WholeSpec is set if any later change of the spec supersedes the write.
	WholeSpec bool
}

// specScope is how much of its services' specs the caller has stated.
type specScope int

const (
	statesNoSpec specScope = iota
	statesPlacement
	statesWholeSpec
)

// claims says what the write asks of each service, so that a waiting client can tell when a later write takes that back.
// A write about hosts asks nothing of the services that it moves.
func (tx *transaction) claims() (claims []Claim) {
	rollouts := spec.SortedSet(tx.rollouts)
	isSubject := func(d spec.Daemon) bool { return d.Name == tx.subject }
	for _, name := range spec.SortedSet(tx.services) {
		svc, exists := tx.Services.Get(name)
		if !exists {
			continue
		}
		_, isRollout := slices.BinarySearch(rollouts, name)
		claim := Claim{Service: name, Deleted: svc.Deleting, WholeSpec: tx.scope == statesWholeSpec}
		if isRollout || claim.WholeSpec {
			claim.Revision = svc.Revision
		}
		switch {
		case tx.scope != statesNoSpec:
			claim.Placement = new(svc.Placement.String())
		case isRollout || tx.subject == name:
		case slices.ContainsFunc(tx.after.PlanOf(name).Daemons, isSubject):
			claim.Daemon = tx.subject
			claim.Placement = new(svc.Placement.String())
		default:
			continue
		}
		claims = append(claims, claim)
	}
	return claims
}
