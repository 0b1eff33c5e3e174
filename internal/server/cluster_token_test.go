package server

import (
	"encoding/json"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/services/servicestest"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/store"
)

func init() { servicestest.Register() }

// tokenCaller sends requests to one server, with one token or session.
type tokenCaller struct {
	*node
	secret string
}

// send takes the request as "METHOD PATH".
func (c tokenCaller) send(request, body string) (status int, text string) {
	method, path, _ := strings.Cut(request, " ")
	return c.request(method, path, c.secret, "", body)
}

func (c tokenCaller) expect(status int, request, body string) (text string) {
	c.t.Helper()
	got, text := c.send(request, body)
	assert.Equal(c.t, status, got, "%s %s: %.300s", request, body, text)
	return text
}

func applyBody(text string) string {
	return string(must(json.Marshal(apiv1.Apply{Files: []apiv1.SpecFile{{Name: "f", Text: text}}})))
}

// startYard returns the leader of a fleet that has package servicestest's cluster and other services, none
// with a daemon. The caller has that cluster's token, and goes through the last server.
func startYard(t *testing.T, servers int) (*node, tokenCaller) {
	nodes, config := startCluster(t, servers)
	config.Pipe("a-secret-value", "secret", "set", "pw").OK(t)
	config.Apply(`[
		{service_type: yard},
		{service_type: door, service_id: locked, placement: {count: 0}, spec: {secret: pw}},
		{service_type: door, service_id: generic, placement: {count: 0}, spec: {command: [sleep]}},
		{service_type: web, placement: {count: 0}, spec: {command: [sleep], env: {PW: '{{secret "pw"}}'}}}]`).OK(t)
	secret := must(nodes[0].control.IssueClusterToken(t.Context(), "yard-module", servicestest.Yard))
	return nodes[0], tokenCaller{nodes[servers-1], secret}
}

func TestAClustersTokenChangesItsServicesAndNothingElse(t *testing.T) {
	t.Parallel()
	leader, caller := startYard(t, 2)
	const aDoor = "{service_type: door, service_id: a, placement: {count: 0}}"
	caller.expect(http.StatusOK, "POST /v1/apply", applyBody(aDoor))
	caller.expect(http.StatusOK, "PATCH /v1/services/door.a", `{"count": 1}`)
	caller.expect(http.StatusOK, "POST /v1/apply", applyBody("{service_type: door, service_id: locked, placement: {count: 1}, spec: {secret: pw}}"))
	caller.expect(http.StatusOK, "GET /v1/services/web", "")

	audited := leader.store.State().Counters.Audit
	for _, text := range []string{
		"{service_type: web, placement: {count: 1}, spec: {command: [sleep]}}",
		"{service_type: door, service_id: b, spec: {command: [sleep]}}",
		"{service_type: door, service_id: generic, placement: {count: 0}, spec: {command: [sleep]}}",
		"{service_type: yard}",
		"{service_type: door, service_id: a, spec: {secret: pw}}",
		"{service_type: host, hostname: h1, addr: 127.0.0.1, ssh: {port: 1}}",
		"[{service_type: door, service_id: b}, {service_type: db, spec: {command: [sleep]}}]",
	} {
		for _, query := range []string{"?yes=true", "?dry_run=true"} {
			assert.Contains(t, caller.expect(http.StatusForbidden, "POST /v1/apply"+query, applyBody(text)), "only the services of yard")
		}
	}
	for request, body := range map[string]string{
		"POST /v1/apply?accept_downtime=true":                      applyBody(aDoor),
		"PATCH /v1/services/door.a?accept_downtime=true":           `{"count": 0}`,
		"PATCH /v1/services/web":                                   `{"count": 1}`,
		"PATCH /v1/services/door.generic":                          `{"count": 1}`,
		"DELETE /v1/services/web?yes=true":                         "",
		"DELETE /v1/services/door.generic?yes=true":                "",
		"DELETE /v1/services/yard?yes=true":                        "",
		"DELETE /v1/services/door.a?yes=true&purge=true":           "",
		"DELETE /v1/services/door.a?yes=true&skip_hooks=true":      "",
		"DELETE /v1/services/door.a?yes=true&accept_downtime=true": "",
	} {
		assert.Contains(t, caller.expect(http.StatusForbidden, request, body), "only the services of yard")
	}
	assert.Equal(t, audited, leader.store.State().Counters.Audit)

	caller.expect(http.StatusOK, "DELETE /v1/services/door.a?yes=true", "")
}

