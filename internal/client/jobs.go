package client

import (
	"context"
	"net/http"
	"net/url"
	"strconv"

	"github.com/orchd/orchd/internal/api/apiv1"
)

// Jobs lists the jobs.
func (c *Client) Jobs(ctx context.Context) ([]apiv1.Job, error) {
	return get[[]apiv1.Job](ctx, c, "/v1/jobs", nil)
}

// Job returns one with its kept runs.
func (c *Client) Job(ctx context.Context, name string) (apiv1.JobDetail, error) {
	return get[apiv1.JobDetail](ctx, c, named("jobs", name), nil)
}

// JobLogs returns what the daemons of a run have printed. Run 0 is the newest.
func (c *Client) JobLogs(ctx context.Context, name string, run int) ([]apiv1.RunOutput, error) {
	return get[[]apiv1.RunOutput](ctx, c, named("jobs", name)+"/logs", url.Values{"run": {strconv.Itoa(run)}})
}

// ActOnJob is run or cancel.
func (c *Client) ActOnJob(ctx context.Context, name, action string, o ChangeOptions) (apiv1.Change, error) {
	return c.change(ctx, http.MethodPost, named("jobs", name)+"/"+action, nil, o)
}
