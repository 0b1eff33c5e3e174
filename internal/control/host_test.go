package control

import (
	"errors"
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/pki"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/status"
	"github.com/orchd/orchd/internal/store"
)

func addHost(req HostRequest, trust Trust) verb {
	return func(c *cluster, opts Options) (Result, error) {
		return c.AddHost(c.t.Context(), c.caller, opts, req, trust)
	}
}

func editHost(name string, edit inventory.HostEdit) verb {
	return func(c *cluster, opts Options) (Result, error) {
		return c.EditHost(c.t.Context(), c.caller, opts, HostRequest{Name: name, Edit: edit}, Trust{})
	}
}

func label(host string, labels ...string) verb {
	return editHost(host, inventory.HostEdit{Labels: labels})
}

func unreachable(host string) setup {
	return func(c *cluster) { c.fleet.hostErrs[host] = errors.New("connection refused") }
}

// isTheMachine has the host say that it is the same machine as any other that does.
func isTheMachine(host string) setup {
	return func(c *cluster) { c.fleet.machines[host] = "m" }
}

func offersNewKey(endpoint string) setup {
	return func(c *cluster) { c.fleet.keys[endpoint] = "new" }
}

// overtaken has the cluster's SSH key change during the first few logins.
func overtaken(times int) setup {
	return func(c *cluster) {
		c.fleet.onLogin = func() {
			if len(c.fleet.logins) <= times {
				c.edit(func(s *store.State) { s.Cluster.SSHKeys = []pki.SSHKey{{Public: fmt.Sprint(len(c.fleet.logins))}} })
			}
		}
	}
}

func loggedInTo(hosts ...string) check {
	return func(c *cluster, _ Result) { assert.Equal(c.t, hosts, c.fleet.logins) }
}

func h1HasStatus(want inventory.Status) check {
	return func(c *cluster, _ Result) { assert.Equal(c.t, want, c.host("h1").Status) }
}

// pins compares a host's pinned keys, those of its jump hosts first.
func pins(host string, seeds ...string) check {
	return func(c *cluster, _ Result) {
		assert.Equal(c.t, mapSlice(seeds, publicKey), mapSlice(c.host(host).Hops(), func(h inventory.Hop) string { return h.HostKey }))
	}
}

