package client

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/orchd/orchd/internal/api/apiv1"
)

// Apply replaces the specs that the files name.
func (c *Client) Apply(ctx context.Context, files apiv1.Apply, o ChangeOptions) (apiv1.Change, error) {
	return c.change(ctx, http.MethodPost, "/v1/apply", files, o)
}

// Diff says what Apply would change.
func (c *Client) Diff(ctx context.Context, files apiv1.Apply) (apiv1.Change, error) {
	return c.change(ctx, http.MethodPost, "/v1/diff", files, ChangeOptions{})
}

// RemoveServices deletes those of the named services that exist.
func (c *Client) RemoveServices(ctx context.Context, names []string, o ChangeOptions) (apiv1.Change, error) {
	return c.change(ctx, http.MethodPost, "/v1/delete", apiv1.Services{Services: names}, o)
}

// Export returns everything as specs, or if one is named, a service.
func (c *Client) Export(ctx context.Context, service string) (apiv1.Export, error) {
	return get[apiv1.Export](ctx, c, "/v1/export", url.Values{"service": {service}})
}

// HasArtifact reports whether the servers have one.
func (c *Client) HasArtifact(ctx context.Context, hash string) (bool, error) {
	_, err := get[apiv1.Artifact](ctx, c, named("artifacts", hash), nil)
	if StatusOf(err) == http.StatusNotFound {
		return false, nil
	}
	return err == nil, err
}

// UploadArtifact streams some content, from its start for each server that is tried.
func (c *Client) UploadArtifact(ctx context.Context, hash, name string, open func() (io.ReadCloser, error)) error {
	err := c.retry(ctx, func(io.Reader) error { return nil }, func(server string) (*http.Request, error) {
		file, err := open()
		if err != nil {
			return nil, err
		}
		// Sending the request closes the file.
		return http.NewRequestWithContext(ctx, http.MethodPut, c.scheme+"://"+server+named("artifacts", hash), file)
	})
	if err != nil {
		return fmt.Errorf("upload %s: %w", name, err)
	}
	return nil
}

// Secrets lists the secrets.
func (c *Client) Secrets(ctx context.Context) ([]apiv1.Secret, error) {
	return get[[]apiv1.Secret](ctx, c, "/v1/secrets", nil)
}

// SetSecret stores one.
func (c *Client) SetSecret(ctx context.Context, name string, value []byte, o ChangeOptions) (apiv1.Change, error) {
	return c.change(ctx, http.MethodPut, named("secrets", name), apiv1.SecretValue{Value: value}, o)
}

// RemoveSecret deletes one.
func (c *Client) RemoveSecret(ctx context.Context, name string, o ChangeOptions) (apiv1.Change, error) {
	return c.change(ctx, http.MethodDelete, named("secrets", name), nil, o)
}

// Revisions lists a service's, oldest first.
func (c *Client) Revisions(ctx context.Context, service string) ([]apiv1.Revision, error) {
	return get[[]apiv1.Revision](ctx, c, named("services", service)+"/revisions", nil)
}

// Rollouts lists a service's, oldest first. With no name, it lists those of every service.
func (c *Client) Rollouts(ctx context.Context, service string) ([]apiv1.Rollout, error) {
	return get[[]apiv1.Rollout](ctx, c, "/v1/rollouts", url.Values{"service": {service}})
}

// LogQuery asks for a daemon's Last lines since a time, which may be zero, or for those after the Cursor of an earlier answer.
type LogQuery struct {
	Last   int
	Since  time.Time
	Cursor string
}

// Logs returns what a daemon has printed.
func (c *Client) Logs(ctx context.Context, daemon string, q LogQuery) (apiv1.Logs, error) {
	query := url.Values{"last": {strconv.Itoa(q.Last)}, "cursor": {q.Cursor}}
	if !q.Since.IsZero() {
		query.Set("since", q.Since.UTC().Format(time.RFC3339Nano))
	}
	return get[apiv1.Logs](ctx, c, named("daemons", daemon)+"/logs", query)
}

// ActOnFleet is pause or resume.
func (c *Client) ActOnFleet(ctx context.Context, action string, o ChangeOptions) (apiv1.Change, error) {
	return c.change(ctx, http.MethodPost, "/v1/"+action, nil, o)
}

// ActOnService is restart, promote, rollback, rebalance, pause or resume.
func (c *Client) ActOnService(ctx context.Context, name, action string, o ChangeOptions) (apiv1.Change, error) {
	return c.change(ctx, http.MethodPost, named("services", name)+"/"+action, nil, o)
}

// ActOnDaemon is restart, replace or adopt.
func (c *Client) ActOnDaemon(ctx context.Context, name, action string, o ChangeOptions) (apiv1.Change, error) {
	return c.change(ctx, http.MethodPost, named("daemons", name)+"/"+action, nil, o)
}

// ActOnHosts is any of the routes under /v1/host-actions.
func (c *Client) ActOnHosts(ctx context.Context, names []string, action string, o ChangeOptions) (apiv1.Change, error) {
	hosts := apiv1.Hosts{Hosts: names, Fenced: o.HostIsFenced}
	o.HostIsFenced = false
	return c.change(ctx, http.MethodPost, "/v1/host-actions/"+action, hosts, o)
}
