package control

import (
	"fmt"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/status"
	"github.com/orchd/orchd/internal/store"
)

// hostNames has the host that each address and each machine is enrolled as.
type hostNames struct{ byPath, byMachine map[string]string }

func newHostNames(hosts store.Table[inventory.Host], facts status.Facts) *hostNames {
	n := &hostNames{byPath: map[string]string{}, byMachine: map[string]string{}}
	for h := range hosts.All() {
		n.byPath[inventory.PathOf(h.Hops())] = h.Name
		if machine := facts.Host(h.Name).Machine; n.byMachine[machine] == "" {
			n.byMachine[machine] = h.Name
		}
	}
	return n
}

// claim refuses a second name for one address or machine.
func (n *hostNames) claim(h inventory.Checked) error {
	hostPath := inventory.PathOf(h.Hops())
	if other := n.byPath[hostPath]; other != "" && other != h.Name {
		return fmt.Errorf("%s would be enrolled twice, as %s and %s", h.Endpoint(), other, h.Name)
	}
	if other := n.byMachine[h.Machine]; other != "" && other != h.Name && h.Machine != "" {
		return fmt.Errorf("%s and %s are two names for one machine; keep one of them", other, h.Name)
	}
	n.byPath[hostPath] = h.Name
	n.byMachine[h.Machine] = h.Name
	return nil
}

// releaseNames frees the addresses of hosts that are about to be put together, since two of them may swap theirs.
func (tx *transaction) releaseNames(hosts []checkedHost) {
	if len(hosts) == 0 {
		return
	}
	others := tx.Hosts
	for _, h := range hosts {
		others.Delete(h.Name)
	}
	tx.names = newHostNames(others, tx.facts)
	tx.namesReleased = true
}

// claimName refuses a host that is enrolled under another name already.
func (tx *transaction) claimName(h checkedHost) error {
	if !h.loggedIn {
		if !tx.namesReleased {
			return nil // it is reached as before, and keeps the name that it has
		}
		h.Machine = tx.facts.Host(h.Name).Machine
	}
	if tx.names == nil {
		tx.names = newHostNames(tx.Hosts, tx.facts)
	}
	return tx.names.claim(h.Checked)
}
