package dev

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/cli/clitest"
)

// gatedWeb is a service whose daemons are ready only while NOTES/ready-VERSION exists.
func gatedWeb(version, update string) string {
	return fmt.Sprintf(`service_type: web
placement: {count: 2}
update: {min_ready: 0s, %s}
spec:
  env: {V: %s}
  command: [sleep, 600]
  health: {command: [test, -e, NOTES/ready-%[2]s]}
`, update, version)
}

// inBackground starts a command, and returns a function that waits for its end.
func inBackground(run func() clitest.Result) (wait func() clitest.Result) {
	done := make(chan clitest.Result, 1)
	go func() { done <- run() }()
	return func() clitest.Result { return <-done }
}

func (f *fleet) awaitRevision(service string, revision int) {
	clitest.Eventually(f.t, func(c *assert.CollectT) {
		assert.Equal(c, revision, clitest.JSON[apiv1.ServiceDetail](c, f.Ctl, "service", "explain", service).Revision)
	})
}

// clientOf returns an orchctl with a token of its own.
func (f *fleet) clientOf(name string) clitest.Ctl {
	config := f.notebook + "/" + name + ".yaml"
	f.Run("token", "create", "--name", name, "--config-out", config).OK(f.t)
	return clitest.Ctl(config)
}

func TestAWaitingApplyNamesWhoSupersededIt(t *testing.T) {
	for name, rival := range map[string]struct{ specs, command string }{
		"a rollback":       {command: "service rollback web"},
		"another count":    {command: "service update web --count 1"},
		"a deletion":       {command: "service rm web --yes"},
		"another revision": {specs: gatedWeb("v3", "")},
		"other settings":   {specs: gatedWeb("v2", "max_unavailable: 2")},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFleet(t, 2)
			f.sh("touch ready-v1 ready-v3").OK(t)
			f.apply(gatedWeb("v1", "")).OK(t)
			waiting := inBackground(func() clitest.Result { return f.apply(gatedWeb("v2", "")) })
			f.awaitRevision("web", 2)

			if bob := f.clientOf("bob"); rival.specs != "" {
				bob.Apply(strings.ReplaceAll(rival.specs, "NOTES", f.notebook), "--detach").OK(t)
			} else {
				bob.Run(append(strings.Fields(rival.command), "--detach")...).OK(t)
			}
			f.sh("touch ready-v2").OK(t)
			waiting().Fails(t, 3, "superseded", "by token bob")
		})
	}
}

func TestTwoIdenticalAppliesShareTheirOutcome(t *testing.T) {
	for name, c := range map[string]struct {
		then string
		code int
	}{"success": {"touch ready-v2", 0}, "an automatic rollback": {"", 1}} {
		t.Run(name, func(t *testing.T) {
			f := newFleet(t, 2)
			f.sh("touch ready-v1").OK(t)
			f.apply(gatedWeb("v1", "")).OK(t)
			second := gatedWeb("v2", "deadline: 10s")
			first := inBackground(func() clitest.Result { return f.apply(second) })
			f.awaitRevision("web", 2)
			again := inBackground(func() clitest.Result { return f.apply(second) })
			f.sh(c.then).OK(t)
			for _, result := range []clitest.Result{first(), again()} {
				assert.Equal(t, c.code, result.Code, result.Stderr)
				assert.NotContains(t, result.Stderr, "superseded")
			}
		})
	}
}

func TestMaintenanceExitAnswersForTheHostsOwnDaemons(t *testing.T) {
	f := newFleet(t, 3)
	f.apply(`service_type: web
placement: {hosts: [h1, h2, h3]}
update: {min_ready: 0s, deadline: 3s}
spec:
  command: [sleep, 600]
  health: {command: [test, '!', -e, 'NOTES/sick-{{.Host.Name}}']}
`).OK(t)
	f.ok("host maintenance enter h1 h2 --accept-downtime")
	f.sh("touch sick-h1").OK(t)
	f.fails("host maintenance exit h1", 3, "web.h1.0", "not ready")
	f.ok("host maintenance exit h2")
}
