//go:build e2e

package ui

import (
	"fmt"
	"log/slog"
	"net/http"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/cli/clitest"
	"github.com/orchd/orchd/internal/dev"
	"github.com/orchd/orchd/internal/helper/builds/buildstest"
)

const markup = `<img src=x onerror="window.injected=1"><b id=injected>bold</b>`

type sandbox struct {
	clitest.Ctl
	t      *testing.T
	origin string
	stop   func()
}

func newSandbox(t *testing.T, hosts, racks int) *sandbox {
	fleet, err := dev.Start(t.Context(), dev.Config{Dir: t.TempDir(), Hosts: hosts, Racks: racks, Helpers: buildstest.Source, Log: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	s := &sandbox{Ctl: clitest.Ctl(fleet.Config()), t: t, stop: sync.OnceFunc(func() { assert.NoError(t, fleet.Close()) })}
	t.Cleanup(s.stop)
	s.origin, _, _ = strings.Cut(s.ok("ui"), "/ui/")
	return s
}

func (s *sandbox) ok(command string) string {
	return strings.TrimSpace(s.Run(strings.Fields(command)...).OK(s.t))
}

func sleeper(name string, count int) string {
	return fmt.Sprintf("service_type: %s\nplacement: {count: %d}\nspec: {command: [sleep, '600']}\nupdate: {min_ready: 100ms}\n", name, count)
}

func TestThePageShowsNothingWithoutATokenAndKeepsOnlyAReadOnlySession(t *testing.T) {
	s := newSandbox(t, 2, 2)
	p := newPage(t, s.origin)
	paste := func(token string) {
		p.do(chromedp.SendKeys(chromedp.ID("token"), token), chromedp.Click(chromedp.CSS("#login button")))
	}
	p.do(chromedp.Navigate(s.origin))
	p.has(1, "#login")
	p.has(0, ".host")
	assert.Equal(t, http.StatusUnauthorized, eval[int](t, p, `fetch('/v1/map').then(r => r.status)`))
	p.shoot("login")

	paste("wrong")
	p.shows("#refusal", "the token is unknown")
	token := s.ok("token create --name pasted")
	paste(token)
	p.has(2, ".host")
	assert.NotContains(t, eval[string](t, p, `JSON.stringify([localStorage, sessionStorage, document.cookie, document.querySelector('#token').value])`), token)
	assert.Equal(t, http.StatusForbidden, eval[int](t, p,
		`fetch('/v1/pause', {method: 'POST', headers: {Authorization: 'Bearer ' + localStorage['orchd.session']}}).then(r => r.status)`))

	p.do(chromedp.Reload())
	p.has(2, ".host")
	s.ok("token revoke pasted")
	p.shows("#refusal", "revoked")
	assert.NotContains(t, eval[string](t, p, `document.body.textContent`), "h1")

	p.do(chromedp.Evaluate[chromedp.Void](fmt.Sprintf("location = %q", s.ok("ui"))))
	p.has(2, ".host")
	p.do(chromedp.Click(chromedp.ID("logout")), chromedp.Reload())
	p.has(1, "#login")
}

func TestThePageFollowsASandbox(t *testing.T) {
	s := newSandbox(t, 6, 3)
	s.Apply(sleeper("web", 3) + "---\n" + sleeper("cache", 2)).OK(t)
	p := newPage(t, s.origin)
	p.do(chromedp.Navigate(s.ok("ui")))
	p.shows("#verdict", "All well")
	p.has(3, ".rack")
	p.has(5, ".chip.good")
	assert.Equal(t, s.origin+"/ui/", eval[string](t, p, "location.href"), "the secret leaves the address bar")

	t.Log("a change shows without a reload, and choosing a service shows its spread")
	s.ok("service update web --count 4")
	p.has(6, ".chip.good")
	p.choose("service", "web")
	p.has(4, ".chip.chosen")
	assert.ElementsMatch(t, []string{"2", "1", "1"}, eval[[]string](t, p, all(".tally")+".map(node => node.textContent)"))
	p.shows("#detail", "4 of 4 ready")
	p.shows("#events", "DaemonReady web.")
	p.eventually(func(c *assert.CollectT) { assert.NotContains(c, eval[string](c, p, "events.textContent"), "cache") })

	t.Log("what a daemon writes stays text")
	s.Apply("service_type: broken\nspec:\n  command: [sh, -c, 'echo \"$SAY\"; exit 1']\n  env: {SAY: '"+markup+"'}\n", "--detach").OK(t)
	p.shows("#problems", markup)
	p.shows("#verdict", "1 problem")
	p.choose("service", "broken")
	p.shows("#detail", markup)
	p.shows("#events", markup)
	p.choose("daemon", clitest.JSON[[]apiv1.Daemon](t, s.Ctl, "ps", "broken")[0].Name)
	p.shows("#detail .log", markup)
	assert.False(t, eval[bool](t, p, `'injected' in window || document.querySelector('img[src=x]') !== null`))

	t.Log("light and dark follow the system, until the button overrides it")
	brightness := func() int {
		return eval[int](t, p, `Number(getComputedStyle(document.body).backgroundColor.match(/\d+/)[0])`)
	}
	p.prefer("light")
	assert.Greater(t, brightness(), 200)
	p.shoot("light")
	p.prefer("dark")
	assert.Less(t, brightness(), 50)
	p.do(chromedp.Click(chromedp.ID("theme")))
	assert.Greater(t, brightness(), 200)
	assert.Equal(t, 6, eval[int](t, p, `new Set(`+all("#legend .mark")+`.map(node => getComputedStyle(node, '::before').clipPath)).size`), "a shape for each state")

	t.Log("it says when it has lost the servers, and keeps the last map")
	s.stop()
	p.shows("#banner", "Lost the servers")
	p.shows("#verdict", "No contact")
	p.has(6, ".host")
	p.shoot("lost")
}

func TestThePanelShowsMachinesLogsCanariesAndRuns(t *testing.T) {
	s := newSandbox(t, 3, 3)
	const web = `
service_type: web
placement: 3
update: {min_ready: 100ms, canary: 1}
spec: {command: [sh, -c, 'seq -f "request %g" 60; echo version 1; exec sleep 600']}
`
	s.Pipe("a value", "secret", "set", "key").OK(t)
	s.Apply(web + `---
service_type: backup
job: {schedule: "30 2 * * *"}
spec: {command: [sh, -c, 'test -e "$ORCH_DATA_DIR/ran" || { touch "$ORCH_DATA_DIR/ran"; exit 4; }']}
---
service_type: keyed
update: {min_ready: 100ms}
spec: {command: [sleep, '600'], env: {KEY: '{{secret "key"}}'}}
`).OK(t)
	p := newPage(t, s.origin)
	p.do(chromedp.Navigate(s.ok("ui")))

	p.choose("host", "h1")
	p.shows("#detail .bar", fmt.Sprintf("of %d CPU", runtime.NumCPU()))
	p.shows("#detail .daemon", "% CPU")
	p.shoot("host")

	s.Apply(strings.Replace(web, "version 1", "version 2", 1)).Fails(t, 3, "service promote")
	p.choose("service", "web")
	p.shows("#services", "Canary")
	p.shows("#detail", "1 of 1 ready")
	p.shows("#detail .daemon", "canary, Running")
	assert.Equal(t, 1, strings.Count(eval[string](t, p, "problems.textContent"), "service promote"))
	p.shoot("canary")

	p.choose("daemon", "web.h3.0")
	p.shows("#detail .log", "version 2")
	p.shows("#events", "DaemonReady web.h3.0")
	assert.NotContains(t, eval[string](t, p, "events.textContent"), "web.h1.1")
	p.shoot("daemon")

	p.choose("service", "keyed")
	p.choose("daemon", clitest.JSON[[]apiv1.Daemon](t, s.Ctl, "ps", "keyed")[0].Name)
	p.shows("#detail", "its output needs role operator")
	p.has(0, "#login")

	s.Run("job", "run", "backup").Fails(t, 1)
	p.choose("service", "backup")
	p.shows("#detail", "run 1: Failed")
	s.ok("job run backup")
	p.shows("#detail .daemon:first-of-type", "run 2: Succeeded")
	p.shoot("job")
	s.ok("service pause backup")
	p.shows("#detail", "UTC, paused")
}

// TestScreenshot makes docs/fleet.png.
func TestScreenshot(t *testing.T) {
	if *screenshots == "" {
		t.Skip("it needs -screenshots")
	}
	s := newSandbox(t, 20, 4)
	s.ok("host maintenance enter h19")
	s.Apply(strings.Join([]string{sleeper("web", 12), sleeper("api", 8), sleeper("cache", 8), sleeper("etcd", 3), sleeper("queue", 4), sleeper("proxy", 4)}, "---\n")).OK(t)
	s.Apply("service_type: billing\nspec: {command: [sh, -c, 'echo cannot open ledger.db; exit 1']}\n").Fails(t, 1)
	p := newPage(t, s.origin)
	p.prefer("dark")
	p.do(chromedp.EmulateViewport(1600, 900), chromedp.Navigate(s.ok("ui")))
	p.shows("#problems", "ledger.db")
	p.shoot("overview")
	s.Apply(strings.NewReplacer("600", "601", "100ms", "3s").Replace(sleeper("web", 12)), "--detach").OK(t)
	p.choose("service", "web")
	p.shows("#detail", "8 left")
	p.has(1, ".chip.busy.chosen")
	p.shoot("fleet")
}
