package ceph

import (
	"fmt"
	"strings"

	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
)

// listenOn returns a gateway's port, the address that it is limited to, if any, and one at which it answers.
func listenOn(svc spec.Service, t services.Target) (port int, only, reach string) {
	port, reach = svc.GatewayPort()+t.Daemon.Slot, t.Host.Addr
	if addr, ok := t.Host.AddrIn(svc.Ceph.Networks); ok {
		only, reach = addr.String(), addr.String()
	}
	return port, only, reach
}

// checkNetworks keeps a gateway that has stayed on a host outside its networks from listening everywhere.
func checkNetworks(svc spec.Service, targets []services.Target) error {
	for _, t := range targets {
		if _, only, _ := listenOn(svc, t); only == "" && len(svc.Ceph.Networks) > 0 {
			return fmt.Errorf("%s has no address in %s", t.Host.Name, strings.Join(svc.Ceph.Networks, ", "))
		}
	}
	return nil
}
