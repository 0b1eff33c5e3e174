package server

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/cli/clitest"
)

func (n *node) status(method, path, token string) int {
	status, _ := n.request(method, path, token, "", "{}")
	return status
}

func (n *node) get(path, token string) string {
	_, text := n.request(http.MethodGet, path, token, "", "")
	return text
}

// secretOf is the part of a login link that the page sends.
func secretOf(t *testing.T, link clitest.Result) string {
	_, secret, found := strings.Cut(word(t, link), "/ui/#login=")
	require.True(t, found, link.Stdout)
	return secret
}

func (n *node) logIn(secret string) apiv1.Session {
	status, text := n.request(http.MethodPost, "/v1/ui/sessions", secret, "", "")
	require.Equal(n.t, http.StatusOK, status, text)
	return clitest.Decode[apiv1.Session](n.t, text)
}

func TestALoginOnlyReadsAndEndsWithItsToken(t *testing.T) {
	t.Parallel()
	nodes, config := startCluster(t, 2)
	link := secretOf(t, config.Run("ui"))
	session := nodes[1].logIn(link)
	assert.WithinDuration(t, time.Now().Add(30*24*time.Hour), session.Expires, time.Minute)
	for _, n := range nodes {
		for _, try := range []struct {
			method, path, secret string
			want                 int
		}{
			{http.MethodGet, "/ui/", "", http.StatusOK},
			{http.MethodGet, "/v1/map", "", http.StatusUnauthorized},
			{http.MethodGet, "/v1/map", link, http.StatusUnauthorized},
			{http.MethodGet, "/v1/map", strings.Replace(link, "link", "session", 1), http.StatusUnauthorized},
			{http.MethodGet, "/v1/map", session.Secret, http.StatusOK},
			{http.MethodGet, "/v1/tokens", session.Secret, http.StatusForbidden},
			{http.MethodPost, "/v1/pause", session.Secret, http.StatusForbidden},
			{http.MethodPost, "/v1/ui/links", session.Secret, http.StatusForbidden},
			{http.MethodPost, "/v1/ui/sessions", session.Secret, http.StatusForbidden},
		} {
			assert.Equal(t, try.want, n.status(try.method, try.path, try.secret), "%+v on %s", try, n.cfg.Name)
		}
	}

	viewer := word(t, config.Run("token", "create", "--role", "viewer", "--ttl", "1h"))
	_, text := nodes[1].request(http.MethodPost, "/v1/ui/links", viewer, "", "{}")
	for _, secret := range []string{viewer, clitest.Decode[apiv1.Link](t, text).Secret} {
		assert.WithinDuration(t, time.Now().Add(time.Hour), nodes[0].logIn(secret).Expires, time.Minute)
	}

	nodes[0].local("token", "revoke", "test").OK(t)
	assert.Equal(t, http.StatusUnauthorized, nodes[1].status(http.MethodGet, "/v1/map", session.Secret))
	assert.Equal(t, http.StatusUnauthorized, nodes[1].status(http.MethodPost, "/v1/ui/sessions", link))
}

func TestALoginFromTheSocketCanBeRevokedToo(t *testing.T) {
	t.Parallel()
	nodes, _ := startCluster(t, 2)
	session := nodes[0].logIn(secretOf(t, nodes[1].local("ui")))
	assert.Equal(t, http.StatusOK, nodes[0].status(http.MethodGet, "/v1/map", session.Secret))
	tokens := clitest.Decode[[]apiv1.Token](t, nodes[0].local("token", "ls", "-o", "json").OK(t))
	made := tokens[len(tokens)-1]
	assert.Equal(t, "viewer", made.Role)
	nodes[0].local("token", "revoke", made.Name).OK(t)
	assert.Equal(t, http.StatusUnauthorized, nodes[0].status(http.MethodGet, "/v1/map", session.Secret))
}

func TestEachServerAnswersForItselfWithOrWithoutALeader(t *testing.T) {
	t.Parallel()
	nodes, config := startCluster(t, 2)
	viewer, follower := word(t, config.Run("token", "create", "--role", "viewer")), nodes[1]
	assert.Regexp(t, `(?s)\norchd_hosts 0\n.*\norchd_leader 1\n.*\nprocess_cpu_seconds_total `, nodes[0].get("/metrics", viewer))
	clitest.Eventually(t, func(c *assert.CollectT) {
		assert.Regexp(c, `(?s)\norchd_has_leader 1\n.*\norchd_leader 0\n`, follower.get("/metrics", viewer))
	})
	assert.NotContains(t, follower.get("/metrics", viewer), "orchd_hosts")
	for _, n := range nodes {
		assert.Equal(t, http.StatusUnauthorized, n.status(http.MethodGet, "/metrics", ""))
		assert.Equal(t, http.StatusOK, n.status(http.MethodGet, "/v1/ready", ""))
	}

	nodes[0].stop()
	clitest.Eventually(t, func(c *assert.CollectT) {
		assert.Contains(c, follower.get("/metrics", viewer), "\norchd_has_leader 0\n")
	})
	assert.Equal(t, http.StatusServiceUnavailable, follower.status(http.MethodGet, "/v1/ready", ""))
	assert.JSONEq(t, `{"healthy": false}`, follower.get("/v1/health", ""))
	session := follower.logIn(secretOf(t, config.Run("ui")))
	assert.Contains(t, follower.get("/v1/map?stale=true&wait=true", session.Secret), "there is no leader")
}
