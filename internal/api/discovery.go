package api

import (
	"context"
	"maps"
	"net"
	"net/http"
	"slices"
	"strconv"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/store"
)

type targetQuery struct {
	Service string `query:"service" doc:"Only this service's daemons."`
	Port    string `query:"port" doc:"Only ports of this name. A Ceph gateway's is named http or nfs."`
}

func (a *API) routeDiscovery() {
	route(a, http.MethodGet, "/v1/targets", "list-targets", "List each port of each daemon, for Prometheus's http_sd", a.listTargets)
}

// listTargets keeps failed daemons listed, so that Prometheus sees them down.
func (a *API) listTargets(_ context.Context, _ call, in *targetQuery) ([]apiv1.Target, error) {
	state := a.cfg.Store.State()
	targets := []apiv1.Target{}
	for d := range state.Daemons.All() {
		if !d.Going() && matches(in.Service, d.Service) {
			targets = append(targets, targetsOf(state, d, in.Port)...)
		}
	}
	return targets, nil
}

func targetsOf(state store.State, d spec.Daemon, portFilter string) (targets []apiv1.Target) {
	host, _ := state.Hosts.Get(d.Host)
	traits := state.ServiceOf(d).Traits()
	ports := traits.PortsAt(d.Slot)
	addr := host.Addr
	if bound, ok := host.AddrIn(traits.Networks); ok {
		addr = bound.String()
	}
	for _, name := range slices.Sorted(maps.Keys(ports)) {
		if matches(portFilter, name) {
			targets = append(targets, apiv1.Target{
				Targets: []string{net.JoinHostPort(addr, strconv.Itoa(ports[name]))},
				Labels: apiv1.TargetLabels{
					Service: d.Service, Daemon: d.Name, Ordinal: strconv.Itoa(d.Ordinal), Port: name,
					Host: d.Host, HostStatus: string(host.Status), Rack: host.RackID().Name, Datacenter: host.Datacenter,
				},
			})
		}
	}
	return targets
}
