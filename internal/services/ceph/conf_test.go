package ceph

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
)

// withConf is a cluster with the monitors, the admin host's ceph.conf, and a key for mds.fs.a.
func withConf(monitors, adminConf string) *cluster {
	var out string
	for line := range strings.Lines(adminConf) {
		out += adminConfMark + line
	}
	out += `[{"entity":"mds.fs.a","key":"SECRET"}]` + "\n[global]\n\tfsid = f\n\tmon_host = " + monitors + "\n"
	return newCluster([2]string{"generate-minimal-conf", out})
}

func prepareMDS(t *testing.T, fleet services.Fleet, addr string) spec.Process {
	t.Helper()
	target := services.Target{Daemon: spec.Daemon{Name: "mds.fs.a"}, Host: inventory.Host{Addr: addr}}
	processes, err := MDS{}.Provision(t.Context(), fleet, spec.Service{ID: "fs"}, []services.Target{target})
	require.NoError(t, err)
	return processes[0]
}

func TestSettingsChangeWithWhatADaemonsConfigTakesFromTheCluster(t *testing.T) {
	settings := func(c *cluster) string {
		digest, err := MDS{}.Settings(t.Context(), c)
		require.NoError(t, err)
		assert.Empty(t, c.changes)
		assert.Equal(t, digest, prepareMDS(t, c, "").Settings)
		return digest
	}
	one := settings(withConf("a", ""))
	assert.Equal(t, one, settings(withConf("a", "[global]\nmon_host = stale\ndebug_ms = 1\n")))
	assert.NotEqual(t, one, settings(withConf("a b", "")))
	assert.NotEqual(t, one, settings(withConf("a", "[global]\nms_bind_ipv6 = true\n")))

	_, err := MDS{}.Settings(t.Context(), newCluster())
	assert.ErrorContains(t, err, "ceph printed no config")
}

func TestADaemonInheritsOnlyHowToConnectFromTheAdminHost(t *testing.T) {
	c := withConf("a", `[global]
	auth client required = none ; as on the monitors
	ms-bind-ipv4 = "true"
	public_network = 2001:db8::/32, \
192.0.2.0/24
	# ms_crc_data = false
	keyring = /etc/pve/priv/$cluster.$name.keyring
	rgw_keystone_admin_password = secret
[mon.a]
	ms_bind_port_min = 1
`)
	const start = "[global]\n\tfsid = f\n\tmon_host = a\n[mds.fs.a]\n\tauth_client_required = none\n\tms_bind_ipv4 = true\n"
	const end = "\tmds_join_fs = fs\n\tmds_data = daemons/mds.fs.a\n\tkeyring = daemons/mds.fs.a/keyring\n"
	assert.Equal(t, start+"\tpublic_network = 2001:db8::/32, 192.0.2.0/24\n"+end, prepareMDS(t, c, "192.0.2.1").Files[0].Content)
	assert.Equal(t, start+end, prepareMDS(t, c, "198.51.100.1").Files[0].Content, "a host outside the public network")
}
