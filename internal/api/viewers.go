package api

import (
	"bytes"
	"encoding/json"

	"github.com/danielgtaylor/huma/v2"

	"github.com/orchd/orchd/internal/mask"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/store"
)

// mayReadOutput reports whether a role may read what a daemon prints. One that has not been compared with its host may run anything.
// An operator could have any secret printed anyway, by applying a spec.
func mayReadOutput(role store.Role, state store.State, d spec.Daemon) bool {
	mayHaveSecrets := d.Unverified || d.Found != 0 || state.HasSecrets(d.Service)
	return role.Includes(store.RoleOperator) || !mayHaveSecrets
}

func errOutputIsPrivate(daemon string) error {
	return huma.Error403Forbidden(daemon + " may have been given a secret, so its output needs role operator")
}

// withholdFromViewers is a huma.Transformer, so that no route can forget it.
func withholdFromViewers(ctx huma.Context, _ string, body any) (any, error) {
	if callOf(ctx.Context()).role.Includes(store.RoleOperator) {
		return body, nil
	}
	encoded, err := json.Marshal(body)
	if err != nil {
		return nil, err
	}
	if withheld := mask.Withhold(encoded); !bytes.Equal(withheld, encoded) {
		return json.RawMessage(withheld), nil
	}
	return body, nil
}
