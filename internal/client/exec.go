package client

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"

	"github.com/orchd/orchd/internal/api/apiv1"
)

// ExecOnHosts calls hear with each line of the answer, as it comes. After an error, the command may have run on more hosts than it has heard of.
func (c *Client) ExecOnHosts(ctx context.Context, req apiv1.HostExec, o ChangeOptions, hear func(apiv1.ExecLine)) error {
	return c.exec(ctx, request{http.MethodPost, "/v1/host-actions/exec", o.query(), req}, hear)
}

// ExecAsDaemon is ExecOnHosts for one daemon.
func (c *Client) ExecAsDaemon(ctx context.Context, daemon string, req apiv1.Exec, hear func(apiv1.ExecLine)) error {
	return c.exec(ctx, request{http.MethodPost, named("daemons", daemon) + "/exec", nil, req}, hear)
}

func (c *Client) exec(ctx context.Context, r request, hear func(apiv1.ExecLine)) error {
	return c.stream(ctx, r, func(answer io.Reader) error {
		for decoder := json.NewDecoder(answer); ; {
			var line apiv1.ExecLine
			if err := decoder.Decode(&line); errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				// A server has taken the command on, so no other would.
				return final(err)
			}
			hear(line)
		}
	})
}
