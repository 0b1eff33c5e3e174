package ceph

import (
	"context"
	"net/netip"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/sshexec"
)

// cluster answers a script by the first text that it contains, and notes the changes.
type cluster struct {
	admins
	answers  [][2]string
	changes  []string
	services []spec.Service
}

func (c *cluster) Services(driver string) []spec.Service { return servicesOf(c.services, driver) }

func servicesOf(all []spec.Service, driver string) []spec.Service {
	return slices.DeleteFunc(slices.Clone(all), func(svc spec.Service) bool { return svc.DriverName() != driver })
}

func newCluster(answers ...[2]string) *cluster { return &cluster{admins: admins{{}}, answers: answers} }

func (c *cluster) Read(_ context.Context, _ string, script sshexec.Script) (sshexec.Reply, error) {
	for _, answer := range c.answers {
		if strings.Contains(script.Body, answer[0]) {
			return sshexec.Reply{Stdout: answer[1]}, nil
		}
	}
	return sshexec.Reply{}, nil
}

func (c *cluster) Change(ctx context.Context, host string, script sshexec.Script) (sshexec.Reply, error) {
	c.changes = append(c.changes, strings.NewReplacer("'", "", `"`, "", "\n", ";").Replace(script.Body))
	return c.Read(ctx, host, script)
}

func TestAnOptionThatIsDroppedGetsItsOldValueBack(t *testing.T) {
	c := newCluster([2]string{"config dump", `[{"section":"client.rgw.e","name":"new","value":"theirs"}]
		{"orchd/rgw.e/options":"{\"had\":\"old\",\"lacked\":null}"}`})
	svc := spec.Service{Type: "rgw", ID: "e", Config: RGWConfig{Common: Common{Options: map[string]string{"new": "1"}}}}
	previewed, err := RGW{}.Preview(t.Context(), c, svc)
	require.NoError(t, err)
	assert.Regexp(t, "^option new is set.*;option had is taken back.*;option lacked is taken back", strings.Join(previewed, ";"))
	require.NoError(t, RGW{}.Configure(t.Context(), c, svc))
	assert.Equal(t, []string{
		"ceph_batch 14 config-key set orchd/rgw.e/options {had:old,lacked:null,new:theirs};",
		"ceph_batch 18 config set client.rgw.e new 1 config set client.rgw.e had old config rm client.rgw.e lacked;",
		"ceph_batch 14 config-key set orchd/rgw.e/options {new:theirs};",
	}, c.changes)
}

func TestAZoneIsFoundWithItsZonegroupAndRealm(t *testing.T) {
	c := newCluster(
		[2]string{"osd pool ls", `[".rgw.root"] {"orchd/unfinished-zone":"half"}`}, [2]string{"zone list", `{"default_info":"2","zones":["east","west"]}`},
		[2]string{"zonegroup list", `{"zonegroups":["old","us"]}`}, [2]string{"realm get", `{"name":"earth"}`},
		[2]string{"zonegroup=old", `{"name":"old","zones":[{"id":"1","name":"east"}]}`},
		[2]string{"zonegroup=us", `{"name":"us","realm_id":"9","zones":[{"id":"2","name":"west"}]}`},
	)
	for zone, want := range map[string]site{"east": {zonegroup: "old", zone: "east"}, "": {realm: "earth", zonegroup: "us", zone: "west"}} {
		got, err := findSite(t.Context(), c, RGWConfig{Zone: zone})
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
	half, err := findSite(t.Context(), c, RGWConfig{Zone: "half"})
	require.NoError(t, err)
	assert.True(t, half.missing)
	_, err = findSite(t.Context(), c, RGWConfig{Zone: "wast"})
	require.ErrorContains(t, err, "there is no zone wast (did you mean")
	assert.Empty(t, c.changes)
}

func TestAGatewayListensOnlyInItsNetworksAndNeedsItsCertificate(t *testing.T) {
	svc := spec.Service{Type: "rgw", ID: "e", Config: RGWConfig{Common: Common{Networks: []string{"2001:db8::/32"}}, TLSSecret: "s"}}
	target := services.Target{Daemon: spec.Daemon{Name: "d", Slot: 1}, Host: inventory.Host{Name: "h", Dir: "/o"}}
	_, err := RGW{}.Provision(t.Context(), newCluster(), svc, []services.Target{target})
	require.ErrorContains(t, err, "h has no address in 2001:db8::/32")
	require.ErrorContains(t, err, "secret s has to hold a certificate")

	target.Host.Addresses = []netip.Addr{netip.MustParseAddr("192.0.2.1"), netip.MustParseAddr("2001:db8::1")}
	assert.Equal(t, "beast ssl_endpoint=[2001:db8::1]:444 ssl_certificate=/o/daemons/d/tls.pem", frontend(svc, target))
	assert.Equal(t, "https://[2001:db8::1]:444/", rgwCheck(svc, target).HTTP)
}

func TestAnNFSDaemonIsFencedAtAddressesThatTheMonitorsHaveForgotten(t *testing.T) {
	quorum := [2]string{"quorum_status", `{"quorum_names":["a"]}`}
	driver, svc := &NFS{}, spec.Service{Type: "nfs", ID: "n", Config: NFSConfig{}}
	_, err := driver.Health(t.Context(), newCluster(quorum,
		[2]string{"mon_sessions", `[{"entity_name":"client.nfs.n.h.0","addrs":{"addrvec":[{"addr":"192.0.2.1:0","nonce":7}]}}]`}))
	require.NoError(t, err)

	later := newCluster(quorum)
	gone := []services.Gone{{Daemon: spec.Daemon{Name: "nfs.n.h.0", Abandoned: true}, Succeeded: true}, {Daemon: spec.Daemon{Name: "nfs.n.h.1", Ordinal: 1}}}
	require.NoError(t, driver.Release(t.Context(), later, svc, gone))
	assert.Equal(t, []string{
		"ceph_batch 18 auth rm client.nfs.n.h.0 auth rm client.nfs.n.h.1 osd blocklist add 192.0.2.1:0/7 86400;",
		"select_namespace 30 .nfs n;leave 1;",
	}, later.changes)
}

func TestAGraceTableThatCannotBeReadIsNotTakenForEmpty(t *testing.T) {
	for said, fails := range map[string]bool{"(2) No such file or directory": false, "cannot connect": true} {
		for _, call := range []string{"leave 1", "watchers", "print_nodes"} {
			script := nfsScript + "tool() { echo '" + said + "' >&2; return 1; }\n" + call
			assert.Equal(t, fails, exec.CommandContext(t.Context(), "sh", "-c", script).Run() != nil, "%s: %s", call, said)
		}
	}
}

func TestOptionsThatOrchdSetsItselfAreRefused(t *testing.T) {
	_, err := parseOption("rgw frontends", "beast ssl_port=443")
	assert.ErrorContains(t, err, "use spec.rgw_frontend_port")
}