func TestAddHost(t *testing.T) {
	add := func(name string) verb { return addHost(HostRequest{Name: name}, Trust{}) }
	withKey := func(name, key string) verb { return addHost(HostRequest{Name: name, HostKey: key}, Trust{}) }
	behind := func(name, jump string, accepted ...string) verb {
		return addHost(HostRequest{Name: name, Edit: inventory.HostEdit{Jump: &jump}}, Trust{JumpKeys: accepted})
	}
	strict := stored(func(s *store.State) { s.Cluster.StrictKeys = true })
	known := Trust{Known: []KnownHost{{Endpoint: "H4:22", Keys: []string{fingerprintOf("h4:22")}}}}
	testRules(t, map[string]rule{
		"pins the key on first use":    {when: add("h4"), events: []string{"HostAdded h4"}, warnings: []string{"h4: its clock is off"}, then: pins("h4", "h4:22")},
		"unless the request is strict": {when: addHost(HostRequest{Name: "h4"}, Trust{Strict: true}), refused: refusal{Invalid, "h4: "}},
		"or the cluster is":            {given: given{strict}, when: add("h4"), refused: refusal{Invalid, "h4: "}},
		"a known key will do":          {given: given{strict}, when: addHost(HostRequest{Name: "h4"}, known), then: pins("h4", "h4:22")},
		"so will a given one":          {given: given{strict}, when: withKey("h4", publicKey("h4:22")), then: pins("h4", "h4:22")},
		"if the host offers it":        {when: withKey("h4", fingerprintOf("other")), refused: refusal{Invalid, "h4: "}},
		"and it is a key":              {when: withKey("h4", "junk"), refused: refusal{Invalid, "neither a SHA256: fingerprint nor a public key"}},
		"a pinned key stays":           {given: given{offersNewKey("h1:22")}, when: add("h1"), events: none, then: loggedInTo("h1")},
		"until another is given":       {given: given{offersNewKey("h1:22")}, when: withKey("h1", fingerprintOf("new")), then: pins("h1", "new")},
		"a host that does not answer":  {given: given{unreachable("h4")}, when: add("h4"), refused: refusal{Unavailable, "h4: "}},
		"a malformed name":             {when: add("h 4"), refused: refusal{Invalid, "h 4"}},
		"an address that is enrolled":  {when: addHost(HostRequest{Name: "h4", Edit: inventory.HostEdit{Addr: new("h1")}}, Trust{}), refused: refusal{Invalid, "enrolled twice, as h1 and h4"}},
		"a machine that is enrolled":   {given: given{hostSeen("h1", status.Host{Machine: "m"}), isTheMachine("h4")}, when: add("h4"), refused: refusal{Invalid, "two names for one machine"}},
		"pending daemons get the host": {given: given{running(placed(web, "count: 4, max_per_host: 1"))}, when: add("h4"), steps: []string{"add web.h4.3"}},
		"it owes a rotation that is under way": {
			given: given{stored(func(s *store.State) { s.Cluster.RetiredKey = &pki.SSHKey{Public: "old"} })}, when: add("h4"),
			then: func(c *cluster, _ Result) { assert.Equal(c.t, 1, c.store.State().Rekeys.Len()) },
		},
		"a check that is overtaken is repeated": {given: given{overtaken(1)}, when: add("h4"), then: loggedInTo("h4", "h4")},
		"but not for ever":                      {given: given{overtaken(maxCheckAttempts)}, when: add("h4"), refused: refusal{Conflict, "run this again"}},

		"a jump host's key is pinned too": {when: behind("h4", "gw"), then: pins("h4", "gw:22", "h4:22")},
		"and holds for the next host":     {given: given{did(behind("h4", "gw")), offersNewKey("gw:22")}, when: behind("h5", "gw"), then: pins("h5", "gw:22", "h5:22")},
		"until another is accepted, for all": {
			given: given{did(behind("h4", "gw")), offersNewKey("gw:22")}, when: behind("h5", "gw", fingerprintOf("new")), then: pins("h4", "new", "h4:22"),
		},
		"but not for those behind another": {
			given: given{did(behind("h4", "gw")), did(behind("h6", "other")), offersNewKey("gw:22")}, when: behind("h5", "gw", fingerprintOf("new")), then: pins("h6", "other:22", "h6:22"),
		},
		"which a jump host has to offer":  {when: behind("h4", "gw", fingerprintOf("other")), refused: refusal{Invalid, "no jump host offers"}},
		"a jump host that is not trusted": {given: given{strict}, when: behind("h4", "gw"), refused: refusal{Invalid, "gw"}},
		"an enrolled jump host is reached as it is enrolled": {
			given: given{storedHost("h1", func(h *inventory.Host) { h.SSH.Port = 2222 })}, when: behind("h4", "h1"),
			then: func(c *cluster, _ Result) { assert.Equal(c.t, "root@h1:2222", c.host("h4").SSH.Jump) },
		},
	})
}

func TestEditHost(t *testing.T) {
	newUser := inventory.HostEdit{User: new("ops")}
	newAddr := inventory.HostEdit{Addr: new("elsewhere")}
	retired := given{running(db), running(placed(db, "count: 1"))}
	testRules(t, map[string]rule{
		"a label needs no login":      {when: label("h1", "ssd"), events: []string{"HostChanged h1"}, then: loggedInTo()},
		"nor does a rack":             {when: editHost("h1", inventory.HostEdit{Rack: new("r9")}), events: []string{"HostChanged h1"}, then: loggedInTo()},
		"an address does":             {given: given{running(web)}, when: editHost("h1", newAddr), then: loggedInTo("h1")},
		"a label that costs a daemon": {given: given{did(label("h1", "ssd")), running(placed(web, "label: ssd"))}, when: label("h1", "ssd-"), asks: "leave web with 0 of its 1"},
		"a host that is only labelled is not taken to answer": {
			given: given{offline("h3"), running(placed(web, "label: ssd"))}, when: label("h3", "ssd"), steps: none,
		},
		"nor does it owe a rotation": {
			given: given{stored(func(s *store.State) { s.Cluster.RetiredKey = &pki.SSHKey{Public: "old"} })}, when: label("h1", "ssd"),
			then: func(c *cluster, _ Result) { assert.Zero(c.t, c.store.State().Rekeys.Len()) },
		},
		"nor is it refused as a second name": {
			given: given{hostSeen("h1", status.Host{Machine: "m"}), hostSeen("h2", status.Host{Machine: "m"})}, when: label("h2", "ssd"), events: []string{"HostChanged h2"},
		},
		"a malformed label":         {when: label("h1", "a b"), refused: refusal{Invalid, "a b"}},
		"an unknown host":           {when: label("h9", "ssd"), refused: refusal{NotFound, "unknown host"}},
		"one that is being retired": {given: given{hostHasStatus("h1", inventory.Offline)}, when: label("h1", "ssd"), refused: refusal{Invalid, "being retired"}},
		"another user has another folder": {
			when: editHost("h1", newUser), then: func(c *cluster, _ Result) { assert.Equal(c.t, "/home/ops/orchd", c.host("h1").Dir) },
		},
		"which would lose its daemons": {given: given{running(web)}, when: editHost("h1", newUser), refused: refusal{Invalid, "drain it first"}},
		"or its retired data":          {given: retired, when: editHost("h2", newUser), refused: refusal{Invalid, "drain it first"}},
		"another supervisor loses only daemons": {
			given: retired, when: editHost("h2", inventory.HostEdit{Supervisor: new(inventory.Supervisor("process"))}), events: []string{"HostChanged h2"},
		},
		"a member's address":         {given: given{running(db)}, when: editHost("h1", newAddr), asks: "address of stateful db.h1.0,", warnings: []string{"peers may keep the old one"}},
		"a retired member's address": {given: retired, when: editHost("h2", newAddr), asks: "address of stateful db.h2.1,"},
	})
}

