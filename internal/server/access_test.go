package server

import (
	"crypto/tls"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/cli"
	"github.com/orchd/orchd/internal/cli/clitest"
	"github.com/orchd/orchd/internal/pki"
	"github.com/orchd/orchd/internal/store"
)

func TestEveryServerWantsTheRightToken(t *testing.T) {
	t.Parallel()
	nodes, config := startCluster(t, 2)
	admin := word(t, config.Run("token", "create"))
	join, err := pki.ParseJoinToken(word(t, config.Run("cluster", "join-token")))
	require.NoError(t, err)
	for _, n := range nodes {
		for _, try := range []struct {
			method, path, token string
			want                int
		}{
			{http.MethodGet, "/v1/health", "", http.StatusOK},
			{http.MethodGet, "/v1/hosts", admin, http.StatusOK},
			{http.MethodGet, "/v1/openapi.json", admin, http.StatusOK},
			{http.MethodGet, "/v1/hosts", "", http.StatusUnauthorized},
			{http.MethodGet, "/v1/cluster", "wrong", http.StatusUnauthorized},
			{http.MethodGet, "/v1/hosts", join.Secret, http.StatusUnauthorized},
			{http.MethodPost, "/v1/cluster/join", admin, http.StatusUnauthorized},
			{http.MethodPut, "/v1/cluster/servers/s2", admin, http.StatusForbidden},
		} {
			body := `{"instance":"` + nodes[1].id.Instance + `","address":"` + nodes[1].Address() + `","voter":true}`
			status, text := n.request(try.method, try.path, try.token, "", body)
			assert.Equal(t, try.want, status, "%s %s on %s: %s", try.method, try.path, n.cfg.Name, text)
		}
	}

	brief := word(t, config.Run("token", "create", "--ttl", "1ms"))
	variables := map[string]string{"ORCHCTL_CONFIG": string(config), "ORCHCTL_TOKEN": brief}
	var stderr strings.Builder
	env := cli.Env{Stdout: io.Discard, Stderr: &stderr, Getenv: func(name string) string { return variables[name] }}
	clitest.Eventually(t, func(c *assert.CollectT) { assert.Equal(c, 1, cli.Main(t.Context(), []string{"ps"}, env)) })
	assert.Contains(t, stderr.String(), "the token expired")

	info, err := os.Stat(string(config))
	require.NoError(t, err)
	assert.EqualValues(t, 0o600, info.Mode())
}

func TestRaftHangsUpOnACallerWithoutACertificate(t *testing.T) {
	t.Parallel()
	n := newNode(t, "s1", "").start()
	config := n.certs.PeerTLS()
	config.NextProtos, config.GetClientCertificate = []string{store.Protocol}, nil
	conn, err := (&tls.Dialer{Config: config}).DialContext(t.Context(), "tcp", n.Address())
	require.NoError(t, err)
	defer conn.Close()
	require.NoError(t, conn.SetDeadline(time.Now().Add(30*time.Second)))
	_, err = conn.Read(make([]byte, 1))
	assert.ErrorIs(t, err, io.EOF)
}
