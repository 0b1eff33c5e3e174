package scheduler

import (
	"slices"

	"github.com/orchd/orchd/internal/inventory"
)

// spread counts one service's daemons by host, rack and datacenter.
type spread struct {
	hosts       map[string]int
	racks       map[inventory.RackID][]int // ordinals, ascending
	datacenters map[string]int
}

func newSpread() spread {
	return spread{hosts: map[string]int{}, racks: map[inventory.RackID][]int{}, datacenters: map[string]int{}}
}

func (s spread) add(h *Host, ordinal int) {
	s.hosts[h.Name]++
	s.datacenters[h.Datacenter]++
	ordinals := s.racks[h.RackID()]
	i, _ := slices.BinarySearch(ordinals, ordinal)
	s.racks[h.RackID()] = slices.Insert(ordinals, i, ordinal)
}

func (s spread) remove(h *Host, ordinal int) {
	s.hosts[h.Name]--
	s.datacenters[h.Datacenter]--
	ordinals := s.racks[h.RackID()]
	i, _ := slices.BinarySearch(ordinals, ordinal)
	s.racks[h.RackID()] = slices.Delete(ordinals, i, i+1)
}

func (s spread) onHost(h *Host) int       { return s.hosts[h.Name] }
func (s spread) inRack(h *Host) int       { return len(s.racks[h.RackID()]) }
func (s spread) inDatacenter(h *Host) int { return s.datacenters[h.Datacenter] }

// lastTurn is the highest ordinal in the host's rack, or -1.
func (s spread) lastTurn(h *Host) int {
	if ordinals := s.racks[h.RackID()]; len(ordinals) > 0 {
		return ordinals[len(ordinals)-1]
	}
	return -1
}
