package control

import (
	"maps"
	"slices"

	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/status"
)

// ForeignDaemon is one that a driver lists with a role, and that orchd did not start.
type ForeignDaemon struct {
	Name string
	// Service is empty for a standby that could take over for any service.
	Service string
	Reason  string
	Health  spec.Health
}

// ForeignDaemons lists those of a service type by name.
func ForeignDaemons(facts status.Facts, kind string) (daemons []ForeignDaemon) {
	for _, name := range slices.Sorted(maps.Keys(facts.Foreign[kind])) {
		health := facts.Foreign[kind][name]
		if health.Role == "" {
			continue
		}
		d := ForeignDaemon{Name: name, Reason: health.Detail + "; not started by orchd", Health: health}
		if health.Group != "" {
			d.Service = kind + "." + health.Group
		}
		daemons = append(daemons, d)
	}
	return daemons
}
