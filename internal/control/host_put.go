package control

import (
	"cmp"
	"fmt"
	"reflect"

	"github.com/orchd/orchd/internal/hostapi"
	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/pki"
	"github.com/orchd/orchd/internal/quantity"
	"github.com/orchd/orchd/internal/status"
	"github.com/orchd/orchd/internal/store"
)

// hostIndexes is what a transaction works out only once it writes a host.
type hostIndexes struct {
	// basePins is pinnedKeys of the state without the write.
	basePins map[string]string
	names    *hostNames
	// namesReleased is set if every host that is put has to claim its name again.
	namesReleased bool
}

// putHost is the one way in which a host is enrolled or changed. If it fails, it has written nothing.
func (tx *transaction) putHost(h checkedHost) error {
	if err := tx.checkStillHolds(h); err != nil {
		return err
	}
	if err := cmp.Or(tx.claimName(h), tx.checkLosesNothing(h.Host)); err != nil {
		return invalid(err)
	}
	if h.loggedIn {
		tx.assumeOnline(h.Checked)
	}
	for _, warning := range h.Warnings {
		tx.warnf("%s: %s", h.Name, warning)
	}
	old, _ := tx.Hosts.Get(h.Name)
	if reflect.DeepEqual(old, h.Host) {
		return nil
	}
	tx.Hosts.Put(h.Host)
	tx.record(hostEvent(old, h.Host))
	if hasNewLogin(old, h.Host) {
		tx.OweRekey(h.Host)
	}
	if h.repinned {
		tx.shareJumpKeys(h.Host)
	}
	return nil
}

func hasNewLogin(old, h inventory.Host) bool { return old.Addr != h.Addr || old.SSH != h.SSH }

func checkNotRetiring(h inventory.Host) error {
	if h.Status == inventory.Offline {
		return invalidf("%s is being retired; wait until it is gone", h.Name)
	}
	return nil
}

// checkLosesNothing refuses an edit after which orchd would no longer find what is on the host.
func (tx *transaction) checkLosesNothing(h inventory.Host) error {
	old, enrolled := tx.Hosts.Get(h.Name)
	if err := checkNotRetiring(old); err != nil {
		return err
	}
	if !enrolled || old.Supervisor == h.Supervisor && old.Dir == h.Dir {
		return nil
	}
	losesDaemons := len(daemonsOn(*tx.State, h.Name)) > 0
	losesData := old.Dir != h.Dir && len(retiredDataOn(*tx.State, h.Name)) > 0
	if losesDaemons || losesData {
		return invalidf("%s has daemons or their data under %s in %s, so neither can change; drain it first", h.Name, old.Supervisor, old.Dir)
	}
	return nil
}

// assumeOnline lets the write's plan use a host that has just answered, which the view does not know yet.
func (tx *transaction) assumeOnline(h inventory.Checked) {
	if tx.facts.Host(h.Name).State == status.HostOnline {
		return
	}
	facts := &hostapi.Facts{Arch: h.Arch, CPUs: int(h.Size.CPU / quantity.OneCPU), Memory: uint64(max(h.Size.Memory, 0))}
	tx.facts.SetHost(h.Name, status.Host{State: status.HostOnline, Facts: facts})
	tx.assumesHosts = true
}

// shareJumpKeys gives the keys of a host's jump hosts to the others that are reached through them.
func (tx *transaction) shareJumpKeys(from inventory.Host) {
	known := from.Hops()
	for other := range tx.Hosts.All() {
		hops := other.Hops()
		for i := range min(len(hops), len(known)) - 1 {
			if inventory.PathOf(hops[:i+1]) == inventory.PathOf(known[:i+1]) {
				hops[i].HostKey = known[i].HostKey
			}
		}
		other.Pin(hops)
		tx.Hosts.Put(other)
	}
}

func hostEvent(old, h inventory.Host) store.Event {
	kind := "HostChanged"
	if old.Name == "" {
		kind = "HostAdded"
	}
	message := fmt.Sprintf("rack %s, labels %v, taints %v", cmp.Or(h.Rack, inventory.DefaultRack), h.Labels.Strings(), h.Taints)
	if hasNewLogin(old, h) {
		message += fmt.Sprintf(", login %s@%s, host key %s", h.SSH.User, h.Endpoint(), pki.Fingerprint(h.SSH.HostKey))
		hops := h.Hops()
		for _, hop := range hops[:len(hops)-1] {
			message += fmt.Sprintf(", jump host %s with key %s", hop, pki.Fingerprint(hop.HostKey))
		}
	}
	return store.Event{Type: kind, Host: h.Name, Message: message}
}
