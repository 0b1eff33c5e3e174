package api

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync"

	"github.com/danielgtaylor/huma/v2"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/inventory"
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

func (a *API) routeCluster() {
	route(a, http.MethodGet, healthPath, "get-health", "Say whether this server knows a leader; needs no token",
		func(context.Context, *struct{}) (apiv1.Health, error) {
			return apiv1.Health{Healthy: a.cfg.Store.Leader().Name != ""}, nil
		})
	route(a, http.MethodGet, clusterPath, "get-cluster", "List the servers; answers without a leader too",
		func(ctx context.Context, _ *struct{}) (apiv1.Cluster, error) { return a.probeCluster(ctx), nil })
	route(a, http.MethodPost, joinPath, "join", "Trade a join token for the cluster's keys; for servers", a.join)
	route(a, http.MethodPut, "/v1/cluster/servers/{name}", "announce", "Take a place in Raft; for servers, by mutual TLS", a.announce)
}

func (a *API) probeCluster(ctx context.Context) apiv1.Cluster {
	cluster := apiv1.Cluster{Leader: a.cfg.Store.Leader().Name}
	cluster.Servers = list(a.cfg.Store.Members(), func(m store.Member) apiv1.Server {
		return apiv1.Server{Name: m.Name, Address: m.Address, Voter: m.Voter}
	})
	var probes sync.WaitGroup
	for i := range cluster.Servers {
		if server := &cluster.Servers[i]; server.Name == a.cfg.Name {
			server.Healthy = cluster.Leader != ""
		} else {
			probes.Go(func() { server.Healthy, _ = a.cfg.Peers.Probe(ctx, server.Address) })
		}
	}
	probes.Wait()
	return cluster
}

func (a *API) join(ctx context.Context, in *joinInput) (apiv1.JoinGrant, error) {
	server := store.Server(in.Body)
	if err := inventory.ValidateHostName(server.Name); err != nil {
		return apiv1.JoinGrant{}, invalid(err)
	}
	_, err := a.write(ctx, func(d *draft) error {
		if slices.ContainsFunc(a.cfg.Store.Members(), func(m store.Member) bool { return m.Name == server.Name }) {
			return invalidf("the cluster has a server named %s already; choose another --name", server.Name)
		}
		d.Servers.Put(server)
		d.record(store.Event{Type: "ServerAdmitted", Message: "server " + server.Name + " was given the cluster's keys"})
		return nil
	})
	if err != nil {
		return apiv1.JoinGrant{}, err
	}
	return apiv1.JoinGrant{ClusterID: a.cfg.Store.State().Cluster.ID, SealingKey: a.cfg.Sealing[:], CA: a.cfg.CA}, nil
}

// announce takes only an address at which the server answers: a voter that cannot be reached may cost the quorum.
func (a *API) announce(ctx context.Context, in *announceInput) (out apiv1.Announced, err error) {
	state := a.cfg.Store.State()
	if server, ok := state.Servers.Get(in.Name); !callOf(ctx).trusted || !ok || server.Instance != in.Body.Instance {
		return out, huma.Error403Forbidden(fmt.Sprintf("the cluster does not know this data folder as server %s", in.Name))
	}
	for _, m := range a.cfg.Store.Members() {
		if m.Name != in.Name && m.Address == in.Body.Address {
			return out, invalidf("%s is the address of server %s; set --advertise", m.Address, m.Name)
		}
	}
	if _, err := a.cfg.Peers.Probe(ctx, in.Body.Address); err != nil {
		return out, huma.Error502BadGateway(fmt.Sprintf("the leader cannot reach %s at %s; set --advertise: %v", in.Name, in.Body.Address, err))
	}
	return apiv1.Announced{Version: state.Version}, a.cfg.Store.PutMember(store.Member{Name: in.Name, Address: in.Body.Address, Voter: in.Body.Voter})
}
