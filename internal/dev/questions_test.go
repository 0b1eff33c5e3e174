package dev

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// everywhere is services that each want so many daemons on every host with the label "big".
func everywhere(services, perHost int) string {
	var specs strings.Builder
	for i := range services {
		fmt.Fprintf(&specs, "--- {service_type: s%d, placement: {label: big, count_per_host: %d, max_per_host: 1}, spec: {command: [sleep, 600]}}\n", i, perHost)
	}
	return specs.String()
}

func TestNoWriteTakesTheClusterOverTheLimitOfWantedDaemons(t *testing.T) {
	f := newFleet(t, 2)
	const refusal = "the limit is 500000"
	f.ok("pause")
	f.ok("host label h1 big")
	f.apply(everywhere(6, 100_000), "--dry-run").Fails(t, 2, "600000 daemons", refusal)
	f.apply(everywhere(10, 50_000)+"--- {service_type: web, placement: 0, spec: {command: [sleep, 600]}}", "--detach").OK(t)
	f.fails("host label h2 big", 2, refusal)
	f.fails("service update web --count 1", 2, refusal)
}

func TestChangingTheAddressOfAMembersHostAsksFirst(t *testing.T) {
	f := newFleet(t, 2)
	f.apply("{service_type: db, placement: h1, update: {min_ready: 0s}, spec: {command: [sleep, 600], stateful: true}}").OK(t)
	// The same address in its IPv6 form is another one to orchd, and reaches the same host.
	other := func(i int) string { return "::ffff:" + f.hosts[i].Addr().Addr().String() }
	document := fmt.Sprintf("{service_type: host, hostname: h1, addr: '%s', ssh: {user: %s, port: %d, sudo: false}}", other(0), login, f.hosts[0].Addr().Port())

	f.fails("host set h1 --addr "+other(0), 2, "db.h1.0", "--yes")
	f.fails("host add h1 "+other(0), 2, "db.h1.0", "--yes")
	f.apply(document).Fails(t, 2, "db.h1.0", "--yes")
	f.Pipe(document, "host", "import", "-").Fails(t, 2, "db.h1.0", "--yes")
	assert.Contains(t, f.ok("host set h1 --dry-run --addr "+other(0)), "db.h1.0")
	f.ok("host set h2 --addr " + other(1))
	f.ok("host set h1 --yes --addr " + other(0))
}
