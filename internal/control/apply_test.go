package control

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/scheduler"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/status"
	"github.com/orchd/orchd/internal/store"
)

func hostSpec(name, fields string) string {
	return "service_type: host\nhostname: " + name + "\n" + fields
}

func applyAtMost(maxRemove int, document string) verb {
	return call((*Control).Apply, ApplyRequest{Files: specFiles(document), MaxRemove: &maxRemove})
}

var artifactHash = strings.Repeat("ab", 32)

func withArtifact() string {
	return web + "  artifacts: [{path: bin, sha256: " + artifactHash + "}]\n"
}

func TestApplyOfServices(t *testing.T) {
	const (
		withSource = web + "  artifacts: [{path: bin, source: ./bin}]\n"
		byLabel    = "  env: {ZONE: '{{.Host.Labels.zone}}'}\n"
	)
	other := strings.Replace(web, "web", "other", 1)
	retired := given{running(db), running(placed(db, "count: 0"))}
	var tooMany []string
	for i := range scheduler.MaxWanted/(3*10_000) + 1 {
		tooMany = append(tooMany, strings.Replace(placed(web, "count_per_host: 10000, hosts: [h1, h2, h3]"), "web", fmt.Sprint("web", i), 1))
	}
	testRules(t, map[string]rule{
		"a new service is planned and tried at once": {
			when: apply(web), steps: []string{"add web.h1.0", "add web.h2.1"}, events: []string{"ServiceNew web", "SpecChanged web"},
			then: func(c *cluster, result Result) {
				assert.Equal(c.t, "0 hosts and 1 service", result.Subject)
				assert.Equal(c.t, []string{"web"}, result.Rollouts)
				assert.Equal(c.t, []string{"web"}, c.fleet.retried)
				assert.Equal(c.t, Placed{Name: "web.h2.1", Service: "web", Ordinal: 1, Host: "h2", Rack: "r2"}, result.Plan.Daemons[1])
				assert.Empty(c.t, result.Plan.Pending)
			},
		},
		"the same spec changes nothing":   {given: given{running(web)}, when: apply(web), events: none, steps: none, then: watches("web")},
		"other services are not reported": {given: given{running(web), did(apply(other))}, when: apply(web), steps: none, then: watches("web")},
		"a new command is a rollout, which forgets the last one": {
			given: given{running(web), storedWeb(func(s *spec.Service) { s.Ungated, s.RolledBack = true, &spec.Rollback{} })},
			when:  apply(web + "  env: {A: b}\n"), steps: []string{"update web.h1.0", "update web.h2.1"},
			then: func(c *cluster, _ Result) {
				assert.False(c.t, c.service("web").Ungated)
				assert.Nil(c.t, c.service("web").RolledBack)
			},
		},
		"daemons with no host are pending": {
			when: apply(placed(web, "count: 2, label: gpu")),
			then: func(c *cluster, result Result) { assert.Equal(c.t, 2, result.Plan.Pending[0].Count) },
		},
		"a failed removal gets another try": {
			given: given{running(web), storedDaemon("web.h1.0", func(d *spec.Daemon) { d.HookError = "exit 1" })}, when: apply(web),
			then: func(c *cluster, _ Result) { assert.Empty(c.t, c.daemon("web.h1.0").HookError) },
		},
		"bad YAML":                 {when: apply("service_type: [\n"), refused: refusal{Invalid, "f.yaml"}},
		"a source with no hash":    {when: apply(withSource), refused: refusal{Invalid, "no hash for ./bin"}},
		"an artifact on no server": {when: apply(withArtifact()), refused: refusal{Invalid, "is on no server"}},
		"a source with one": {
			given: given{func(c *cluster) { c.artifacts.stored[artifactHash] = true }},
			when:  call((*Control).Apply, ApplyRequest{Files: []SpecFile{{Text: withSource, Sources: map[string]string{"./bin": artifactHash}}}}), then: watches("web"),
		},
		"a dry run needs no artifact": {when: apply(withArtifact()), opts: Options{DryRun: true}, steps: []string{"add web.h1.0", "add web.h2.1"}},
		"the driver cannot say": {
			given: given{func(c *cluster) { c.fleet.driverErr = spec.ErrUnavailable }}, when: apply(mds), refused: refusal{Unavailable, "f.yaml:1"},
		},
		"a missing secret": {when: apply(web + usesSecret), refused: refusal{Invalid, "f.yaml:1: "}},
		"a service that is being deleted": {
			given: given{running(web), did(removeService(RemoveRequest{Name: "web"}))}, when: apply(web), refused: refusal{Invalid, "is being deleted"},
		},

		"fewer daemons":            {given: given{running(web)}, when: apply(placed(web, "count: 1")), asks: "leave web with 1 of its 2 daemons"},
		"as many as max-remove":    {given: given{running(web)}, when: applyAtMost(1, placed(web, "count: 1")), steps: []string{"remove web.h2.1"}},
		"more than max-remove":     {given: given{running(web)}, when: applyAtMost(1, placed(web, "count: 0")), refused: refusal{Invalid, "--max-remove is 1"}},
		"a crowded host":           {when: apply(placed(web, "count_per_host: 101, hosts: [h1]")), asks: "put 101 daemons of web on h1", warnings: []string{"more than 100"}},
		"a host that is just full": {when: apply(placed(web, "count_per_host: 100, hosts: [h1]")), warnings: none},
		"a host that is crowded already": {
			given: given{running(placed(web, "count_per_host: 101, hosts: [h1]"))}, when: apply(placed(web, "count_per_host: 101, hosts: [h1]")), warnings: none,
		},
		"more daemons than a cluster may have": {when: apply(tooMany...), refused: refusal{Invalid, "lower a count"}},

		"a template that does not render": {when: apply(web + byLabel), refused: refusal{Invalid, "zone"}},
		"a new spec that does not render": {given: given{running(web)}, when: apply(web + byLabel), refused: refusal{Invalid, "zone"}},
		"a new daemon that does not render": {
			given: given{did(label("h1", "zone=a")), did(label("h2", "zone=b")), running(web + byLabel)},
			when:  apply(placed(web, "count: 3") + byLabel), refused: refusal{Invalid, "zone"},
		},
		"a label that a template needs": {
			given: given{did(label("h1", "zone=a")), running(placed(web, "hosts: [h1]") + byLabel)}, when: label("h1", "zone-"), refused: refusal{Invalid, "zone"},
		},
		"a label on the host of a service that is broken already": {
			given: given{did(label("h1", "zone=a")), running(placed(web, "hosts: [h1]") + byLabel), storedHost("h1", func(h *inventory.Host) { h.Labels = nil })},
			when:  label("h1", "ssd"), events: []string{"HostChanged h1"},
		},
		"a port that a neighbour has": {
			given: given{running(placed(web, "hosts: [h1]")+"  ports: {http: 80}\n", placed(other, "hosts: [h1]")+"  ports: {http: 81}\n")},
			when:  apply(placed(web, "hosts: [h1]") + "  ports: {http: 81}\n"), refused: refusal{Invalid, "would both have port 81 on h1"},
		},
		"a port that is taken only on another host": {
			given: given{running(placed(web, "hosts: [h1]")+"  ports: {http: 80}\n", placed(other, "hosts: [h2]")+"  ports: {http: 81}\n")},
			when:  apply(placed(web, "hosts: [h1]") + "  ports: {http: 81}\n"), steps: []string{"update web.h1.0"},
		},

		"stateful cannot change under daemons": {given: given{running(web)}, when: apply(web + "  stateful: true\n"), refused: refusal{Invalid, "cannot change while web has daemons"}},
		"nor can data_dir":                     {given: given{running(db)}, when: apply(db + "  data_dir: /srv/db\n"), refused: refusal{Invalid, "cannot change while db has daemons"}},
		"nor under retired data":               {given: retired, when: apply(db + "  data_dir: /srv/db\n"), refused: refusal{Invalid, "has data from a spec with another"}},
		"retired data is returned to":          {given: retired, when: apply(db), steps: []string{"add db.h1.0", "add db.h2.1"}},
		"a data_dir inside another's": {
			given: given{running(db + "  data_dir: /srv/db\n")}, when: apply(web + "  data_dir: /srv/db/db.0/web\n"), refused: refusal{Invalid, "inside a data folder of db"},
		},
	})
}

