package api

import (
	"context"
	"net/http"
	"slices"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/pki"
	"github.com/orchd/orchd/internal/store"
)

// maxSSHKeys stays below sshd's default MaxAuthTries of 6.
const maxSSHKeys = 4

type sshKeyInput struct {
	WriteParams
	Body apiv1.NewSSHKey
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
	route(a, http.MethodDelete, all, "remove-ssh-key", "Forget an imported key", a.removeSSHKey)
}

func (a *API) sshKeys() []apiv1.SSHKey {
	keys := list(a.cfg.Store.State().Cluster.SSHKeys, func(k pki.SSHKey) apiv1.SSHKey {
		return apiv1.SSHKey{Public: k.Public, Fingerprint: pki.Fingerprint(k.Public)}
	})
	keys[0].Generated = true
	return keys
}

func (a *API) importSSHKey(ctx context.Context, in *sshKeyInput) ([]apiv1.SSHKey, error) {
	key, err := pki.SealSSHKey(a.cfg.Sealing, []byte(in.Body.Private))
	if err != nil {
		return nil, invalid(err)
	}
	_, err = a.write(ctx, func(d *draft) error {
		keys := d.Cluster.SSHKeys
		if slices.ContainsFunc(keys, func(k pki.SSHKey) bool { return k.Public == key.Public }) {
			return nil
		}
		if len(keys) >= maxSSHKeys {
			return invalidf("the cluster has %d keys, and sshd allows few tries; remove one with orchctl ssh rm", len(keys))
		}
		d.Cluster.SSHKeys = append(slices.Clone(keys), key)
		d.record(store.Event{Type: "SSHKeyImported", Message: pki.Fingerprint(key.Public)})
		return nil
	})
	return a.sshKeys(), err
}

func (a *API) removeSSHKey(ctx context.Context, in *sshKeyQuery) ([]apiv1.SSHKey, error) {
	_, err := a.write(ctx, func(d *draft) error {
		i := slices.IndexFunc(d.Cluster.SSHKeys, func(k pki.SSHKey) bool { return pki.Fingerprint(k.Public) == in.Fingerprint })
		switch {
		case i < 0:
			return unknown("key", in.Fingerprint, nil)
		case i == 0:
			return invalidf("the cluster's own key cannot be removed")
		}
		d.Cluster.SSHKeys = slices.Delete(slices.Clone(d.Cluster.SSHKeys), i, i+1)
		d.record(store.Event{Type: "SSHKeyRemoved", Message: in.Fingerprint})
		return nil
	})
	return a.sshKeys(), err
}
