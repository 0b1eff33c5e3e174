package control

import (
	"errors"
	"fmt"
	"slices"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/pki"
)

// Hosts are checked before the write, which must not wait on them. So the write has to
// make sure that what a check started from still holds, or it would undo a newer write.

// maxCheckAttempts is how often a request checks its hosts before it gives way to the writes that overtake it.
const maxCheckAttempts = 3

var errOutdatedCheck = errors.New("run this again")

// checkBasis is what a host's check took from the state.
type checkBasis struct {
	// host is as it was stored, or the zero value if it was not enrolled.
	host inventory.Host
	// pinned is as pinnedKeys gives it.
	pinned map[string]string
}

// repeatIfOutdated runs a request again if another write has overtaken its checks.
func repeatIfOutdated(request func() (Result, error)) (result Result, err error) {
	for range maxCheckAttempts {
		result, err = request()
		if !errors.Is(err, errOutdatedCheck) {
			break
		}
	}
	return result, err
}

// checkStillHolds returns an errOutdatedCheck if a key or login that the host's check relied on has changed since.
func (tx *transaction) checkStillHolds(h checkedHost) error {
	for _, key := range h.offered {
		if !slices.ContainsFunc(tx.Cluster.OwnKeys(), func(own pki.SSHKey) bool { return own.Public == key.Public }) {
			return fmt.Errorf("the cluster's SSH key was rotated while %s was being checked; %w", h.Name, errOutdatedCheck)
		}
	}
	if h.basis == nil {
		return nil
	}
	if stored, _ := tx.base.Hosts.Get(h.Name); !sameLogin(stored, h.basis.host) && !sameLogin(stored, h.Host) {
		return fmt.Errorf("the address, login or key of %s was changed while it was being checked; %w", h.Name, errOutdatedCheck)
	}
	if !h.loggedIn {
		return nil
	}
	hops := h.Hops()
	for i, hop := range hops[:len(hops)-1] {
		if tx.basePins == nil {
			tx.basePins = pinnedKeys(tx.base)
		}
		jumpPath := inventory.PathOf(hops[:i+1])
		if pinned := tx.basePins[jumpPath]; pinned != h.basis.pinned[jumpPath] && pinned != hop.HostKey {
			return fmt.Errorf("the key of jump host %s was changed while %s was being checked; %w", hop, h.Name, errOutdatedCheck)
		}
	}
	return nil
}

// sameLogin compares the fields that a check reads or finds out.
func sameLogin(a, b inventory.Host) bool {
	reachedAlike := a.Addr == b.Addr && a.SSH == b.SSH
	foundAlike := a.Supervisor == b.Supervisor && a.Dir == b.Dir && slices.Equal(a.Addresses, b.Addresses)
	return reachedAlike && foundAlike
}
