package client

import (
	"context"
	"net/http"

	"github.com/orchd/orchd/internal/api/apiv1"
)

// CreateLink makes a login link. It names the server by the address at which this client has just
// reached it, which a browser beside the client can reach too. The socket has no such address.
func (c *Client) CreateLink(ctx context.Context, l apiv1.NewLink) (apiv1.Link, error) {
	link, err := call[apiv1.Link](ctx, c, request{method: http.MethodPost, path: "/v1/ui/links", body: l})
	if c.scheme == "https" {
		link.Server = c.servers[c.current]
	}
	return link, err
}
