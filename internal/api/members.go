package api

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/danielgtaylor/huma/v2"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/status"
	"github.com/orchd/orchd/internal/store"
)

type transferInput struct {
	WriteParams
	Body apiv1.Transfer
}

func (a *API) routeMembers() {
	route(a, http.MethodDelete, "/v1/cluster/servers/{name}", "remove-server", "Take a server out of the cluster, unless that would cost the quorum", a.removeServer)
	route(a, http.MethodPost, "/v1/cluster/transfer-leader", "transfer-leader", "Hand the lead to another server; answers 503, and the retry says who leads", a.transferLeader)
}

// whyNotRemove requires a healthy majority of the voters that would be left.
func whyNotRemove(members []probed, name string) error {
	voters, healthy := 0, 0
	for _, m := range members {
		if m.Voter && m.Name != name {
			if voters++; m.Healthy {
				healthy++
			}
		}
	}
	switch {
	case voters == 0:
		return &status.Refusal{Reason: name + " is the cluster's only voter"}
	case 2*healthy <= voters:
		return &status.Refusal{Reason: fmt.Sprintf("without %s, %d of %d voters would be healthy, which is no quorum; mend or remove the others first", name, healthy, voters)}
	}
	return nil
}

// removeServer forgets the server before Raft does, so that it cannot take its seat again. A retry finishes the job.
func (a *API) removeServer(ctx context.Context, in *NamedWrite) (out apiv1.Cluster, err error) {
	a.seating.Lock()
	defer a.seating.Unlock()
	members, state := a.probeMembers(ctx), a.cfg.Store.State()
	seated := slices.ContainsFunc(members, func(m probed) bool { return m.Name == in.Name })
	_, admitted := state.Servers.Get(in.Name)
	switch _, done := replayed(ctx, state); {
	case done && (admitted || !seated):
		return a.probeCluster(ctx), nil
	case !seated && !admitted:
		return out, unknown("server", in.Name, state.Servers.Keys())
	}
	if err := whyNotRemove(members, in.Name); err != nil {
		return out, err
	}
	if in.Name == a.cfg.Name {
		next, err := a.successor(members, "")
		if err != nil {
			return out, err
		}
		return out, a.handOver(next)
	}
	_, err = a.write(ctx, func(d *draft) error {
		d.subject = in.Name
		d.Servers.Delete(in.Name)
		d.record(store.Event{Type: "ServerRemoved", Message: "server " + in.Name})
		return nil
	})
	if err == nil {
		err = a.cfg.Store.RemoveMember(in.Name)
	}
	return a.probeCluster(ctx), err
}

// successor returns the named server if it can lead, or without a name, the first other that can.
func (a *API) successor(members []probed, name string) (store.Member, error) {
	for _, m := range members {
		switch {
		case m.Name != name && (name != "" || m.Name == a.cfg.Name):
		case m.Voter && m.Healthy:
			return store.Member{Name: m.Name, Address: m.Address, Voter: true}, nil
		case name != "":
			return store.Member{}, &status.Refusal{Reason: name + " is not a healthy voter"}
		}
	}
	if name != "" {
		return store.Member{}, unknown("server", name, list(members, func(m probed) string { return m.Name }))
	}
	return store.Member{}, &status.Refusal{Reason: "no other server is a healthy voter"}
}

// handOver always returns an error. That of success has the client ask the next leader.
func (a *API) handOver(to store.Member) error {
	if err := a.cfg.Store.Transfer(to); err != nil && !errors.Is(err, store.ErrNotLeader) {
		return huma.Error502BadGateway(fmt.Sprintf("%s did not take the lead: %v", to.Name, err))
	}
	return fmt.Errorf("%w: it has handed over to %s", store.ErrNotLeader, to.Name)
}

// transferLeader records its choice first, so that a retry does not choose again.
func (a *API) transferLeader(ctx context.Context, in *transferInput) (out apiv1.Cluster, err error) {
	a.seating.Lock()
	defer a.seating.Unlock()
	name := in.Body.To
	if earlier, done := replayed(ctx, a.cfg.Store.State()); done {
		name = earlier.Subject
	}
	next, err := a.successor(a.probeMembers(ctx), name)
	if err != nil || next.Name == a.cfg.Name {
		return a.probeCluster(ctx), err
	}
	_, err = a.write(ctx, func(d *draft) error {
		d.subject = next.Name
		d.record(store.Event{Type: "LeadTransferring", Message: "from " + a.cfg.Name + " to " + next.Name})
		return nil
	})
	if err != nil {
		return out, err
	}
	return out, a.handOver(next)
}
