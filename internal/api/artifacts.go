package api

import (
	"context"
	"io"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/orchd/orchd/internal/api/apiv1"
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
	route(a, http.MethodGet, one, "find-artifact", "Say whether the servers have an artifact", findArtifact)
	route(a, http.MethodPut, one, "upload-artifact", "Store the request's body as an artifact", uploadArtifact)
}

func findArtifact(ctx context.Context, c call, in *HashParam) (apiv1.Artifact, error) {
	return apiv1.Artifact{SHA256: in.SHA256}, c.control.FindArtifact(ctx, in.SHA256)
}

func uploadArtifact(_ context.Context, c call, in *artifactInput) (apiv1.Artifact, error) {
	return apiv1.Artifact{SHA256: in.SHA256}, c.control.PutArtifact(in.SHA256, in.content)
}