func TestApplyOfHosts(t *testing.T) {
	testRules(t, map[string]rule{
		"a new host is logged in to, and gets daemons in the same write": {
			when: apply(hostSpec("h4", ""), placed(web, "hosts: [h4]")), steps: []string{"add web.h4.0"}, then: loggedInTo("h4"),
		},
		"a host that is reached as before is not": {when: apply(hostSpec("h1", "labels: [ssd]\n")), events: []string{"HostChanged h1"}, then: loggedInTo()},
		"a host that fails stops the whole write": {
			given: given{unreachable("h4")}, when: apply(web, hostSpec("h4", "")), refused: refusal{Unavailable, "f.yaml:6: h4: "},
		},
		"two hosts swap their addresses": {
			when: apply(hostSpec("h1", "addr: h2\n"), hostSpec("h2", "addr: h1\n")), events: []string{"HostChanged h1", "HostChanged h2"},
		},
		"a host takes the address of one that stays": {
			when: apply(hostSpec("h1", ""), hostSpec("h4", "addr: h1\n")), refused: refusal{Invalid, "enrolled twice"},
		},
		"a new host is the machine of one that stays": {
			given: given{hostSeen("h1", status.Host{Machine: "m"}), isTheMachine("h4")},
			when:  apply(hostSpec("h1", ""), hostSpec("h4", "")), refused: refusal{Invalid, "two names for one machine"},
		},
		"a stated supervisor replaces the one that was found": {
			when: apply(hostSpec("h1", "supervisor: process\n")), then: func(c *cluster, _ Result) { assert.EqualValues(c.t, "process", c.host("h1").Supervisor) },
		},
		"a check that is overtaken is repeated": {given: given{overtaken(1)}, when: apply(hostSpec("h4", "")), then: loggedInTo("h4", "h4")},
		"a status that is not stated stays": {
			given: given{hostHasStatus("h1", inventory.Cordoned)}, when: apply(hostSpec("h1", "")), then: h1HasStatus(inventory.Cordoned),
		},
		"a stated maintenance asks the gate": {
			given: given{running(web)}, when: apply(hostSpec("h1", "status: maintenance\n")), steps: []string{"update web.h1.0"}, then: askedGateAbout("web.h1.0"),
		},
		"but only once": {
			given: given{running(web), hostHasStatus("h1", inventory.Maintenance)}, when: apply(hostSpec("h1", "status: maintenance\n")), then: askedGateAbout(),
		},
		"a host that is being retired": {given: given{hostHasStatus("h1", inventory.Offline)}, when: apply(hostSpec("h1", "")), refused: refusal{Invalid, "is being retired"}},
	})
}

