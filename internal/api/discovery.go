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
	route(a, http.MethodGet, "/v1/targets", "list-targets", "List each port of each daemon, for Prometheus's http_sd",
		func(_ context.Context, in *targetQuery) ([]apiv1.Target, error) {
			state, targets := a.cfg.Store.State(), []apiv1.Target{}
			// Failed daemons stay listed, so that Prometheus sees them down.
			for d := range state.Daemons.All() {
				if !d.Going() && (in.Service == "" || d.Service == in.Service) {
					targets = append(targets, targetsOf(state, d, in.Port)...)
				}
			}
			return targets, nil
		})
}

func targetsOf(state store.State, d spec.Daemon, only string) (targets []apiv1.Target) {
	host := hostOf(state, d)
	traits := state.ServiceOf(d).Traits()
	addr, ports := host.Addr, traits.PortsAt(d.Slot)
	if bound, ok := host.AddrIn(traits.Networks); ok {
		addr = bound.String()
	}
	for _, name := range slices.Sorted(maps.Keys(ports)) {
		if only == "" || name == only {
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
