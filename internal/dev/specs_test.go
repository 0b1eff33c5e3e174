package dev

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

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
