package api

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/artifact"
)

// HashParam is the hash in a route's path.
type HashParam struct {
	SHA256 string `path:"sha256" pattern:"^[0-9a-f]{64}$"`
}

// artifactInput takes the body as a stream, which huma would read whole.
type artifactInput struct {
	HashParam
	content io.Reader
}

// Resolve implements huma.Resolver.
func (in *artifactInput) Resolve(ctx huma.Context) []error {
	in.content = ctx.BodyReader()
	return nil
}

func (a *API) routeArtifacts() {
	const one = "/v1/artifacts/{sha256}"
	route(a, http.MethodGet, one, "find-artifact", "Say whether the servers have an artifact",
		func(ctx context.Context, in *HashParam) (apiv1.Artifact, error) {
			if err := a.cfg.Artifacts.Fetch(ctx, in.SHA256); err != nil {
				return apiv1.Artifact{}, huma.Error404NotFound(err.Error())
			}
			return apiv1.Artifact{SHA256: in.SHA256}, nil
		})
	route(a, http.MethodPut, one, "upload-artifact", "Store the request's body as an artifact",
		func(_ context.Context, in *artifactInput) (apiv1.Artifact, error) {
			err := a.cfg.Artifacts.Put(in.SHA256, in.content)
			if errors.Is(err, artifact.ErrMismatch) || errors.Is(err, artifact.ErrTooLarge) {
				err = invalid(err)
			} else if err != nil {
				err = fmt.Errorf("server %s: %w", a.cfg.Name, err)
			}
			return apiv1.Artifact{SHA256: in.SHA256}, err
		})
}
