package store

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/spec/specfile"
	"github.com/orchd/orchd/internal/yamlfile"
)

func TestAnUpgradeWritesOutWhatEachExportHad(t *testing.T) {
	subnet := []string{"192.0.2.0/24"}
	var state State
	svc := spec.Service{Type: spec.NFS, ID: "home"}
	for _, c := range []spec.Ceph{{}, {FS: "a", Clients: subnet}, {FS: "a"}} {
		svc.Ceph = c
		svc = state.Revise(time.Now(), svc, "")
	}
	state.Services.Put(svc)
	require.NoError(t, state.CheckFormat(), "an export of format 1 can still be written")
	exported, err := yamlfile.Marshal(specfile.ForService(svc))
	require.NoError(t, err)

	state.Upgrade(time.Now())

	open := spec.Ceph{FS: "a", Clients: []string{"*"}, Squash: "none"}
	var kept []spec.Ceph
	for _, revision := range state.RevisionsOf("nfs.home") {
		kept = append(kept, revision.Ceph)
	}
	assert.Equal(t, []spec.Ceph{{}, {FS: "a", Clients: subnet, Squash: "none"}, open}, kept)
	upgraded, _ := state.Services.Get("nfs.home")
	assert.Equal(t, open, upgraded.Ceph)
	assert.Equal(t, 3, upgraded.Revision)

	set, err := specfile.Read(specfile.Source{Name: "exported", Text: exported})
	require.NoError(t, err)
	assert.Equal(t, upgraded, state.Revise(time.Now(), set.Services[0].Value, ""), "applying what was exported changes nothing")
}

func TestANewExportWaitsForFormat2(t *testing.T) {
	var state State
	state.Services.Put(spec.Service{Type: spec.NFS, ID: "home", Ceph: spec.Ceph{FS: "a", Clients: []string{"*"}}.WithDefaultSquash()})
	assert.Equal(t, &FormatError{Field: "ceph.squash", Needs: 2}, state.CheckFormat())
}