func TestDryRun(t *testing.T) {
	const peersFile = "  files: [{path: peers, on_change: restart, content: '{{len .Peers}}'}]\n"
	dry := Options{DryRun: true}
	testRules(t, map[string]rule{
		"has the diff of the specs": {
			given: given{running(web)}, when: apply(placed(web, "count: 3"), hostSpec("h3", "")), opts: dry,
			then: func(c *cluster, result Result) {
				assert.Subset(c.t, result.Plan.Diff, []string{"--- host h3", "--- web", "-  count: 2", "+  count: 3"})
			},
		},
		"has the steps of every service": {given: given{did(apply(web))}, when: label("h3", "ssd"), opts: dry, steps: []string{"add web.h1.0", "add web.h2.1"}},
		"a write has no diff and no preview of restarts": {
			given: given{running(web + peersFile)}, when: scale("web", 3), steps: []string{"add web.h3.2"},
			then: func(c *cluster, result Result) { assert.Empty(c.t, result.Plan.Diff) },
		},
		"has the restarts that a file asks for": {
			given: given{running(web + peersFile)}, when: scale("web", 3), opts: dry, steps: []string{"add web.h3.2", "update web.h1.0", "update web.h2.1"},
		},
		"but none for a daemon that goes": {
			given: given{running(web + peersFile)}, when: scale("web", 1), opts: dry, steps: []string{"remove web.h2.1", "update web.h1.0"},
		},
		"nor for a file that stays as it is": {given: given{running(web + peersFile)}, when: scale("web", 2), opts: dry, steps: none},
	})
}

func TestExportLeavesOutWhatIsLeavingAndAppliesAsNoChange(t *testing.T) {
	c := rule{given: given{running(web, db), did(removeService(RemoveRequest{Name: "db"})), hostHasStatus("h3", inventory.Offline)}}.setUp(t)
	text := Export(c.store.State())
	assert.NotContains(t, text, "db")
	assert.NotContains(t, text, "h3")
	result, err := apply(text)(c, Options{})
	require.NoError(t, err)
	assert.False(t, result.Changed)
	assert.Equal(t, "2 hosts and 1 service", result.Subject)

	one, err := ExportService(c.store.State(), "web")
	require.NoError(t, err)
	assert.Contains(t, one, "serve")
	_, err = ExportService(c.store.State(), "wed")
	requireRefusal(t, refusal{NotFound, `unknown service "wed"`}, err)
}

func TestAWriteIsNotHeldToAServiceWhoseNewDaemonItOnlyShifts(t *testing.T) {
	c := newCluster(t, store.Format)
	did(apply(placed(web, "count: 1")))(c)
	// This one is planned first, and takes the host that web's daemon would have had.
	result, err := apply(strings.Replace(placed(web, "count: 1"), "web", "api", 1))(c, Options{})
	require.NoError(t, err)
	assert.Equal(t, []string{"add api.h1.0"}, stepsOf(result))
	assert.Equal(t, []string{"api"}, result.Services)
}
