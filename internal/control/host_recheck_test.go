package control

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/pki"
	"github.com/orchd/orchd/internal/store"
)

func TestACheckThatAnotherWriteHasOvertakenIsNotStored(t *testing.T) {
	host := func(name, key, jumpKey string) inventory.Host {
		h := inventory.NewHost(name)
		h.SSH.Jump, h.SSH.HostKey, h.SSH.JumpKeys = "bastion", key, jumpKey
		return h
	}
	enrolled := host("h1", "key", "jump")
	for name, c := range map[string]struct {
		meanwhile, checked inventory.Host
		outdated           bool
	}{
		"nothing changed":                  {enrolled, enrolled, false},
		"its key was pinned again":         {host("h1", "new", "jump"), enrolled, true},
		"both pinned the same key":         {host("h1", "new", "jump"), host("h1", "new", "jump"), false},
		"its jump key was pinned again":    {host("h1", "key", "new"), enrolled, true},
		"a new host has the old jump key":  {host("h1", "key", "new"), host("h2", "key", "jump"), true},
		"a new host has the new jump key":  {host("h1", "key", "new"), host("h2", "key", "new"), false},
		"only another host's key is newer": {host("h1", "new", "jump"), host("h2", "key", "jump"), false},
	} {
		var state store.State
		state.Hosts.Put(enrolled)
		basis := &checkBasis{pinned: pinnedKeys(state)}
		basis.host, _ = state.Hosts.Get(c.checked.Name)

		state.Hosts.Put(c.meanwhile)
		tx := &transaction{State: &state, base: state}
		checked := checkedHost{Checked: inventory.Checked{Host: c.checked}, loggedIn: true, basis: basis}
		if err := tx.editHost(HostRequest{Name: c.checked.Name}, checked, enrolIfNew); c.outdated {
			assert.ErrorIs(t, err, errOutdatedCheck, name)
		} else {
			assert.NoError(t, err, name)
		}
	}
}
func TestAHostThatWasCheckedBeforeARotationEndedIsNotEnrolled(t *testing.T) {
	atCheck := store.Cluster{SSHKeys: []pki.SSHKey{{Public: "old"}}}
	tx := &transaction{State: &store.State{Cluster: store.Cluster{SSHKeys: []pki.SSHKey{{Public: "new"}}}}}
	err := tx.editHost(HostRequest{Name: "h1"}, checkedHost{loggedIn: true, offered: atCheck.OwnKeys()}, enrolIfNew)
	assert.ErrorContains(t, err, "rotated while h1 was being checked")
	assert.Zero(t, tx.Hosts.Len())
}
