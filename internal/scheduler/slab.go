package scheduler

// slab hands out zero values from chunks that grow with use. A large plan makes
// several small records for each daemon, and they all live as long as the fleet.
type slab[T any] struct {
	free []T
	used int
}

const maxChunk = 1024

// list returns an empty slice whose capacity is room. Beyond that, it grows as any other slice does.
func (s *slab[T]) list(room int) []T {
	s.used += room
	if len(s.free) < room {
		s.free = make([]T, max(room, min(s.used, maxChunk)))
	}
	list := s.free[:0:room]
	s.free = s.free[room:]
	return list
}

// one returns a pointer to a zero value.
func (s *slab[T]) one() *T { return &s.list(1)[:1][0] }

// slabs has a slab for each kind of record that a plan makes many of.
type slabs struct {
	daemons         slab[Daemon]
	allocations     slab[allocation]
	viewHosts       slab[viewHost]
	candidates      slab[candidate]
	classCounts     slab[classCount]
	racks           slab[rackCount]
	allocationLists slab[*allocation]
	ordinals        slab[ordinalEntry]
	classCountLists slab[*classCount]
}
