package ceph

import (
	"fmt"
	"strings"

	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
)

// listenOn returns a gateway's port, the address that it is limited to, if any, and one at which it answers.
func listenOn(svc spec.Service, t services.Target) (port int, only, reach string) {
	traits := svc.Traits()
	for _, own := range traits.PortsAt(t.Daemon.Slot) {
		port = own // a gateway has one
	}
	reach = t.Host.Addr
	if addr, ok := t.Host.AddrIn(traits.Networks); ok {
		only = addr.String()
		reach = only
	}
	return port, only, reach
}

// checkNetworks keeps a gateway that has stayed on a host outside its networks from listening everywhere.
func checkNetworks(svc spec.Service, targets []services.Target) error {
	networks := svc.Traits().Networks
	for _, t := range targets {
		if _, only, _ := listenOn(svc, t); only == "" && len(networks) > 0 {
			return fmt.Errorf("%s has no address in %s", t.Host.Name, strings.Join(networks, ", "))
		}
	}
	return nil
}
