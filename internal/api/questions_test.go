package api

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/store"
)

func TestTakingAwayTheLastCephAdminAsksFirst(t *testing.T) {
	host := func(name string, status inventory.Status, labels inventory.Labels) inventory.Host {
		return inventory.Host{Name: name, Status: status, Labels: labels}
	}
	admin := inventory.Labels{"_admin": ""}
	unlabel := func(d *draft) { d.Hosts.Put(host("a", "", nil)) }
	for name, c := range map[string]struct {
		service string
		edit    func(*draft)
		asks    bool
	}{
		"its label goes":    {spec.MDS, unlabel, true},
		"it is removed":     {spec.NFS, func(d *draft) { d.ForgetHost("a") }, true},
		"it is retired":     {spec.RGW, func(d *draft) { d.Hosts.Put(host("a", inventory.Offline, admin)) }, true},
		"it is cordoned":    {spec.MDS, func(d *draft) { d.Hosts.Put(host("a", inventory.Cordoned, admin)) }, false},
		"another takes it":  {spec.MDS, func(d *draft) { unlabel(d); d.Hosts.Put(host("b", "", admin)) }, false},
		"Ceph runs nothing": {"web", unlabel, false},
	} {
		for _, dryRun := range []bool{false, true} {
			var state store.State
			state.Hosts.Put(host("a", "", admin))
			state.Services.Put(spec.Service{Type: c.service, Placement: spec.Placement{Count: new(0)}})
			d := &draft{State: &state, params: ChangeParams{DryRun: dryRun}}
			out, err := d.run(func(d *draft) error { c.edit(d); return nil })
			switch {
			case !c.asks:
				assert.NoError(t, err, name)
			case dryRun:
				assert.Regexp(t, "no host labelled _admin", out.Plan.Warnings, name)
			default:
				assert.ErrorContains(t, err, "no host labelled _admin", name)
			}
		}
	}
}
