package api

import (
	"context"
	"net/http"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/autobackup"
	"github.com/orchd/orchd/internal/control"
	"github.com/orchd/orchd/internal/store"
)

type joinInput struct {
	WriteParams
	Body apiv1.JoinRequest
}

type announceInput struct {
	NameParam
	Body apiv1.Announcement
}

type transferInput struct {
	WriteParams
	Body apiv1.Transfer
}

func (a *API) routeCluster() {
	const server = "/v1/cluster/servers/{name}"
	route(a, http.MethodGet, healthPath, "get-health", "Say whether this server knows a leader; needs no token", a.getHealth)
	route(a, http.MethodGet, clusterPath, "get-cluster", "List the servers; answers without a leader too", a.getCluster)
	route(a, http.MethodPost, joinPath, "join", "Trade a join token for the cluster's keys; for servers", join)
	route(a, http.MethodPut, server, "announce", "Take a place in Raft; for servers, by mutual TLS", announce)
	route(a, http.MethodDelete, server, "remove-server", "Take a server out of the cluster, unless that would cost the quorum", a.removeServer)
	route(a, http.MethodPost, "/v1/cluster/transfer-leader", "transfer-leader", "Hand the lead to another server; answers 503, and the retry says who leads", a.transferLeader)
}

func (a *API) getHealth(context.Context, call, *struct{}) (apiv1.Health, error) {
	return apiv1.Health{Healthy: a.cfg.Store.Leader().Name != ""}, nil
}

func (a *API) getCluster(ctx context.Context, c call, _ *struct{}) (apiv1.Cluster, error) {
	return a.renderCluster(c.control.AskAboutBackups(ctx, c.control.ProbeServers(ctx))), nil
}

func join(ctx context.Context, c call, in *joinInput) (apiv1.JoinGrant, error) {
	grant, err := c.control.Join(ctx, c.caller, store.Server{Name: in.Body.Name, Instance: in.Body.Instance})
	return apiv1.JoinGrant(grant), err
}

func announce(ctx context.Context, c call, in *announceInput) (apiv1.Announced, error) {
	member := store.Member{Name: in.Name, Address: in.Body.Address, Voter: in.Body.Voter}
	version, err := c.control.Announce(ctx, c.caller, member, in.Body.Instance)
	return apiv1.Announced{Version: version}, err
}

func (a *API) removeServer(ctx context.Context, c call, in *NamedWrite) (apiv1.Cluster, error) {
	if err := c.control.RemoveServer(ctx, c.caller, in.Name); err != nil {
		return apiv1.Cluster{}, err
	}
	return a.getCluster(ctx, c, nil)
}

func (a *API) transferLeader(ctx context.Context, c call, in *transferInput) (apiv1.Cluster, error) {
	if err := c.control.TransferLeader(ctx, c.caller, in.Body.To); err != nil {
		return apiv1.Cluster{}, err
	}
	return a.getCluster(ctx, c, nil)
}

func (a *API) renderCluster(servers []control.Server) apiv1.Cluster {
	return apiv1.Cluster{Leader: a.cfg.Store.Leader().Name, Format: a.cfg.Store.State().Format(), Servers: list(servers, renderServer)}
}

func renderServer(s control.Server) apiv1.Server {
	return apiv1.Server{Name: s.Name, Address: s.Address, Voter: s.Voter, Healthy: s.Healthy, Format: s.Format, Backups: renderBackups(s.Backups)}
}

func renderBackups(r *autobackup.Report) *apiv1.Backups {
	if r == nil {
		return nil
	}
	return &apiv1.Backups{
		IntervalSeconds: int64(r.Interval.Seconds()), Newest: r.Created, File: r.File, Kept: r.Kept, TooOld: r.TooOld(), Failure: r.Failure,
	}
}
