package dev

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/cli/clitest"
	"github.com/orchd/orchd/internal/supervisor/contract"
)

func TestTheProcessSupervisorKeepsTheContract(t *testing.T) {
	f := newFleet(t, 1)
	contract.Run(t, contract.Rig{Ctl: f.Ctl, Host: "h1", Sh: f.sh})
}

func TestASandboxStopsItsDaemonsAndStartsThemAgain(t *testing.T) {
	f := newFleet(t, 4)
	assert.Regexp(t, `^r1 +r2 +r3\n.*\nh1 +h2 +h3\nh4\n$`, f.ok("rack ls"))
	f.apply(noting("a", "2", "1", quick)).OK(t)
	before := f.pids(t, "a")
	require.Len(t, before, 2)
	require.NoError(t, f.Close())
	assert.NoFileExists(t, f.Config())
	for name, pid := range before {
		assert.False(t, alive(pid, name))
	}
	f.start()
	clitest.Eventually(t, func(c *assert.CollectT) { assert.Len(c, f.pids(c, "a"), 2) })
}

func TestAFileAppliesWholeOrNotAtAll(t *testing.T) {
	f := newFleet(t, 2)
	events, good := f.ok("events"), noting("a", "1", "1", "")+"---\n"
	f.apply(good+"service_type: b\nplacment: 1\nspec: {command: [x], prts: {}}").Fails(t, 2, "stdin:16", "did you mean placement?", "stdin:17", "did you mean ports?")
	f.apply(good+"service_type: b\nspec: {command: [x], env: {A: '{{secret \"none\"}}'}}").Fails(t, 2, `no secret "none"`)
	f.apply(good+"service_type: b\nspec: {command: [x, '{{.Host.Labels.disk}}']}").Fails(t, 2, "b.h", `"disk"`)
	f.apply(good+"service_type: b\nspec: {command: [x], artifacts: [{path: x, sha256: "+strings.Repeat("a", 64)+"}]}").Fails(t, 2, "on no server")
	f.apply(good+"service_type: host\nhostname: h9\naddr: 127.0.0.1\nssh: {port: 1}").Fails(t, 1, "h9", "connection refused")
	f.apply(good+"service_type: mds\nservice_id: fs").Fails(t, 2, "_admin")
	f.fails("service update a --count 1", 2, `unknown service "a"`)
	assert.Equal(t, events, f.ok("events"))

	f.ok("host label h1 disk=ssd")
	f.apply("service_type: b\nplacement: h1\nspec: {command: [sleep, 600], env: {D: '{{.Host.Labels.disk}}'}}").OK(t)
	f.fails("host label h1 disk-", 2, "b.h1.0", `"disk"`)
}

func TestAnExportAppliesAsNoChangeAndHoldsNoSecret(t *testing.T) {
	f := newFleet(t, 3)
	f.Pipe("hunter-two\n", "secret", "set", "pw").OK(t)
	f.ok("host label h1 disk=ssd")
	f.ok("host taint h2 x=y:PreferNoSchedule")
	f.ok("host cordon h3")
	f.sh("echo text >artifact").OK(t)
	f.apply(noting("a", "{count: 2, tolerations: [{key: x, operator: Exists}]}", "1", `
  files: [{path: c, content: "<{{secret \"pw\"}}>\n"}]
  artifacts: [{source: NOTES/artifact, path: art}]
`+quick)).OK(t)
	assert.Equal(t, "<hunter-two>\n", f.sh(fmt.Sprint("cat /proc/", f.Daemons(t, "a")[0].PID, "/cwd/c")).OK(t))
	f.ok("service pause a")

	events := f.ok("events")
	for _, export := range []string{f.ok("export"), f.ok("export -o json")} {
		assert.False(t, clitest.Decode[struct{ Changed bool }](t, f.Apply(export, "-o", "json").OK(t)).Changed)
		assert.NotRegexp(t, "hunter|cordoned|pause|source", export)
	}
	assert.Equal(t, events, f.ok("events"))
	assert.Equal(t, "cordoned", clitest.JSON[apiv1.Host](t, f.Ctl, "host", "show", "h3").Status)

	stored, err := os.ReadFile(f.dir + "/server/raft.db")
	require.NoError(t, err)
	assert.False(t, strings.Contains(string(stored)+events+f.ok("service show a")+f.ok("secret ls"), "hunter-two"))
	f.fails("secret rm pw", 2, "used by a")
	f.fails("secret set pw hunter", 2, "process list")
}

func TestAnApplyThatLeavesFewerDaemonsAsks(t *testing.T) {
	f := newFleet(t, 3)
	f.apply(noting("a", "3", "1", quick)).OK(t)
	f.apply(noting("a", "1", "1", quick)).Fails(t, 2, "1 of its 3", "--yes")
	f.apply(noting("a", "1", "1", quick), "--yes", "--max-remove", "1").Fails(t, 2, "--max-remove is 1")
	require.Len(t, f.pids(t, "a"), 3)
	f.apply(noting("a", "1", "1", quick), "--max-remove", "2").OK(t)
	assert.Equal(t, []string{"a.h1.0"}, f.names("a"))
}

func TestFurtherDaemonsOnAHostGetTheNextPortAndAChecksOwn(t *testing.T) {
	f := newFleet(t, 1)
	f.apply("service_type: a\nplacement: count-per-host:2 h1\nspec: {command: [sleep, '{{.Ports.p}}'], ports: {p: 18080}}").OK(t)
	for i, d := range f.Daemons(t, "a") {
		assert.Equal(t, fmt.Sprintf("sleep\x00%d\x00", 18080+i), f.sh(fmt.Sprint("cat /proc/", d.PID, "/cmdline")).OK(t))
	}
	const b = "service_type: b\nupdate: {deadline: 1s}\nspec: {command: [sleep, 600], health: {tcp: '{{.Ports.p}}'}, ports: {p: %d}}"
	f.apply(fmt.Sprintf(b, 18081)).Fails(t, 3, "port 18081 in use by a")
	f.apply(fmt.Sprintf(b, 1)).Fails(t, 1, "not ready after 1s", "connection refused")
	f.apply(fmt.Sprintf(b, 18080)).Fails(t, 2, "would both have port 18080 on h1")
}

func TestRebalanceMovesTheFewestAndExplainSaysWhy(t *testing.T) {
	f := newFleet(t, 6)
	f.ok("rack cordon r2 r3")
	f.apply(noting("a", "3", "1", quick)).OK(t)
	f.ok("rack uncordon r2 r3")
	assert.Contains(t, f.ok("status"), "the spread is skewed")
	assert.Len(t, clitest.JSON[apiv1.Plan](t, f.Ctl, "service", "rebalance", "a", "--dry-run").Steps, 4)
	f.ok("service rebalance a")
	assert.Regexp(t, `SERVICE +r1 +r2 +r3\n(.*\n)*a +1 +1 +1\n`, f.ok("rack ls"))
	assert.Equal(t, 2, strings.Count(f.ok("service explain a"), "rebalanced from"))
	assert.NotContains(t, f.ok("status"), "skewed")

	f.apply(noting("b", "1 label:gpu", "1", "")).Fails(t, 3, "0/6 hosts fit: 6 lack label gpu")
	assert.Contains(t, f.ok("service explain b"), "orchctl host label HOST gpu")
}
