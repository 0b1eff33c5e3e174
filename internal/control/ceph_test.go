package control

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/store"
)

func TestAnEditOfAnExportOpensNothingUnasked(t *testing.T) {
	anyone, subnet := []string{"*"}, []string{"192.0.2.0/24"}
	format1 := spec.Ceph{FS: "a"}
	squashed := spec.Ceph{FS: "a", Pseudo: "/p", Clients: subnet, Squash: "root"}
	for name, c := range map[string]struct {
		stored  spec.Ceph
		edit    CephEdit
		want    spec.Ceph
		refusal string
	}{
		"new":                     {edit: CephEdit{FS: new("a"), Clients: &subnet}, want: spec.Ceph{FS: "a", Clients: subnet, Squash: "root"}},
		"new with no clients":     {edit: CephEdit{FS: new("a")}, refusal: "an export needs clients"},
		"new with no fs":          {edit: CephEdit{Clients: &anyone}, refusal: "need fs"},
		"clients emptied":         {stored: squashed, edit: CephEdit{Clients: &[]string{}}, refusal: "an export needs clients"},
		"unknown squash":          {stored: squashed, edit: CephEdit{Squash: new("all")}, refusal: "neither root nor none"},
		"empty squash":            {stored: squashed, edit: CephEdit{Squash: new("")}, want: squashed},
		"export dropped":          {stored: squashed, edit: CephEdit{FS: new("")}},
		"format 1 scaled":         {stored: format1, want: format1},
		"format 1 with its fs":    {stored: format1, edit: CephEdit{FS: new("a")}, want: format1},
		"format 1 with another":   {stored: format1, edit: CephEdit{FS: new("b")}, want: spec.Ceph{FS: "b", Clients: anyone, Squash: "none"}},
		"format 1 given clients":  {stored: format1, edit: CephEdit{Clients: &subnet}, want: spec.Ceph{FS: "a", Clients: subnet, Squash: "none"}},
		"format 1 given a squash": {stored: format1, edit: CephEdit{Squash: new("root")}, want: spec.Ceph{FS: "a", Clients: anyone, Squash: "root"}},
	} {
		t.Run(name, func(t *testing.T) {
			edited := editCeph(c.stored, c.edit)
			if c.refusal != "" {
				assert.ErrorContains(t, edited.Validate(spec.NFS), c.refusal)
				return
			}
			assert.NoError(t, edited.Validate(spec.NFS))
			assert.Equal(t, c.want, edited)
		})
	}
}
func TestTakingAwayTheLastCephAdminAsksFirst(t *testing.T) {
	host := func(name string, status inventory.Status, labels inventory.Labels) inventory.Host {
		return inventory.Host{Name: name, Status: status, Labels: labels}
	}
	admin := inventory.Labels{"_admin": ""}
	unlabel := func(tx *transaction) { tx.Hosts.Put(host("a", "", nil)) }
	for name, c := range map[string]struct {
		service string
		edit    func(*transaction)
		asks    bool
	}{
		"its label goes":    {spec.MDS, unlabel, true},
		"it is removed":     {spec.NFS, func(tx *transaction) { tx.ForgetHost("a") }, true},
		"it is retired":     {spec.RGW, func(tx *transaction) { tx.Hosts.Put(host("a", inventory.Offline, admin)) }, true},
		"it is cordoned":    {spec.MDS, func(tx *transaction) { tx.Hosts.Put(host("a", inventory.Cordoned, admin)) }, false},
		"another takes it":  {spec.MDS, func(tx *transaction) { unlabel(tx); tx.Hosts.Put(host("b", "", admin)) }, false},
		"Ceph runs nothing": {"web", unlabel, false},
	} {
		for _, dryRun := range []bool{false, true} {
			var state store.State
			state.Hosts.Put(host("a", "", admin))
			state.Services.Put(spec.Service{Type: c.service, Placement: spec.Placement{Count: new(0)}})
			tx := &transaction{State: &state, base: state, opts: Options{DryRun: dryRun}}
			out, err := tx.run(func(tx *transaction) error { c.edit(tx); return nil }, nil)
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
