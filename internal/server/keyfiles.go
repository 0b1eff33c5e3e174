package server

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/orchd/orchd/internal/pki"
)

// sealing.key has the current key. Around a rotation, each other key has a file of its own, and
// server.json has what goes with each. No sealing key is ever stored under another.

const spareKeyPrefix, spareKeySuffix = "rotation-", ".key"

func spareKeyFile(id string) string { return spareKeyPrefix + id + spareKeySuffix }

// storedCredentials are pki.Credentials as server.json has them.
type storedCredentials struct {
	KeyID string       `json:"key_id"`
	CA    pki.SealedCA `json:"ca"`
	Own   pki.Sealed   `json:"own_key"`
}

func (id *identity) credentials() pki.Credentials {
	return pki.Credentials{Keys: pki.Keys{Sealing: id.sealing, CA: id.CA}, Own: id.Own}
}

// allCredentials has the current ones first.
func (id *identity) allCredentials() []pki.Credentials {
	return append([]pki.Credentials{id.credentials()}, id.others...)
}

// use makes these the current credentials. It keeps those with another serial, and forgets any rival with the same.
func (id *identity) use(next pki.Credentials) {
	if next.Sealing != id.sealing {
		id.FormerCAs = append(slices.Clone(id.FormerCAs), id.CA.Pin())
	}
	id.others = slices.DeleteFunc(id.allCredentials(), func(c pki.Credentials) bool { return c.CA.Serial() == next.CA.Serial() })
	id.sealing, id.CA, id.Own = next.Sealing, next.CA, next.Own
}

func (d *dataDir) readKey(name string, ca pki.SealedCA) (key pki.SealingKey, err error) {
	raw, err := os.ReadFile(d.path(name))
	if err == nil {
		key, err = pki.ParseSealingKey(raw)
	}
	if err == nil {
		_, err = ca.Open(key)
	}
	return key, err
}

// loadKeys gives id the keys that its server.json names.
func (d *dataDir) loadKeys(id *identity) (err error) {
	id.sealing, err = d.readKey(sealingKeyFile, id.CA)
	// A crash may have come before the key was put in its place.
	if spare, missing := d.readKey(spareKeyFile(id.KeyID), id.CA); missing == nil {
		id.sealing, err = spare, nil
	}
	if err != nil && id.KeyID != "" {
		err = fmt.Errorf("it has to be the key with ID %s: %w", id.KeyID, err)
	}
	if err != nil {
		return fmt.Errorf("cannot use %s; copy it from another server of this cluster: %w", d.path(sealingKeyFile), err)
	}
	for _, stored := range id.Others {
		key, err := d.readKey(spareKeyFile(stored.KeyID), stored.CA)
		if err != nil {
			return fmt.Errorf("cannot use %s; remove this server and have it join again with an empty folder: %w", d.path(spareKeyFile(stored.KeyID)), err)
		}
		id.others = append(id.others, pki.Credentials{Keys: pki.Keys{Sealing: key, CA: stored.CA}, Own: stored.Own})
	}
	return nil
}

// saveSteps stores the identity. After any number of them, the folder loads as it was or as it is to be.
func (d *dataDir) saveSteps(id *identity) []func() error {
	id.KeyID, id.Others = id.sealing.ID(), nil
	var steps []func() error
	var kept []string
	write := func(name string, key pki.SealingKey) {
		steps = append(steps, func() error { return d.writeIfOther(name, key[:]) })
	}
	for _, other := range id.others {
		id.Others = append(id.Others, storedCredentials{KeyID: other.Sealing.ID(), CA: other.CA, Own: other.Own})
		kept = append(kept, spareKeyFile(other.Sealing.ID()))
		write(spareKeyFile(other.Sealing.ID()), other.Sealing)
	}
	// server.json marks the folder as taken, and says which key is current. So that key is in the folder before it.
	switch inPlace, _ := os.ReadFile(d.path(sealingKeyFile)); {
	case !d.has(identityFile) || !d.has(sealingKeyFile):
		write(sealingKeyFile, id.sealing)
	case !bytes.Equal(inPlace, id.sealing[:]):
		write(spareKeyFile(id.KeyID), id.sealing)
	}
	steps = append(steps, func() error { return d.writeIdentity(id) })
	write(sealingKeyFile, id.sealing)
	return append(steps, func() error { return d.removeKeysBut(kept) })
}

// removeKeysBut also removes the halves of key files that a crash has left.
func (d *dataDir) removeKeysBut(kept []string) error {
	entries, err := os.ReadDir(d.path(""))
	for _, entry := range entries {
		name := entry.Name()
		isSpare := strings.HasPrefix(name, spareKeyPrefix) && filepath.Ext(name) == spareKeySuffix
		isHalf := strings.HasPrefix(name, "."+spareKeyPrefix) || strings.HasPrefix(name, "."+sealingKeyFile)
		if isSpare && !slices.Contains(kept, name) || isHalf {
			err = errors.Join(err, os.Remove(d.path(name)), d.lock.Sync())
		}
	}
	return err
}
