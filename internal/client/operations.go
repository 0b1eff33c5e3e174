package client

import (
	"context"
	"fmt"
	"net/http"
	"net/url"

	"github.com/orchd/orchd/internal/api/apiv1"
)

// Reboot begins a rolling reboot.
func (c *Client) Reboot(ctx context.Context, req apiv1.Reboot, o ChangeOptions) (apiv1.OperationPlan, error) {
	return call[apiv1.OperationPlan](ctx, c, request{http.MethodPost, "/v1/operations/reboot", o.query(), req})
}

// Upgrade begins that of a driver's cluster.
func (c *Client) Upgrade(ctx context.Context, req apiv1.Upgrade, o ChangeOptions) (apiv1.OperationPlan, error) {
	return call[apiv1.OperationPlan](ctx, c, request{http.MethodPost, "/v1/operations/upgrade", o.query(), req})
}

// Operations lists them, oldest first.
func (c *Client) Operations(ctx context.Context) ([]apiv1.Operation, error) {
	return get[[]apiv1.Operation](ctx, c, "/v1/operations", nil)
}

func operationPath(id int) string { return fmt.Sprint("/v1/operations/", id) }

// Operation returns one with its tasks.
func (c *Client) Operation(ctx context.Context, id int) (apiv1.OperationDetail, error) {
	return get[apiv1.OperationDetail](ctx, c, operationPath(id), nil)
}

// OperationLogs returns what its command has printed on a host, or without one, the last lines of each.
func (c *Client) OperationLogs(ctx context.Context, id int, host string) ([]apiv1.CommandOutput, error) {
	return get[[]apiv1.CommandOutput](ctx, c, operationPath(id)+"/logs", url.Values{"host": {host}})
}

// ActOnOperation is pause or cancel.
func (c *Client) ActOnOperation(ctx context.Context, id int, action string, o ChangeOptions) (apiv1.Change, error) {
	return c.change(ctx, http.MethodPost, operationPath(id)+"/"+action, nil, o)
}

// ResumeOperation lets one go on.
func (c *Client) ResumeOperation(ctx context.Context, id int, req apiv1.Resume, o ChangeOptions) (apiv1.Change, error) {
	return c.change(ctx, http.MethodPost, operationPath(id)+"/resume", req, o)
}