func TestImportEnrolsTheGoodHostsAndReportsOnAll(t *testing.T) {
	c := rule{given: given{unreachable("h5")}}.setUp(t)
	c.caller.Receipt = "one"
	req := ImportRequest{Hosts: []HostRequest{{Name: "h4"}, {Name: "h5"}, {Name: "h6", Edit: inventory.HostEdit{Addr: new("h4")}}, {Name: "h1"}}}
	for _, first := range []bool{true, false} {
		var heard atomic.Int32
		report, result, err := c.ImportHosts(t.Context(), c.caller, Options{}, req, func(HostCheck) { heard.Add(1) })
		require.NoError(t, err)
		assert.EqualValues(t, 4, heard.Load())
		assert.Equal(t, first, result.Changed)
		assert.Equal(t, "2 hosts", result.Subject)
		assert.NotContains(t, result.Plan.Warnings, "h4: its clock is off")
		assert.Equal(t, fingerprintOf("h4:22"), report[0].Fingerprint)
		assert.ErrorContains(t, report[1].Err, "connection refused")
		assert.ErrorContains(t, report[2].Err, "enrolled twice")
		assert.Equal(t, []string{"h1", "h2", "h3", "h4"}, c.store.State().Hosts.Keys())
	}
	assert.NotContains(t, c.fleet.logins, "h1")

	req.Hosts = []HostRequest{{Name: "h7"}, {Name: "h7"}}
	_, _, err := c.ImportHosts(t.Context(), c.caller, Options{}, req, nil)
	requireRefusal(t, refusal{Invalid, "given twice"}, err)
}

func TestCheckHostsLogsInAgainAndWritesNothing(t *testing.T) {
	c := rule{given: given{unreachable("h2"), isTheMachine("h1"), isTheMachine("h3")}}.setUp(t)
	version := c.store.State().Version
	report, err := c.CheckHosts(t.Context(), nil, func(HostCheck) {})
	require.NoError(t, err)
	assert.Equal(t, HostCheck{Name: "h1", Warnings: []string{"its clock is off"}, Fingerprint: fingerprintOf("h1:22")}, report[0])
	assert.ErrorContains(t, report[1].Err, "connection refused")
	assert.ErrorContains(t, report[2].Err, "two names for one machine")
	assert.Equal(t, version, c.store.State().Version)

	_, err = c.CheckHosts(t.Context(), []string{"h9"}, nil)
	requireRefusal(t, refusal{NotFound, "unknown host"}, err)
}

