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

// probed is a server, and whether this one reaches it.
type probed struct {
	apiv1.Server
	answers bool
}

func (a *API) probeMembers(ctx context.Context) []probed {
	members := list(a.cfg.Store.Members(), func(m store.Member) probed {
		return probed{Server: apiv1.Server{Name: m.Name, Address: m.Address, Voter: m.Voter}}
	})
	var probes sync.WaitGroup
	for i := range members {
		if m := &members[i]; m.Name == a.cfg.Name {
			m.Healthy, m.Format, m.answers = a.cfg.Store.Leader().Name != "", store.Format, true
		} else {
			probes.Go(func() {
				healthy, format, err := a.cfg.Peers.Probe(ctx, m.Address)
				m.Healthy, m.Format, m.answers = healthy, format, err == nil
			})
		}
	}
	probes.Wait()
	return members
}

func (a *API) probeCluster(ctx context.Context) apiv1.Cluster {
	servers := list(a.probeMembers(ctx), func(m probed) apiv1.Server { return m.Server })
	return apiv1.Cluster{Leader: a.cfg.Store.Leader().Name, Format: a.cfg.Store.State().Format(), Servers: servers}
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
		d.subject = server.Name
		d.Servers.Put(server)
		d.record(store.Event{Type: "ServerAdmitted", Message: "server " + server.Name + " was given the cluster's keys"})
		return nil
	})
	if err != nil {
		return apiv1.JoinGrant{}, err
	}
	return apiv1.JoinGrant{ClusterID: a.cfg.Store.State().Cluster.ID, SealingKey: a.cfg.Sealing[:], CA: a.cfg.CA, Lineage: a.cfg.Lineage}, nil
}

// announce takes only an address at which the server answers: a voter that cannot be reached may cost the quorum.
func (a *API) announce(ctx context.Context, in *announceInput) (out apiv1.Announced, err error) {
	a.seating.Lock()
	defer a.seating.Unlock()
	state := a.cfg.Store.State()
	if server, ok := state.Servers.Get(in.Name); !callOf(ctx).trusted || !ok || server.Instance != in.Body.Instance {
		return out, huma.Error403Forbidden(fmt.Sprintf("the cluster does not know this data folder as server %s", in.Name))
	}
	for _, m := range a.cfg.Store.Members() {
		if m.Name != in.Name && m.Address == in.Body.Address {
			return out, invalidf("%s is the address of server %s; set --advertise", m.Address, m.Name)
		}
	}
	_, format, err := a.cfg.Peers.Probe(ctx, in.Body.Address)
	if err != nil {
		return out, huma.Error502BadGateway(fmt.Sprintf("the leader cannot reach %s at %s; set --advertise: %v", in.Name, in.Body.Address, err))
	}
	if format < state.Format() {
		return out, invalidf("%s reads only format %d, and the cluster has format %d; upgrade it first", in.Name, format, state.Format())
	}
	seat := store.Member{Name: in.Name, Address: in.Body.Address, Voter: in.Body.Voter}
	before := a.cfg.Store.Members()
	if err := a.cfg.Store.PutMember(seat); err != nil || slices.Equal(before, a.cfg.Store.Members()) {
		return apiv1.Announced{Version: state.Version}, err
	}
	_, err = a.write(ctx, func(d *draft) error {
		message := "server " + in.Name + " is at " + seat.Address
		if d.subject = in.Name; seat.Voter {
			message += ", and votes"
		}
		d.record(store.Event{Type: "ServerSeated", Message: message})
		return nil
	})
	return apiv1.Announced{Version: state.Version}, err
}
