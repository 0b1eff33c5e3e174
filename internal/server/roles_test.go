package server

import (
	"net/http"
	"os"
	"os/user"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/cli/clitest"
	"github.com/orchd/orchd/internal/store"
)

func TestEachRouteTakesItsRole(t *testing.T) {
	t.Parallel()
	nodes, config := startCluster(t, 2)
	roles := []string{"viewer", "operator", "admin"}
	var tokens []string
	for _, role := range roles {
		tokens = append(tokens, word(t, config.Run("token", "create", "--role", role)))
	}
	for request, least := range map[string]string{
		"GET /v1/daemons": "viewer", "GET /v1/export": "viewer", "GET /v1/audit": "viewer", "GET /v1/cluster": "viewer", "GET /v1/ssh/keys": "viewer",
		"POST /v1/apply": "operator", "PATCH /v1/services/x": "operator", "PUT /v1/secrets/x": "operator", "DELETE /v1/hosts/x": "operator",
		"POST /v1/pause?dry_run=true": "operator", "POST /v1/host-checks": "operator", "POST /v1/daemons/x/adopt": "operator",
		"GET /v1/tokens": "admin", "POST /v1/tokens": "admin", "POST /v1/%74okens": "admin", "HEAD /v1/cluster/backup": "admin", "GET /v1/cluster/backup?stale=true": "admin",
		"POST /v1/cluster/join-tokens": "admin", "DELETE /v1/cluster/servers/x": "admin", "POST /v1/cluster/transfer-leader": "admin",
		"GET /v1/cluster/keys": "admin", "POST /v1/cluster/keys/next": "admin", "POST /v1/cluster/keys/rotation": "admin",
		"POST /v1/ssh/keys": "admin", "PUT /v1/ssh/policy": "admin", "POST /v1/ssh/rotation": "admin",
	} {
		method, path, _ := strings.Cut(request, " ")
		for i, token := range tokens {
			status, text := nodes[1].request(method, path, token, "", "")
			assert.Equal(t, i < slices.Index(roles, least), status == http.StatusForbidden, "%s as %s: %.200s", request, roles[i], text)
		}
	}
	config.Run("token", "create", "--role", "root").Fails(t, 2, "viewer, operator, admin")
	for _, token := range tokens {
		assert.NotContains(t, string(must(os.ReadFile(filepath.Join(nodes[0].cfg.DataDir, store.LogFile)))), token)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestTheAuditTrailSaysWhoChangedWhat(t *testing.T) {
	t.Parallel()
	nodes, config := startCluster(t, 2)
	began, before := time.Now(), len(clitest.JSON[[]apiv1.AuditEntry](t, config, "audit"))
	config.Pipe("hunter2-value", "secret", "set", "pw").OK(t)
	config.Apply("{service_type: web, placement: {count: 0}, spec: {command: [echo, hunter2-value]}}").OK(t)
	nodes[1].local("service", "update", "web", "--count", "4", "--detach").OK(t)
	config.Run("service", "update", "web", "--count", "4", "--detach").OK(t)
	config.Run("service", "update", "web", "--count", "5", "--dry-run").OK(t)
	config.Run("service", "rm", "nosuch", "--yes").Fails(t, 2)
	config.Run("cluster", "backup", filepath.Join(t.TempDir(), "b")).OK(t)

	entries := clitest.JSON[[]apiv1.AuditEntry](t, config, "audit")[before:]
	var lines []string
	for _, e := range entries {
		lines = append(lines, e.Actor+" "+e.Action)
		assert.WithinRange(t, e.Time, began, time.Now())
	}
	require.Len(t, lines, 4)
	// The socket's server does not lead, so it has passed the user's name on. Under sudo, the user who logged in comes first.
	assert.Regexp(t, `^the administrator of s2 \(user (\S+, as )?`+regexp.QuoteMeta(must(user.Current()).Username)+`\) update-service$`, lines[2])
	require.Equal(t, []string{"token test set-secret", "token test apply", "token test back-up"}, slices.Delete(lines, 2, 3))
	assert.NotEmpty(t, entries[0].Token)
	assert.Subset(t, entries[2].Changes, []string{"-  count: 0", "+  count: 4"})
	assert.NotContains(t, config.Run("audit").OK(t), "hunter2")
	assert.Equal(t, entries[3:], clitest.JSON[[]apiv1.AuditEntry](t, config, "audit", "-n", "1"))
}

func TestALateCopyOfAWriteThatChangedNothingStillDoesNothing(t *testing.T) {
	t.Parallel()
	nodes, config := startCluster(t, 1)
	token := word(t, config.Run("token", "create"))
	status, _ := nodes[0].request(http.MethodPost, "/v1/resume", token, "k", "", apiv1.RetryHeader)
	require.Equal(t, http.StatusOK, status)
	config.Run("pause").OK(t)
	_, late := nodes[0].request(http.MethodPost, "/v1/resume", token, "k", "")
	assert.Contains(t, late, `"changed":false`)
	assert.True(t, nodes[0].store.State().Cluster.Paused)
}
