package client

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/orchd/orchd/internal/api/apiv1"
)

// ChangeOptions go with every write that may change daemons.
type ChangeOptions struct {
	DryRun bool
	Yes    bool
	// Confirms has the questions that Yes answers. If it is empty, that answers any.
	Confirms       string
	AcceptDowntime bool
	// These are for the few writes that take them.
	Purge, SkipHooks, HostIsFenced bool
	NoRestart, AcceptDataLoss      bool
	Revision                       int
}

func (c *Client) change(ctx context.Context, method, path string, body any, o ChangeOptions) (apiv1.Change, error) {
	return call[apiv1.Change](ctx, c, request{method, path, o.query(), body})
}

func (o ChangeOptions) query() url.Values {
	query := url.Values{}
	for name, set := range map[string]bool{
		"dry_run": o.DryRun, "yes": o.Yes, "accept_downtime": o.AcceptDowntime, "purge": o.Purge, "skip_hooks": o.SkipHooks, "host_is_fenced": o.HostIsFenced,
		"no_restart": o.NoRestart, "accept_data_loss": o.AcceptDataLoss,
	} {
		if set {
			query.Set(name, "true")
		}
	}
	if o.Confirms != "" {
		query.Set("confirms", fmt.Sprintf("%x", sha256.Sum256([]byte(o.Confirms))))
	}
	if o.Revision != 0 {
		query.Set("to", strconv.Itoa(o.Revision))
	}
	return query
}

func get[Out any](ctx context.Context, c *Client, path string, query url.Values) (Out, error) {
	return call[Out](ctx, c, request{method: http.MethodGet, path: path, query: query})
}

// named escapes dots too, or the name ".." would be another route.
func named(collection, name string) string {
	return "/v1/" + collection + "/" + strings.ReplaceAll(url.PathEscape(name), ".", "%2E")
}

// Hosts lists the hosts.
func (c *Client) Hosts(ctx context.Context) ([]apiv1.Host, error) {
	return get[[]apiv1.Host](ctx, c, "/v1/hosts", nil)
}

// Host returns one host.
func (c *Client) Host(ctx context.Context, name string) (apiv1.Host, error) {
	return get[apiv1.Host](ctx, c, named("hosts", name), nil)
}

// AddHost checks a host, and enrols or changes it.
func (c *Client) AddHost(ctx context.Context, name string, edit apiv1.HostEdit, o ChangeOptions) (apiv1.Change, error) {
	return c.change(ctx, http.MethodPut, named("hosts", name), edit, o)
}

// EditHost changes an enrolled host.
func (c *Client) EditHost(ctx context.Context, name string, edit apiv1.HostEdit, o ChangeOptions) (apiv1.Change, error) {
	return c.change(ctx, http.MethodPatch, named("hosts", name), edit, o)
}

// RemoveHost forgets a host.
func (c *Client) RemoveHost(ctx context.Context, name string, o ChangeOptions) (apiv1.Change, error) {
	return c.change(ctx, http.MethodDelete, named("hosts", name), nil, o)
}

// Services lists the services.
func (c *Client) Services(ctx context.Context) ([]apiv1.Service, error) {
	return get[[]apiv1.Service](ctx, c, "/v1/services", nil)
}

// Service returns one service. Given the View of an earlier answer, it waits for news.
func (c *Client) Service(ctx context.Context, name string, after uint64) (apiv1.ServiceDetail, error) {
	return get[apiv1.ServiceDetail](ctx, c, named("services", name), url.Values{"after": {strconv.FormatUint(after, 10)}})
}

// UpdateService creates or changes a service.
func (c *Client) UpdateService(ctx context.Context, name string, edit apiv1.ServiceEdit, o ChangeOptions) (apiv1.Change, error) {
	return c.change(ctx, http.MethodPatch, named("services", name), edit, o)
}

// RemoveService deletes a service and its daemons.
func (c *Client) RemoveService(ctx context.Context, name string, o ChangeOptions) (apiv1.Change, error) {
	return c.change(ctx, http.MethodDelete, named("services", name), nil, o)
}

// DaemonFilter narrows a list of daemons; an empty field lets all through.
type DaemonFilter struct {
	Service, Host, Type string
	// Refresh has every host observed first.
	Refresh bool
}

// Daemons lists the daemons.
func (c *Client) Daemons(ctx context.Context, f DaemonFilter) ([]apiv1.Daemon, error) {
	return get[[]apiv1.Daemon](ctx, c, "/v1/daemons", url.Values{"service": {f.Service}, "host": {f.Host}, "type": {f.Type}, "refresh": {strconv.FormatBool(f.Refresh)}})
}

// Daemon returns one daemon.
func (c *Client) Daemon(ctx context.Context, name string) (apiv1.Daemon, error) {
	return get[apiv1.Daemon](ctx, c, named("daemons", name), nil)
}

// AddDaemon puts one more daemon of a service on a host.
func (c *Client) AddDaemon(ctx context.Context, service string, d apiv1.NewDaemon, o ChangeOptions) (apiv1.Change, error) {
	return c.change(ctx, http.MethodPost, named("services", service)+"/daemons", d, o)
}

// RemoveDaemon takes one daemon away for good.
func (c *Client) RemoveDaemon(ctx context.Context, name string, o ChangeOptions) (apiv1.Change, error) {
	return c.change(ctx, http.MethodDelete, named("daemons", name), nil, o)
}

// EventFilter narrows a list of events; an empty field lets all through.
type EventFilter struct {
	Service, Host, Daemon string
	// After is a sequence number.
	After uint64
	// Wait has the server wait a while for an event, if there is none.
	Wait bool
}

// Events lists the events, oldest first.
func (c *Client) Events(ctx context.Context, f EventFilter) ([]apiv1.Event, error) {
	query := url.Values{"service": {f.Service}, "host": {f.Host}, "daemon": {f.Daemon}, "after": {strconv.FormatUint(f.After, 10)}, "wait": {strconv.FormatBool(f.Wait)}}
	return get[[]apiv1.Event](ctx, c, "/v1/events", query)
}

// Status sums everything up.
func (c *Client) Status(ctx context.Context) (apiv1.Status, error) {
	return get[apiv1.Status](ctx, c, "/v1/status", nil)
}
