package api

import (
	"context"
	"net/http"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/control"
	"github.com/orchd/orchd/internal/store"
)

type prepareKeysInput struct {
	ChangeParams
	Body apiv1.NewKeys
}

type rotateKeysInput struct {
	WriteParams
	Body apiv1.KeyRotation
}

func (a *API) routeKeys() {
	const keys = "/v1/cluster/keys"
	route(a, http.MethodGet, keys, "get-keys", "Name the sealing key and the CA, and say which servers have them", getKeys)
	route(a, http.MethodPost, keys+"/next", "prepare-keys", "Plan a rotation and make its keys; nothing uses them yet", prepareKeys)
	route(a, http.MethodPost, keys+"/rotation", "rotate-keys", "Switch to the prepared keys; after a 409, prepare others", rotateKeys)
}

func getKeys(ctx context.Context, c call, _ *struct{}) (apiv1.Keys, error) {
	keys, err := c.control.KeyStatus(ctx)
	return apiv1.Keys{
		Rotations: keys.Serial, Rotated: keys.Rotated, KeyID: keys.ID, CA: keys.CAPEM, CAFingerprint: keys.CAPin,
		Servers: list(keys.Servers, func(s control.ServerKeys) apiv1.ServerKeys {
			return apiv1.ServerKeys{Name: s.Name, Address: s.Address, State: string(s.State)}
		}),
	}, err
}

func prepareKeys(ctx context.Context, c call, in *prepareKeysInput) (apiv1.PreparedKeys, error) {
	plan, err := c.control.PrepareRotation(ctx, c.caller, in.options(), control.RotationRequest(in.Body))
	servers := func(members []store.Member, healthy bool) []apiv1.Server {
		return list(members, func(m store.Member) apiv1.Server { return renderServer(control.Server{Member: m, Healthy: healthy}) })
	}
	return apiv1.PreparedKeys{
		CA: plan.CAPEM, CAFingerprint: plan.CAPin, Present: servers(plan.Present, true), Absent: servers(plan.Absent, false),
		Revoked: list(plan.Revoked, renderToken), RotatesSSHKey: plan.RotatesSSHKey, Warnings: append([]string{}, plan.Warnings...),
	}, err
}

func rotateKeys(ctx context.Context, c call, in *rotateKeysInput) (apiv1.Keys, error) {
	if err := c.control.RotateKeys(ctx, c.caller, in.Body.CAFingerprint); err != nil {
		return apiv1.Keys{}, err
	}
	return getKeys(ctx, c, nil)
}
