package api

import (
	"context"
	"net/http"
	"slices"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/control"
	"github.com/orchd/orchd/internal/pki"
	"github.com/orchd/orchd/internal/store"
)

type sshKeyInput struct {
	WriteParams
	Body apiv1.NewSSHKey
}

type policyInput struct {
	WriteParams
	Body apiv1.SSHPolicy
}

type rotationInput struct {
	WriteParams
	Type string `query:"type" enum:"ed25519,ecdsa" doc:"That of the new key. By default, that of the old."`
}

type sshKeyQuery struct {
	WriteParams
	Fingerprint string `query:"fingerprint" required:"true"`
}

func (a *API) routeSSHKeys() {
	const (
		keys     = "/v1/ssh/keys"
		policy   = "/v1/ssh/policy"
		rotation = "/v1/ssh/rotation"
	)
	route(a, http.MethodGet, keys, "list-ssh-keys", "List the login keys, the cluster's own first", a.listSSHKeys)
	route(a, http.MethodPost, keys, "import-ssh-key", "Also log in with an existing key", a.importSSHKey)
	route(a, http.MethodDelete, keys, "remove-ssh-key", "Forget an imported or retired key", a.removeSSHKey)
	route(a, http.MethodPut, policy, "set-ssh-policy", "Say whether a host key may be trusted on first use", setSSHPolicy)
	route(a, http.MethodGet, policy, "get-ssh-policy", "Show that setting", a.getSSHPolicy)
	route(a, http.MethodPost, rotation, "rotate-ssh-key", "Replace the cluster's own key on every host; if that is under way, try again", a.rotateSSHKey)
	route(a, http.MethodGet, rotation, "get-rotation", "Say which hosts may still trust the old key", a.getRotation)
}

func (a *API) listSSHKeys(context.Context, call, *struct{}) ([]apiv1.SSHKey, error) {
	return renderSSHKeys(a.cfg.Store.State().Cluster), nil
}

func (a *API) importSSHKey(ctx context.Context, c call, in *sshKeyInput) ([]apiv1.SSHKey, error) {
	if err := c.control.ImportSSHKey(ctx, c.caller, control.ImportSSHKeyRequest(in.Body)); err != nil {
		return nil, err
	}
	return a.listSSHKeys(ctx, c, nil)
}

func (a *API) removeSSHKey(ctx context.Context, c call, in *sshKeyQuery) ([]apiv1.SSHKey, error) {
	if err := c.control.RemoveSSHKey(ctx, c.caller, in.Fingerprint); err != nil {
		return nil, err
	}
	return a.listSSHKeys(ctx, c, nil)
}

func (a *API) getSSHPolicy(context.Context, call, *struct{}) (apiv1.SSHPolicy, error) {
	return apiv1.SSHPolicy{Strict: a.cfg.Store.State().Cluster.StrictKeys}, nil
}

func setSSHPolicy(ctx context.Context, c call, in *policyInput) (apiv1.SSHPolicy, error) {
	return in.Body, c.control.SetSSHPolicy(ctx, c.caller, in.Body.Strict)
}

func (a *API) getRotation(context.Context, call, *struct{}) (apiv1.Rotation, error) {
	state := a.cfg.Store.State()
	return apiv1.Rotation{
		Key:     renderSSHKeys(state.Cluster)[0],
		Pending: list(slices.Collect(state.Rekeys.All()), func(r store.Rekey) apiv1.Rekey { return apiv1.Rekey(r) }),
	}, nil
}

func (a *API) rotateSSHKey(ctx context.Context, c call, in *rotationInput) (apiv1.Rotation, error) {
	if err := c.control.RotateSSHKey(ctx, c.caller, pki.SSHKeyType(in.Type)); err != nil {
		return apiv1.Rotation{}, err
	}
	return a.getRotation(ctx, c, nil)
}

func renderSSHKeys(cluster store.Cluster) []apiv1.SSHKey {
	return list(cluster.LoginKeys(), func(k pki.SSHKey) apiv1.SSHKey {
		return apiv1.SSHKey{
			Public:      k.Public,
			Fingerprint: pki.Fingerprint(k.Public),
			Generated:   k.Public == cluster.SSHKeys[0].Public,
			Certified:   k.Certificate != "",
			Expires:     pki.ExpiryOf(k.Certificate),
			Retired:     cluster.RetiredKey != nil && k.Public == cluster.RetiredKey.Public,
		}
	})
}
