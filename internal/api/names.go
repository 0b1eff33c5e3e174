package api

import (
	"fmt"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/status"
	"github.com/orchd/orchd/internal/store"
)

// names has the host that each address and each machine is known as.
type names struct{ byPath, byMachine map[string]string }

func namesIn(state store.State, facts status.Facts) *names {
	n := &names{map[string]string{}, map[string]string{}}
	for h := range state.Hosts.All() {
		n.byPath[inventory.PathOf(h.Hops())] = h.Name
		if machine := facts.Hosts[h.Name].Machine; n.byMachine[machine] == "" {
			n.byMachine[machine] = h.Name
		}
	}
	return n
}

// claim refuses a second name for one machine.
func (n *names) claim(h inventory.Checked) error {
	path := inventory.PathOf(h.Hops())
	if other := n.byPath[path]; other != "" && other != h.Name {
		return fmt.Errorf("%s would be enrolled twice, as %s and %s", h.Endpoint(), other, h.Name)
	}
	if other := n.byMachine[h.Machine]; other != "" && other != h.Name && h.Machine != "" {
		return fmt.Errorf("%s and %s are two names for one machine; keep one of them", other, h.Name)
	}
	n.byPath[path], n.byMachine[h.Machine] = h.Name, h.Name
	return nil
}

func (d *draft) checkNames(h checkedHost) error {
	if !h.online {
		return nil // it is reached as before
	}
	if d.names == nil {
		d.names = namesIn(*d.State, d.facts)
	}
	return d.names.claim(h.Checked)
}