func TestAClustersTokenIsAViewersOnEveryOtherRoute(t *testing.T) {
	t.Parallel()
	leader, caller := startYard(t, 1)
	var described struct {
		Paths map[string]map[string]struct {
			ID          string `json:"operationId"`
			Description string `json:"description"`
		} `json:"paths"`
	}
	require.NoError(t, json.Unmarshal([]byte(caller.expect(http.StatusOK, "GET /v1/openapi.json", "")), &described))
	var refused []string
	for path, methods := range described.Paths {
		for method, op := range methods {
			needsMore := op.Description == "Needs role operator." || op.Description == "Needs role admin."
			if !needsMore || op.ID == "apply" || op.ID == "update-service" || op.ID == "remove-service" {
				continue
			}
			request := strings.ToUpper(method) + " " + regexp.MustCompile(`\{\w+\}`).ReplaceAllString(path, "door.locked")
			// The body is malformed, so that a request which got through could not log in to a host.
			assert.Contains(t, caller.expect(http.StatusForbidden, request, "{"), "has role cluster")
			refused = append(refused, op.ID)
		}
	}
	assert.Subset(t, refused, []string{"command-driver", "set-secret", "add-host", "create-token", "list-tokens", "restart-service", "back-up"})

	require.NoError(t, leader.store.Update(t.Context(), func(s *store.State) error {
		closed := inventory.NewHost("h1")
		closed.Addr, closed.SSH.Port = "127.0.0.1", 1
		s.Hosts.Put(closed)
		s.Cluster.Paused = true
		d := s.Assign(time.Now(), spec.Daemon{Name: "web.h1.0", Service: "web", Host: "h1", Revision: 1, Stage: spec.StageDeployed}, "")
		s.GiveSecret("web", "pw", d.ID)
		return nil
	}))
	assert.Contains(t, caller.expect(http.StatusForbidden, "GET /v1/daemons/web.h1.0/logs", ""), "may have been given a secret")
}

func TestASessionFromAClustersTokenOnlyReadsAndEndsWithIt(t *testing.T) {
	t.Parallel()
	leader, caller := startYard(t, 1)
	var session apiv1.Session
	require.NoError(t, json.Unmarshal([]byte(caller.expect(http.StatusOK, "POST /v1/ui/sessions", "")), &session))
	browser := tokenCaller{leader, session.Secret}
	browser.expect(http.StatusOK, "GET /v1/services", "")
	browser.expect(http.StatusForbidden, "POST /v1/apply", applyBody("{service_type: door}"))
	browser.expect(http.StatusForbidden, "PATCH /v1/services/door.locked", `{"count": 1}`)
	browser.expect(http.StatusForbidden, "DELETE /v1/services/door.locked?yes=true", "")

	successor := tokenCaller{leader, must(leader.control.IssueClusterToken(t.Context(), "yard-module", servicestest.Yard))}
	successor.expect(http.StatusOK, "GET /v1/services", "")
	caller.expect(http.StatusUnauthorized, "GET /v1/services", "")
	browser.expect(http.StatusUnauthorized, "GET /v1/services", "")
}

func TestOnlyADriverMakesAClustersToken(t *testing.T) {
	t.Parallel()
	nodes, config := startCluster(t, 1)
	config.Run("token", "create", "--role", "cluster").Fails(t, 2, "viewer, operator, admin")
	_, err := nodes[0].control.IssueClusterToken(t.Context(), "test", servicestest.Yard)
	assert.ErrorContains(t, err, "there is a token named test already")
}
