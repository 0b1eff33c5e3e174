package control

import (
	"fmt"
	"maps"
	"slices"

	"github.com/orchd/orchd/internal/spec"
)

// checkPorts refuses new ports that another daemon has on the same host, since a rollout moves nothing.
func (tx *transaction) checkPorts() error {
	changed := filter(tx.rollouts, tx.hasNewPorts)
	if len(changed) == 0 {
		return nil
	}
	type socket struct {
		host string
		port int
	}
	holders := map[socket]spec.Daemon{}
	// Every service that could hold one of the ports has been planned with those that want it.
	for _, name := range tx.after.Replanned {
		svc, _ := tx.Service(name)
		for _, d := range tx.after.PlanOf(name).Daemons {
			for _, port := range slices.Sorted(maps.Values(svc.Traits().PortsAt(d.Slot))) {
				other, taken := holders[socket{d.Host, port}]
				isNew := slices.Contains(changed, d.Service) || slices.Contains(changed, other.Service)
				if taken && isNew && other.Name != d.Name {
					return fmt.Errorf("%s and %s would both have port %d on %s; move one of them first", other.Name, d.Name, port, d.Host)
				}
				holders[socket{d.Host, port}] = d
			}
		}
	}
	return nil
}

// hasNewPorts is false for a new service, whose daemons the scheduler puts where their ports are free.
func (tx *transaction) hasNewPorts(service string) bool {
	was, existed := tx.base.Services.Get(service)
	is, _ := tx.Services.Get(service)
	return existed && !maps.Equal(was.Traits().Ports, is.Traits().Ports)
}
