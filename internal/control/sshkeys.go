package control

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/orchd/orchd/internal/pki"
	"github.com/orchd/orchd/internal/store"
)

// maxLoginTries counts keys and certificates. With a retired key, it stays below sshd's default MaxAuthTries of 6.
const maxLoginTries = 4

// RotateSSHKey replaces the cluster's own key. The new one commits before any host hears of it, and the old one is kept
// until every account has the new. If a rotation is under way, the accounts where it has failed are tried again.
// If kind is empty, the new key has the type of the old.
func (c *Control) RotateSSHKey(ctx context.Context, caller Caller, kind pki.SSHKeyType) error {
	_, err := c.write(ctx, caller, func(tx *transaction) error {
		current := tx.Cluster.SSHKeys[0].Type()
		wanted := cmp.Or(kind, current)
		if tx.Cluster.RetiredKey != nil && wanted != current {
			return conflictf("a rotation to a key of type %s is under way; end that first with orchctl ssh rotate", current)
		}
		if tx.Cluster.RetiredKey != nil {
			for pending := range tx.Rekeys.All() {
				tx.Rekeys.Put(store.Rekey{Account: pending.Account})
			}
			return nil
		}
		return tx.rotateSSHKey(wanted)
	})
	return err
}

// rotateSSHKey begins a rotation. None may be under way.
func (tx *transaction) rotateSSHKey(kind pki.SSHKeyType) error {
	sealing, err := tx.sealingKey()
	if err != nil {
		return err
	}
	key, err := pki.NewSSHKey(sealing, kind)
	if err != nil {
		return err
	}
	old := tx.Cluster.SSHKeys[0]
	tx.Cluster.RetiredKey = &old
	tx.Cluster.SSHKeys = append([]pki.SSHKey{key}, tx.Cluster.SSHKeys[1:]...)
	for h := range tx.Hosts.All() {
		tx.OweRekey(h)
	}
	tx.subject = pki.Fingerprint(key.Public)
	tx.record(store.Event{Type: "SSHKeyRotating", Message: "from " + pki.Fingerprint(old.Public) + " to " + tx.subject})
	return nil
}

// ImportSSHKeyRequest has a key, a certificate or both.
type ImportSSHKeyRequest struct {
	// Private is an unencrypted private key file.
	Private string
	// Certificate is a user certificate for it, or for a key that the cluster has.
	Certificate string
}

// ImportSSHKey has orchd also log in with an existing key, or gives one of its keys a certificate.
func (c *Control) ImportSSHKey(ctx context.Context, caller Caller, req ImportSSHKeyRequest) error {
	_, err := c.write(ctx, caller, func(tx *transaction) error {
		sealing, err := tx.sealingKey()
		if err != nil {
			return err
		}
		key, err := req.read(sealing)
		if err != nil {
			return invalid(err)
		}
		return tx.importSSHKey(key)
	})
	return err
}

// read returns a key with no private half for a certificate that comes alone.
func (req ImportSSHKeyRequest) read(sealing pki.SealingKey) (key pki.SSHKey, err error) {
	if req.Private != "" || req.Certificate == "" {
		key, err = pki.SealSSHKey(sealing, []byte(req.Private))
	}
	if err != nil || req.Certificate == "" {
		return key, err
	}
	cert, err := pki.ParseUserCertificate(req.Certificate)
	if err != nil {
		return key, err
	}
	if key.Public != "" && key.Public != pki.AuthorizedKey(cert.Key) {
		return key, errors.New("the certificate is for another key")
	}
	if ends := pki.ExpiryOf(req.Certificate); !ends.IsZero() && ends.Before(time.Now()) {
		return key, fmt.Errorf("the certificate expired at %s", ends.Format(time.RFC3339))
	}
	key.Public = pki.AuthorizedKey(cert.Key)
	key.Certificate = pki.AuthorizedKey(cert)
	return key, nil
}

func (tx *transaction) importSSHKey(key pki.SSHKey) error {
	keys := slices.Clone(tx.Cluster.SSHKeys)
	i := slices.IndexFunc(keys, func(k pki.SSHKey) bool { return k.Public == key.Public })
	switch {
	case i < 0 && key.Private == nil:
		return invalidf("the certificate is for key %s, which the cluster does not have; import that key", pki.Fingerprint(key.Public))
	case i < 0:
		keys = append(keys, key)
	case key.Certificate == "" || key.Certificate == keys[i].Certificate:
		return nil
	default:
		keys[i].Certificate = key.Certificate
	}
	certified := filter(keys, func(k pki.SSHKey) bool { return k.Certificate != "" })
	if len(keys)+len(certified) > maxLoginTries {
		return invalidf("the cluster has %d keys and certificates at most, since sshd allows few tries; remove one with orchctl ssh rm", maxLoginTries)
	}
	tx.Cluster.SSHKeys = keys
	tx.subject = pki.Fingerprint(key.Public)
	tx.record(store.Event{Type: "SSHKeyImported", Message: tx.subject})
	return nil
}

// RemoveSSHKey forgets an imported or retired key. Of the cluster's own key, only the certificate can go.
func (c *Control) RemoveSSHKey(ctx context.Context, caller Caller, fingerprint string) error {
	_, err := c.write(ctx, caller, func(tx *transaction) error { return tx.removeSSHKey(fingerprint) })
	return err
}

func (tx *transaction) removeSSHKey(fingerprint string) error {
	matches := func(k pki.SSHKey) bool { return pki.Fingerprint(k.Public) == fingerprint }
	keys := slices.Clone(tx.Cluster.SSHKeys)
	i := slices.IndexFunc(keys, matches)
	removed := fingerprint
	switch {
	case tx.Cluster.RetiredKey != nil && matches(*tx.Cluster.RetiredKey):
		// The operator gives up on the accounts that still have it.
		tx.Cluster.RetiredKey = nil
		for _, account := range tx.Rekeys.Keys() {
			tx.Rekeys.Delete(account)
		}
	case i < 0:
		return notFound("key", fingerprint, nil)
	case i > 0:
		keys = slices.Delete(keys, i, i+1)
	case keys[0].Certificate == "":
		return invalidf("the cluster's own key cannot be removed")
	default:
		keys[0].Certificate = ""
		removed = "the certificate of " + fingerprint
	}
	tx.Cluster.SSHKeys = keys
	tx.record(store.Event{Type: "SSHKeyRemoved", Message: removed})
	return nil
}

// SetSSHPolicy says whether every enrolment is strict, and so trusts no host key on first use.
func (c *Control) SetSSHPolicy(ctx context.Context, caller Caller, strict bool) error {
	_, err := c.write(ctx, caller, func(tx *transaction) error {
		if tx.Cluster.StrictKeys != strict {
			tx.Cluster.StrictKeys = strict
			tx.record(store.Event{Type: "SSHPolicySet", Message: fmt.Sprint("strict is ", strict)})
		}
		return nil
	})
	return err
}
