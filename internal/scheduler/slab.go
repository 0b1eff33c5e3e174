package scheduler

// slab hands out zero values from chunks that grow with use. A large plan makes
// several small records for each daemon, and they all live as long as the fleet.
type slab[T any] struct {
	free []T
	used int
}

const maxChunk = 1024

// list returns an empty slice with room for so many. Beyond that, it grows as any other.
func (s *slab[T]) list(room int) []T {
	if s.used += room; len(s.free) < room {
		s.free = make([]T, max(room, min(s.used, maxChunk)))
	}
	list := s.free[:0:room]
	s.free = s.free[room:]
	return list
}

func (s *slab[T]) one() *T { return &s.list(1)[:1][0] }

// slabs are a fleet's.
type slabs struct {
	daemons     slab[Daemon]
	tenants     slab[tenant]
	sites       slab[site]
	seats       slab[seat]
	cells       slab[cell]
	racks       slab[rack]
	tenantLists slab[*tenant]
	turns       slab[turn]
	cellLists   slab[*cell]
}
