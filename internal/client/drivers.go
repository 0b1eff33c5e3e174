package client

import (
	"context"
	"net/http"
	"net/url"

	"github.com/orchd/orchd/internal/api/apiv1"
)

// QueryDriver returns a driver's answer to a question of its own. The host may be empty.
func QueryDriver[Answer any](ctx context.Context, c *Client, driver, name, host string) (Answer, error) {
	return get[Answer](ctx, c, named("drivers", driver)+"/"+name, url.Values{"host": {host}})
}

// CommandDriver runs one of a driver's own commands.
func CommandDriver[Request any](ctx context.Context, c *Client, driver, name string, request Request, o ChangeOptions) (apiv1.Change, error) {
	return c.change(ctx, http.MethodPost, named("drivers", driver)+"/"+name, request, o)
}
