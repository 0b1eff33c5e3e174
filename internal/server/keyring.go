package server

import (
	"fmt"
	"slices"
	"sync"

	"github.com/orchd/orchd/internal/pki"
)

// keyring has a running server's keys, and implements pki.Keyring. It uses a key only once that is on the disk.
//
// Beside the current keys it may have offered ones, of a rotation that it has not seen commit,
// and former ones, for as long as the folder has anything that is sealed with them.
type keyring struct {
	dir   *dataDir
	certs *pki.Identity

	// changing is held across a write to the disk, and mu is not.
	changing sync.Mutex
	mu       sync.Mutex
	id       identity
	held     heldKeys
	// byID keeps every key until the process ends, since work that began on an earlier state may still need it.
	byID    map[string]pki.SealingKey
	changed chan struct{}
}

func newKeyring(dir *dataDir, id identity, certs *pki.Identity) (*keyring, error) {
	k := &keyring{dir: dir, certs: certs, byID: map[string]pki.SealingKey{}, changed: make(chan struct{})}
	return k, k.publish(id)
}

func (k *keyring) Find(id string) (pki.SealingKey, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	key, found := k.byID[id]
	if !found {
		return key, fmt.Errorf("server %s does not have the sealing key of its state: it is catching up with a rotation", k.id.Name)
	}
	return key, nil
}

// heldKeys are a keyring's at one moment.
type heldKeys struct {
	current         pki.Credentials
	offered, former []pki.Credentials
}

// usable has those that the server shows and trusts.
func (h heldKeys) usable() []pki.Credentials {
	return append([]pki.Credentials{h.current}, h.offered...)
}

func heldBy(id identity) heldKeys {
	held := heldKeys{current: id.credentials()}
	for _, other := range id.others {
		if other.CA.Serial() > id.CA.Serial() {
			held.offered = append(held.offered, other)
		} else {
			held.former = append(held.former, other)
		}
	}
	return held
}

// watch also returns a channel that closes at the next change.
func (k *keyring) watch() (heldKeys, <-chan struct{}) {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.held, k.changed
}

// watchID is watch for the ID of the current sealing key.
func (k *keyring) watchID() (string, <-chan struct{}) {
	held, changed := k.watch()
	return held.current.Sealing.ID(), changed
}

func (k *keyring) now() heldKeys {
	held, _ := k.watch()
	return held
}

func (k *keyring) publish(id identity) error {
	held := heldBy(id)
	if err := k.certs.Use(held.current, held.offered...); err != nil {
		return err
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	k.id, k.held = id, held
	for _, c := range id.allCredentials() {
		k.byID[c.Sealing.ID()] = c.Sealing
		if c.CA.Serial() == 0 {
			k.byID[""] = c.Sealing
		}
	}
	close(k.changed)
	k.changed = make(chan struct{})
	return nil
}

func (k *keyring) update(edit func(*identity) error) error {
	k.changing.Lock()
	defer k.changing.Unlock()
	id := k.id
	id.others = slices.Clone(id.others)
	if err := edit(&id); err != nil {
		return err
	}
	if err := k.dir.save(&id); err != nil {
		return fmt.Errorf("cannot store the keys: %w", err)
	}
	return k.publish(id)
}

// take stores keys that are newer than the current ones, with a new key of this server's own.
func (k *keyring) take(keys pki.Keys) (taken pki.Credentials, err error) {
	err = k.update(func(id *identity) (err error) {
		all := id.allCredentials()
		if i := slices.IndexFunc(all, func(c pki.Credentials) bool { return c.Sealing == keys.Sealing }); i >= 0 {
			taken = all[i]
			return nil
		}
		if keys.CA.Serial() <= id.CA.Serial() {
			return fmt.Errorf("server %s has keys that are as new as these", id.Name)
		}
		taken, err = pki.NewCredentials(keys)
		id.others = append(id.others, taken)
		return err
	})
	return taken, err
}

// adopt makes offered keys the current ones, unless newer ones are by now.
func (k *keyring) adopt(next pki.Credentials) error {
	return k.update(func(id *identity) error {
		if next.CA.Serial() > id.CA.Serial() {
			id.use(next)
		}
		return nil
	})
}

// forgetBefore deletes the former keys with a lower serial from the disk.
func (k *keyring) forgetBefore(serial int) error {
	return k.update(func(id *identity) error {
		id.others = slices.DeleteFunc(id.others, func(c pki.Credentials) bool { return c.CA.Serial() < serial })
		return nil
	})
}
