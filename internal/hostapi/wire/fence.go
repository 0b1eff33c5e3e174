package wire

import (
	"cmp"
	"fmt"
)

// Fence is a leader's authority for one change. A host refuses one that is not above the last that it took.
type Fence struct{ Generation, Term, Seq uint64 }

func (f Fence) String() string { return fmt.Sprintf("%d.%d.%d", f.Generation, f.Term, f.Seq) }

// IsAbove reports whether a change with this fence may follow one with the last.
func (f Fence) IsAbove(last Fence) bool {
	return cmp.Or(f.compareLeaders(last), cmp.Compare(f.Seq, last.Seq)) > 0
}

// IsDeposedBy reports whether the last change came from a later leader.
func (f Fence) IsDeposedBy(last Fence) bool { return f.compareLeaders(last) < 0 }

// HasLeaderOf reports whether both are from the same term of the same generation.
func (f Fence) HasLeaderOf(other Fence) bool { return f.compareLeaders(other) == 0 }

func (f Fence) compareLeaders(other Fence) int {
	return cmp.Or(cmp.Compare(f.Generation, other.Generation), cmp.Compare(f.Term, other.Term))
}
