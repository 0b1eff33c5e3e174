package api

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/pki"
	"github.com/orchd/orchd/internal/store"
)

// maxSSHKeys, with a retired one, stays below sshd's default MaxAuthTries of 6.
const maxSSHKeys = 4

type sshKeyInput struct {
	WriteParams
	Body apiv1.NewSSHKey
}

type policyInput struct {
	WriteParams
	Body apiv1.SSHPolicy
}

type sshKeyQuery struct {
	WriteParams
	Fingerprint string `query:"fingerprint" required:"true"`
}

func (a *API) routeSSHKeys() {
	const all = "/v1/ssh/keys"
	route(a, http.MethodGet, all, "list-ssh-keys", "List the login keys, the cluster's own first",
		func(context.Context, *struct{}) ([]apiv1.SSHKey, error) { return a.sshKeys(), nil })
	route(a, http.MethodPost, all, "import-ssh-key", "Also log in with an existing key", a.importSSHKey)
	route(a, http.MethodDelete, all, "remove-ssh-key", "Forget an imported or retired key", a.removeSSHKey)
	route(a, http.MethodPut, "/v1/ssh/policy", "set-ssh-policy", "Say whether a host key may be trusted on first use", a.setSSHPolicy)
	route(a, http.MethodGet, "/v1/ssh/policy", "get-ssh-policy", "Show that setting", func(context.Context, *struct{}) (apiv1.SSHPolicy, error) {
		return apiv1.SSHPolicy{Strict: a.cfg.Store.State().Cluster.StrictKeys}, nil
	})
	route(a, http.MethodPost, "/v1/ssh/rotation", "rotate-ssh-key", "Replace the cluster's own key on every host; if that is under way, try again", a.rotateSSHKey)
	route(a, http.MethodGet, "/v1/ssh/rotation", "get-rotation", "Say which hosts may still trust the old key",
		func(context.Context, *struct{}) (apiv1.Rotation, error) { return a.rotation(), nil })
}

func (a *API) sshKeys() []apiv1.SSHKey {
	cluster := a.cfg.Store.State().Cluster
	return list(cluster.LoginKeys(), func(k pki.SSHKey) apiv1.SSHKey {
		return apiv1.SSHKey{
			Public: k.Public, Fingerprint: pki.Fingerprint(k.Public), Certified: k.Certificate != "", Expires: pki.ExpiryOf(k.Certificate),
			Generated: k.Public == cluster.SSHKeys[0].Public, Retired: cluster.RetiredKey != nil && k.Public == cluster.RetiredKey.Public,
		}
	})
}

func (a *API) rotation() apiv1.Rotation {
	pending := slices.Collect(a.cfg.Store.State().Rekeys.All())
	return apiv1.Rotation{Key: a.sshKeys()[0], Pending: list(pending, func(r store.Rekey) apiv1.Rekey { return apiv1.Rekey(r) })}
}

// rotateSSHKey commits the new key before any host hears of it, and keeps the old one beside it.
func (a *API) rotateSSHKey(ctx context.Context, _ *WriteParams) (apiv1.Rotation, error) {
	_, err := a.write(ctx, func(d *draft) error {
		if d.Cluster.RetiredKey != nil {
			for pending := range d.Rekeys.All() {
				d.Rekeys.Put(store.Rekey{Account: pending.Account})
			}
			return nil
		}
		key, err := pki.NewSSHKey(a.cfg.Sealing)
		old := d.Cluster.SSHKeys[0]
		d.Cluster.SSHKeys, d.Cluster.RetiredKey = append([]pki.SSHKey{key}, d.Cluster.SSHKeys[1:]...), &old
		for h := range d.Hosts.All() {
			d.OweRekey(h)
		}
		d.subject = pki.Fingerprint(key.Public)
		d.record(store.Event{Type: "SSHKeyRotating", Message: "from " + pki.Fingerprint(old.Public) + " to " + d.subject})
		return err
	})
	return a.rotation(), err
}

