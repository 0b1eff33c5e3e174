package api

import (
	"errors"
	"fmt"
	"slices"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/pki"
)

// Hosts are checked before the write, which must not wait on them. So the write has to
// make sure that what a check started from still holds, or it would undo a newer write.

// maxCheckRounds is how often a request checks its hosts before it gives way to the writes that overtake it.
const maxCheckRounds = 3

var errOutdatedCheck = errors.New("run this again")

// checkBasis is what a host's check took from the state.
type checkBasis struct {
	// host is as it was stored, or the zero value if it was not enrolled.
	host inventory.Host
	// pinned is as pinnedKeys gives it.
	pinned map[string]string
}

// repeatIfOutdated runs a request again if another write has overtaken its checks.
func repeatIfOutdated(request func() (apiv1.Change, error)) (out apiv1.Change, err error) {
	for range maxCheckRounds {
		if out, err = request(); !errors.Is(err, errOutdatedCheck) {
			break
		}
	}
	return out, err
}

// whyOutdated returns an errOutdatedCheck if a key or login that the check relied on has changed since.
func (d *draft) whyOutdated(name string, checked checkedHost) error {
	for _, key := range checked.offered {
		if !slices.ContainsFunc(d.Cluster.OwnKeys(), func(now pki.SSHKey) bool { return now.Public == key.Public }) {
			return fmt.Errorf("the cluster's SSH key was rotated while %s was being checked; %w", name, errOutdatedCheck)
		}
	}
	if checked.basis == nil {
		return nil
	}
	if stored, _ := d.base.Hosts.Get(name); !sameLogin(stored, checked.basis.host) && !sameLogin(stored, checked.Host) {
		return fmt.Errorf("the address, login or key of %s was changed while it was being checked; %w", name, errOutdatedCheck)
	}
	if !checked.online {
		return nil
	}
	hops := checked.Hops()
	for i, hop := range hops[:len(hops)-1] {
		if d.basePins == nil {
			d.basePins = pinnedKeys(d.base)
		}
		path := inventory.PathOf(hops[:i+1])
		if now := d.basePins[path]; now != checked.basis.pinned[path] && now != hop.HostKey {
			return fmt.Errorf("the key of jump host %s was changed while %s was being checked; %w", hop, name, errOutdatedCheck)
		}
	}
	return nil
}

// sameLogin compares the fields that a check reads or finds out.
func sameLogin(a, b inventory.Host) bool {
	return a.Addr == b.Addr && a.SSH == b.SSH && a.Supervisor == b.Supervisor && a.Dir == b.Dir && slices.Equal(a.Addresses, b.Addresses)
}
