package status

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTroubledHostsFollowWhatIsSeen(t *testing.T) {
	var f Facts
	f.SetHost("down", Host{State: HostOffline, Lacks: []string{"etcd"}})
	f.SetHost("bare", Host{State: HostOnline, Lacks: []string{"etcd", "nats"}})
	f.SetHost("refusing", Host{State: HostError})
	f.SetHost("well", Host{State: HostOnline})
	before := f
	assert.Equal(t, []string{"down", "refusing"}, f.TroubledHosts(nil))

	f.SetHost("bare", Host{State: HostOnline, Lacks: []string{"nats"}})
	f.SetHost("refusing", Host{State: HostOnline})
	f.ForgetHost("down")
	assert.Empty(t, f.TroubledHosts([]string{"etcd"}))
	assert.Equal(t, []string{"bare"}, f.TroubledHosts([]string{"nats"}))
	assert.Equal(t, []string{"bare", "down", "refusing"}, before.TroubledHosts([]string{"etcd"}))
}
