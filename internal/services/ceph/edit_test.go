package ceph

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/spec"
)

func TestAnEditOfAnExportOpensNothingUnasked(t *testing.T) {
	anyone, subnet := []string{"*"}, []string{"192.0.2.0/24"}
	format1 := Export{FS: "a"}
	squashed := Export{FS: "a", Pseudo: "/p", Clients: subnet, Squash: "root"}
	for name, c := range map[string]struct {
		stored  Export
		edit    apiv1.CephEdit
		want    Export
		refusal string
	}{
		"new":                     {edit: apiv1.CephEdit{FS: new("a"), Clients: &subnet}, want: Export{FS: "a", Clients: subnet, Squash: "root"}},
		"new with no clients":     {edit: apiv1.CephEdit{FS: new("a")}, refusal: "an export needs clients"},
		"new with no fs":          {edit: apiv1.CephEdit{Clients: &anyone}, refusal: "need fs"},
		"clients emptied":         {stored: squashed, edit: apiv1.CephEdit{Clients: &[]string{}}, refusal: "an export needs clients"},
		"unknown squash":          {stored: squashed, edit: apiv1.CephEdit{Squash: new("all")}, refusal: "neither root nor none"},
		"empty squash":            {stored: squashed, edit: apiv1.CephEdit{Squash: new("")}, want: squashed},
		"export dropped":          {stored: squashed, edit: apiv1.CephEdit{FS: new("")}},
		"format 1 scaled":         {stored: format1, want: format1},
		"format 1 with its fs":    {stored: format1, edit: apiv1.CephEdit{FS: new("a")}, want: format1},
		"format 1 with another":   {stored: format1, edit: apiv1.CephEdit{FS: new("b")}, want: Export{FS: "b", Clients: anyone, Squash: "none"}},
		"format 1 given clients":  {stored: format1, edit: apiv1.CephEdit{Clients: &subnet}, want: Export{FS: "a", Clients: subnet, Squash: "none"}},
		"format 1 given a squash": {stored: format1, edit: apiv1.CephEdit{Squash: new("root")}, want: Export{FS: "a", Clients: anyone, Squash: "root"}},
	} {
		t.Run(name, func(t *testing.T) {
			edited, err := new(NFS).EditConfig(spec.Service{Config: NFSConfig{Export: c.stored}}, c.edit.ForDriver())
			if c.refusal != "" {
				assert.ErrorContains(t, err, c.refusal)
				return
			}
			assert.NoError(t, err)
			assert.Equal(t, NFSConfig{Export: c.want}, edited)
		})
	}
}
