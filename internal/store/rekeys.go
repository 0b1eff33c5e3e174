package store

import (
	"slices"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/pki"
)

// Rekey is an account in which the cluster's retired SSH key has yet to be replaced.
type Rekey struct {
	// Account is as AccountOf gives it.
	Account string `json:"account"`
	// Failure is why the last try did not succeed.
	Failure string `json:"failure,omitempty"`
}

// Key implements Row.
func (r Rekey) Key() string { return r.Account }

// AccountOf names the account that the last of a host's hops logs in to: the host's own, or one on a jump host.
func AccountOf(h inventory.Host, hops []inventory.Hop) string {
	if len(hops) == len(h.Hops()) {
		return h.Name
	}
	return "jump host " + hops[len(hops)-1].User + "@" + inventory.PathOf(hops)
}

// LoginKeys are offered to hosts in turn.
func (c Cluster) LoginKeys() []pki.SSHKey {
	if c.RetiredKey == nil {
		return c.SSHKeys
	}
	return slices.Insert(slices.Clone(c.SSHKeys), 1, *c.RetiredKey)
}

// OwnKeys are those that the cluster has made, and not imported.
func (c Cluster) OwnKeys() []pki.SSHKey {
	own := slices.Clone(c.SSHKeys[:min(1, len(c.SSHKeys))])
	if c.RetiredKey != nil {
		own = append(own, *c.RetiredKey)
	}
	return own
}

// OweRekey notes that the host and its jump hosts may still trust the retired key, if there is one.
func (s *State) OweRekey(h inventory.Host) {
	hops := h.Hops()
	for i := range hops {
		if s.Cluster.RetiredKey != nil {
			s.Rekeys.Put(Rekey{Account: AccountOf(h, hops[:i+1])})
		}
	}
}
