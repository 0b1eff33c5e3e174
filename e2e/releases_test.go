//go:build e2e

package e2e

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/cli/clitest"
)

// loadHost runs the clients. It is no server, since a test may kill those.
var loadHost = clientOr("h6")

var installLoad = sync.OnceValue(func() clitest.Result {
	program := filepath.Join(testbedDir, "load")
	script := fmt.Sprintf("CGO_ENABLED=0 go build -tags e2e -o %s ./e2e/load && docker cp %[1]s %s:/usr/local/bin/load", program, container(loadHost))
	return start("", "sh", "-c", "HOME='"+os.Getenv("HOME")+"'; "+script)()
})

// requests is what e2e/load prints.
type requests struct {
	Gets, Posts int
	Failures    []string
}

// sendRequests has clients send GETs and POSTs until the returned function is called, which requires that none has failed.
func sendRequests(t *testing.T, url string, flags ...string) (requireNoneFailed func() requests) {
	t.Helper()
	installLoad().OK(t)
	stop := startClient(t, loadHost, slices.Concat([]string{"load"}, flags, []string{url})...)
	return func() requests {
		t.Helper()
		sent := clitest.Decode[requests](t, stop())
		t.Logf("%d GETs and %d POSTs were answered, and %d failed", sent.Gets, sent.Posts, len(sent.Failures))
		require.Empty(t, sent.Failures)
		require.Positive(t, min(sent.Gets, sent.Posts))
		return sent
	}
}

// warmingWeb is examples/web.yaml with a program that answers 503 while it warms up.
func warmingWeb(t *testing.T, greeting, warmUp, update string) string {
	return example(t, "web.yaml", "GREETING: hello", "GREETING: "+greeting, "[bin/web,", "[bin/web, --warm-up, "+warmUp+",") + "update: {" + update + "}\n"
}

// strictProxy is examples/haproxy.yaml on h6, with nothing that could hide a failure: no retries, and no checks of its own.
func strictProxy(t *testing.T, edits ...string) string {
	strict := []string{"retries 3", "retries 0", "option redispatch 1", "no option redispatch", " check inter 1s", "", "count: 1", "hosts: [h6]"}
	return example(t, "haproxy.yaml", append(strict, edits...)...)
}

const (
	proxyURL    = "http://h6:8000/"
	proxyConfig = hostRoot + "/daemons/haproxy.h6.0/haproxy.cfg"
)

// deployWebBehindProxy returns the proxy's process.
func deployWebBehindProxy(t *testing.T) map[string]process {
	t.Helper()
	fresh(t)
	apply(warmingWeb(t, "one", "4s", "") + "---\n" + strictProxy(t)).OK(t)
	requireBackends(t, "one")
	return requireRunning(t, "haproxy", 1)
}

// requireBackends waits until the proxy's file and its answers have just the daemons of web, with these greetings.
func requireBackends(t *testing.T, greetings ...string) {
	t.Helper()
	clitest.Eventually(t, func(c *assert.CollectT) {
		running := namesOf(onHosts(c, "web"))
		assert.ElementsMatch(c, running, strings.Fields(sh("h6", "awk '$1 == \"server\" { print $2 }' "+proxyConfig).OK(c)))
		said, answered := map[string]bool{}, map[string]bool{}
		for line := range strings.Lines(sh("h6", fmt.Sprintf("for i in $(seq %d); do %s --get %s; done", 8*len(running), webProgram(c), proxyURL)).OK(c)) {
			words := strings.Fields(line)
			require.Greater(c, len(words), 2, line)
			said[words[0]], answered[words[2]] = true, true
		}
		assert.ElementsMatch(c, greetings, slices.Collect(maps.Keys(said)))
		assert.ElementsMatch(c, running, slices.Collect(maps.Keys(answered)))
	})
}

var installWeb = sync.OnceValue(func() clitest.Result {
	return start("", "docker", "cp", "examples/bin/web", container("h6")+":/usr/local/bin/web")()
})

// webProgram is examples/web on h6, for use as a client.
func webProgram(t require.TestingT) string {
	installWeb().OK(t)
	return "web"
}

// underLoad is a subtest during which no request through the proxy may fail.
func underLoad(t *testing.T, name string, act func(t *testing.T)) {
	t.Helper()
	require.True(t, t.Run(name, func(t *testing.T) {
		requireNoneFailed := sendRequests(t, proxyURL)
		act(t)
		requireNoneFailed()
	}))
}

func TestAReleaseDropsNoRequest(t *testing.T) {
	proxy := deployWebBehindProxy(t)
	underLoad(t, "a rollout of an app that warms up", func(t *testing.T) {
		apply(warmingWeb(t, "two", "4s", "")).OK(t)
		requireBackends(t, "two")
	})
	underLoad(t, "an edit of the proxy", func(t *testing.T) {
		apply(strictProxy(t, "maxconn 1000", "maxconn 1001")).OK(t)
		sh("h6", "grep 'maxconn 1001' "+proxyConfig).OK(t)
	})
	underLoad(t, "a typo in the proxy", func(t *testing.T) {
		before := sh("h6", "stat -c '%i %y' "+proxyConfig+"; cat "+proxyConfig).OK(t)
		apply(strictProxy(t, "maxconn 1000", "maxcon 1002")).Fails(t, 1, "rolled back", "unknown keyword 'maxcon'")
		assert.Contains(t, before, "maxconn 1001")
		assert.Equal(t, before, sh("h6", "stat -c '%i %y' "+proxyConfig+"; cat "+proxyConfig).OK(t))
	})
	underLoad(t, "a canary that fails", func(t *testing.T) {
		before := requireRunning(t, "web", 3)
		apply(warmingWeb(t, "three", "1h", "canary: 1, promote: 1h, deadline: 7s")).Fails(t, 1, "rolled back", "web.h1.0: not ready after 7s")
		after := requireRunning(t, "web", 3)
		assert.NotEqual(t, before["web.h1.0"], after["web.h1.0"])
		delete(before, "web.h1.0")
		delete(after, "web.h1.0")
		assert.Equal(t, before, after, "no other daemon has restarted")
		requireBackends(t, "two")
	})
	assert.Equal(t, proxy, requireRunning(t, "haproxy", 1), "it was only reloaded")
}
