package api

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/services/ceph"
	_ "github.com/orchd/orchd/internal/services/drivers" // registers the drivers
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/store"
)

func TestAGatewayIsOneTarget(t *testing.T) {
	for want, config := range map[string]spec.Config{"http h1:81": ceph.RGWConfig{}, "nfs h1:2050": ceph.NFSConfig{}} {
		var state store.State
		state.Hosts.Put(inventory.NewHost("h1"))
		svc := state.Revise(time.Now(), spec.Service{Type: config.Driver(), ID: "a", Config: config}, "")
		state.Services.Put(svc)
		targets := targetsOf(state, spec.Daemon{Service: svc.Name(), Host: "h1", Revision: svc.Revision, Slot: 1}, "")
		require.Len(t, targets, 1)
		assert.Equal(t, want, targets[0].Labels.Port+" "+targets[0].Targets[0])
	}
}
