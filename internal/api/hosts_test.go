package api

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/pki"
	"github.com/orchd/orchd/internal/store"
)

func TestAHostThatWasCheckedBeforeARotationEndedIsNotEnrolled(t *testing.T) {
	atCheck := store.Cluster{SSHKeys: []pki.SSHKey{{Public: "old"}}}
	d := &draft{State: &store.State{Cluster: store.Cluster{SSHKeys: []pki.SSHKey{{Public: "new"}}}}}
	err := d.editHost(apiv1.NamedHost{Name: "h1"}, checkedHost{online: true, offered: atCheck.OwnKeys()}, true)
	assert.ErrorContains(t, err, "rotated while h1 was being checked")
	assert.Zero(t, d.Hosts.Len())
}