func TestHostStatus(t *testing.T) {
	h1 := []string{"h1"}
	testRules(t, map[string]rule{
		"a cordon moves nothing":            {given: given{running(web)}, when: call((*Control).Cordon, h1), steps: none, events: []string{"HostStatusSet h1"}, then: watches()},
		"again changes nothing":             {given: given{hostHasStatus("h1", inventory.Cordoned)}, when: call((*Control).Cordon, h1), events: none},
		"and is ended":                      {given: given{hostHasStatus("h1", inventory.Cordoned)}, when: call((*Control).Uncordon, h1), then: h1HasStatus(inService)},
		"a drain moves the daemons":         {given: given{running(web)}, when: call((*Control).Drain, h1), steps: []string{"add web.h3.0", "remove web.h1.0"}},
		"again, it still watches them":      {given: given{running(web), hostHasStatus("h1", inventory.Draining)}, when: call((*Control).Drain, h1), then: watches("web")},
		"it may cost a stateless daemon":    {given: given{running(placed(web, "host_pattern: 'h*'"))}, when: call((*Control).Drain, h1), steps: []string{"remove web.h1.0"}},
		"a host in maintenance":             {given: given{hostHasStatus("h1", inventory.Maintenance)}, when: call((*Control).Uncordon, h1), refused: refusal{Invalid, "has status maintenance"}},
		"one that is being retired":         {given: given{hostHasStatus("h1", inventory.Offline)}, when: call((*Control).Drain, h1), refused: refusal{Invalid, "has status offline"}},
		"one unknown host stops the others": {when: call((*Control).Cordon, []string{"h1", "h9"}), refused: refusal{NotFound, "unknown host"}},
	})
}

func TestHostsLeave(t *testing.T) {
	remove := func(host string) verb { return call((*Control).RemoveHost, host) }
	retire := func(fenced bool) verb {
		return call((*Control).RetireHosts, RetireRequest{Hosts: []string{"h1"}, Fenced: fenced})
	}
	release := call((*Control).ReleaseHosts, []string{"h1"})
	refusesUs := hostSeen("h1", status.Host{State: status.HostError, Reason: "no sudo"})
	const unattended = "leave the daemons on h1 running"
	testRules(t, map[string]rule{
		"an empty host is removed": {when: remove("h1"), events: []string{"HostRemoved h1"}},
		"an unknown one":           {when: remove("h9"), refused: refusal{NotFound, "unknown host"}},
		"one with daemons":         {given: given{running(web)}, when: remove("h1"), refused: refusal{Invalid, "still has web.h1.0"}},
		"one with retired data":    {given: given{running(db), running(placed(db, "count: 1"))}, when: remove("h2"), asks: "forget the data of db.h2.1"},

		"a dead host's daemons are given up": {given: given{running(web), offline("h1")}, when: retire(false), asks: "give up web.h1.0", then: h1HasStatus(inventory.Offline)},
		"an empty one needs no yes":          {given: given{offline("h1")}, when: retire(false), events: []string{"HostStatusSet h1"}},
		"a host that answers is not dead":    {when: retire(true), refused: refusal{Invalid, "answers, so it is not dead"}},
		"nor is one that refuses us":         {given: given{refusesUs}, when: retire(false), refused: refusal{Invalid, "not known to be dead: no sudo"}},
		"unless it is fenced":                {given: given{refusesUs}, when: retire(true), then: h1HasStatus(inventory.Offline)},
		"as a member's host has to be":       {given: given{running(db), offline("h1")}, when: retire(false), refused: refusal{Invalid, "--host-is-fenced"}},

		"a release lowers the counts and clears the fence": {
			given: given{running(web)}, when: release, asks: unattended, steps: none, warnings: none,
			then: func(c *cluster, result Result) {
				hasCount("web", 1)(c, result)
				keptData()(c, result)
				assert.Equal(c.t, []string{"h1"}, c.fleet.cleared)
			},
		},
		"a service on every host keeps its placement": {given: given{running(placed(web, "host_pattern: '*'"))}, when: release, asks: unattended, events: []string{"DaemonReleased web.h1.0", "HostRemoved h1"}},
		"a member's ordinal stays taken":              {given: given{running(db)}, when: release, asks: unattended, then: keptData(spec.Released)},
		"a fence that stays is warned of":             {given: given{unreachable("h1")}, when: release, asks: unattended, warnings: []string{"delete /var/lib/orchd/fence by hand"}},
		"an unreachable host is not released":         {given: given{offline("h1")}, when: release, refused: refusal{Unavailable, "fence cannot be cleared"}},
		"nor one in maintenance":                      {given: given{hostHasStatus("h1", inventory.Maintenance)}, when: release, refused: refusal{Invalid, "are stopped"}},
		"nor one with a daemon on its way":            {given: given{running(web), did(removeDaemon(RemoveRequest{Name: "web.h1.0"}))}, when: release, refused: refusal{Invalid, "being removed or moved"}},
	})
}
