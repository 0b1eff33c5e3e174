package store

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/services/ceph"
	_ "github.com/orchd/orchd/internal/services/drivers" // registers the drivers
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/spec/specfile"
	"github.com/orchd/orchd/internal/yamlfile"
)

func TestAnUpgradeWritesOutWhatEachExportHad(t *testing.T) {
	subnet := []string{"192.0.2.0/24"}
	var state State
	svc := spec.Service{Type: "nfs", ID: "home"}
	for _, c := range []ceph.Export{{}, {FS: "a", Clients: subnet}, {FS: "a"}} {
		svc.Config = ceph.NFSConfig{Export: c}
		svc = state.Revise(time.Now(), svc, "")
	}
	state.Services.Put(svc)
	require.NoError(t, state.CheckFormat(), "an export of format 1 can still be written")
	exported, err := yamlfile.Marshal(specfile.ForService(svc))
	require.NoError(t, err)

	state.Upgrade(time.Now())

	open := ceph.Export{FS: "a", Clients: []string{"*"}, Squash: "none"}
	var kept []ceph.Export
	for _, revision := range state.RevisionsOf("nfs.home") {
		kept = append(kept, revision.Config.(ceph.NFSConfig).Export)
	}
	assert.Equal(t, []ceph.Export{{}, {FS: "a", Clients: subnet, Squash: "none"}, open}, kept)
	upgraded, _ := state.Services.Get("nfs.home")
	assert.Equal(t, ceph.NFSConfig{Export: open}, upgraded.Config)
	assert.Equal(t, 3, upgraded.Revision)

	set, err := specfile.Read(specfile.Source{Name: "exported", Text: exported})
	require.NoError(t, err)
	assert.Equal(t, upgraded, state.Revise(time.Now(), set.Services[0].Value, ""), "applying what was exported changes nothing")
}

func TestANewExportWaitsForFormat2(t *testing.T) {
	var state State
	state.Services.Put(spec.Service{Type: "nfs", ID: "home", Config: ceph.NFSConfig{Export: ceph.Export{FS: "a", Clients: []string{"*"}, Squash: "root"}}})
	assert.Equal(t, &FormatError{Field: "nfs.squash", Needs: 2}, state.CheckFormat())
}
