package control

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/services/servicestest"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/store"
)

func TestWhatAClustersTokenMayNotApplyReachesNoHostOrDriver(t *testing.T) {
	for name, text := range map[string]string{
		"a host":             hostSpec("h4", ""),
		"another's service":  web,
		"the cluster itself": yard,
		"a stored value":     doors + "spec: {secret: pw}\n",
		"an inline value":    "service_type: rgw\nservice_id: a\nspec: {ssl: true, rgw_frontend_ssl_certificate: pem}\n",
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t, store.Format)
			c.caller.Cluster = servicestest.Yard
			_, err := apply(text)(c, Options{Yes: true})
			requireRefusal(t, refusal{Forbidden, "only the services of yard"}, err)
			assert.Empty(t, c.fleet.logins)
			assert.Empty(t, c.fleet.drafts)
		})
	}
}

func TestADriversEffectsDoNotWidenAClustersToken(t *testing.T) {
	c := newCluster(t, store.Format)
	c.caller.Cluster = servicestest.Yard
	own := spec.Service{Type: servicestest.Yard, Revision: 1, Config: servicestest.Config{Kind: servicestest.Yard}}
	driverAdds(services.Effects{Services: []spec.Service{own}})(c)
	_, err := apply(doors)(c, Options{Yes: true})
	requireRefusal(t, refusal{Forbidden, "cannot change yard"}, err)
}

func TestAClustersTokenNeedsACluster(t *testing.T) {
	c := newCluster(t, store.Format)
	c.edit(func(s *store.State) { s.Tokens.Put(store.Token{Hash: "a", Name: "ann", Role: store.RoleAdmin}) })
	_, err := c.IssueClusterToken(t.Context(), "module", "")
	require.Error(t, err)
	assert.Equal(t, []string{"a"}, c.store.State().Tokens.Keys())
}

func TestAClustersTokenGoesWithItsPurge(t *testing.T) {
	c := newCluster(t, store.Format)
	did(apply(yard))(c)
	_, err := c.IssueClusterToken(t.Context(), "module", servicestest.Yard)
	require.NoError(t, err)
	for _, purge := range []bool{false, true} {
		_, err = c.RemoveService(t.Context(), c.caller, Options{Yes: true}, RemoveRequest{Name: servicestest.Yard, Purge: purge})
		require.NoError(t, err)
		assert.Equal(t, purge, len(c.store.State().Tokens.Keys()) == 0)
	}
}