func (a *API) importSSHKey(ctx context.Context, in *sshKeyInput) ([]apiv1.SSHKey, error) {
	key, err := a.readSSHKey(in.Body)
	if err != nil {
		return nil, invalid(err)
	}
	_, err = a.write(ctx, func(d *draft) error {
		keys := slices.Clone(d.Cluster.SSHKeys)
		switch i := slices.IndexFunc(keys, func(k pki.SSHKey) bool { return k.Public == key.Public }); {
		case i < 0 && key.Private == nil:
			return invalidf("the certificate is for key %s, which the cluster does not have; import that key", pki.Fingerprint(key.Public))
		case i < 0:
			keys = append(keys, key)
		case key.Certificate == "" || key.Certificate == keys[i].Certificate:
			return nil
		default:
			keys[i].Certificate = key.Certificate
		}
		tries := len(keys)
		for _, k := range keys {
			if k.Certificate != "" {
				tries++
			}
		}
		if tries > maxSSHKeys {
			return invalidf("the cluster has %d keys and certificates at most, since sshd allows few tries; remove one with orchctl ssh rm", maxSSHKeys)
		}
		d.Cluster.SSHKeys, d.subject = keys, pki.Fingerprint(key.Public)
		d.record(store.Event{Type: "SSHKeyImported", Message: d.subject})
		return nil
	})
	return a.sshKeys(), err
}

// readSSHKey returns a key with no private half for a certificate that comes alone.
func (a *API) readSSHKey(given apiv1.NewSSHKey) (key pki.SSHKey, err error) {
	if given.Private != "" || given.Certificate == "" {
		key, err = pki.SealSSHKey(a.cfg.Sealing, []byte(given.Private))
	}
	if err != nil || given.Certificate == "" {
		return key, err
	}
	cert, err := pki.ParseUserCertificate(given.Certificate)
	if err != nil {
		return key, err
	}
	if key.Public != "" && key.Public != pki.AuthorizedKey(cert.Key) {
		return key, errors.New("the certificate is for another key")
	}
	if ends := pki.ExpiryOf(given.Certificate); !ends.IsZero() && ends.Before(time.Now()) {
		return key, fmt.Errorf("the certificate expired at %s", ends.Format(time.RFC3339))
	}
	key.Public, key.Certificate = pki.AuthorizedKey(cert.Key), pki.AuthorizedKey(cert)
	return key, nil
}

func (a *API) setSSHPolicy(ctx context.Context, in *policyInput) (apiv1.SSHPolicy, error) {
	_, err := a.write(ctx, func(d *draft) error {
		if d.Cluster.StrictKeys != in.Body.Strict {
			d.Cluster.StrictKeys = in.Body.Strict
			d.record(store.Event{Type: "SSHPolicySet", Message: fmt.Sprint("strict is ", in.Body.Strict)})
		}
		return nil
	})
	return in.Body, err
}

func (a *API) removeSSHKey(ctx context.Context, in *sshKeyQuery) ([]apiv1.SSHKey, error) {
	_, err := a.write(ctx, func(d *draft) error {
		i := slices.IndexFunc(d.Cluster.SSHKeys, func(k pki.SSHKey) bool { return pki.Fingerprint(k.Public) == in.Fingerprint })
		switch {
		case d.Cluster.RetiredKey != nil && pki.Fingerprint(d.Cluster.RetiredKey.Public) == in.Fingerprint:
			// The operator gives up on the accounts that still have it.
			d.Cluster.RetiredKey = nil
			for _, account := range d.Rekeys.Keys() {
				d.Rekeys.Delete(account)
			}
			d.record(store.Event{Type: "SSHKeyRemoved", Message: in.Fingerprint})
			return nil
		case i < 0:
			return unknown("key", in.Fingerprint, nil)
		case i == 0 && d.Cluster.SSHKeys[0].Certificate == "":
			return invalidf("the cluster's own key cannot be removed")
		case i == 0:
			d.Cluster.SSHKeys = slices.Clone(d.Cluster.SSHKeys)
			d.Cluster.SSHKeys[0].Certificate = ""
			d.record(store.Event{Type: "SSHKeyRemoved", Message: "the certificate of " + in.Fingerprint})
			return nil
		}
		d.Cluster.SSHKeys = slices.Delete(slices.Clone(d.Cluster.SSHKeys), i, i+1)
		d.record(store.Event{Type: "SSHKeyRemoved", Message: in.Fingerprint})
		return nil
	})
	return a.sshKeys(), err
}
