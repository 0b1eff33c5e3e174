package simulate

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/api/apiv1"
	_ "github.com/orchd/orchd/internal/services/drivers" // registers the drivers
	"github.com/orchd/orchd/internal/spec/specfile"
)

const stateful = "stateful: true, data_dir: /srv/data"

func web(placement, spec string) string {
	return fmt.Sprintf("{service_type: web, placement: {%s}, spec: {command: [serve], %s}}", placement, spec)
}

func daemon(ordinal int, host, fields string) string {
	return fmt.Sprintf("{service_type: daemon, service: web, ordinal: %d, host: %s, %s}", ordinal, host, fields)
}

// run plans the documents on h1 to h6, two to each of the racks r1 to r3.
func run(t *testing.T, loss Loss, documents ...string) (apiv1.Plan, error) {
	t.Helper()
	for i := range 6 {
		documents = append(documents, fmt.Sprintf("{service_type: host, hostname: h%d, location: {rack: r%d}, labels: [web]}", i+1, i/2+1))
	}
	set, err := specfile.Read(specfile.Source{Name: "fleet.yaml", Text: []byte(strings.Join(documents, "\n---\n"))})
	require.NoError(t, err)
	return Run(set, loss)
}

// steps writes a plan as "+h1.0 -h2.1", with a "?" for each pending daemon.
func steps(plan apiv1.Plan) string {
	var out []string
	for _, s := range plan.Steps {
		out = append(out, map[string]string{"add": "+", "remove": "-", "update": "~"}[s.Action]+strings.TrimPrefix(s.Daemon, "web."))
	}
	for _, pending := range plan.Pending {
		out = append(out, strings.Repeat("?", pending.Count))
	}
	return strings.Join(out, " ")
}

func TestRun(t *testing.T) {
	const offline = "{service_type: host, hostname: h0, location: {rack: r0}, labels: [web], status: offline}"
	for _, c := range []struct {
		name, want string
		documents  []string
	}{
		{"a fresh fleet", "+h1.0 +h3.1 +h5.2", []string{web("count: 3", "")}},
		{"a built-in service", "+mds.fs.h1.0 +mds.fs.h3.1", []string{"{service_type: mds, service_id: fs}"}},
		{"what exists is kept", "+h3.1", []string{web("count: 2", ""), daemon(0, "h2", "")}},
		{"a failed daemon goes first", "-h1.0", []string{web("count: 1", ""), daemon(0, "h1", "state: Failed"), daemon(1, "h3", "")}},
		{"an active one last", "-h1.0", []string{web("count: 1", ""), daemon(0, "h1", ""), daemon(1, "h3", "active: true")}},
		{"so does a pinned one", "-h1.0", []string{web("count: 1", ""), daemon(0, "h1", ""), daemon(1, "h3", "pinned: true")}},
		{"the ordinal of retired data is reused", "+h6.4", []string{web("count: 1", stateful), daemon(4, "h6", "state: Retired")}},
		{"a stateless service has none", "+h1.0", []string{web("count: 1", ""), daemon(4, "h6", "state: Retired")}},
		{"a daemon on an unknown host moves", "+h1.0 -h9.0", []string{web("count: 1", ""), daemon(0, "h9", "")}},
		{"an offline host receives nothing", "+h1.0 ?", []string{web("hosts: [h0, h1]", ""), offline}},
		{"an offline host keeps its daemon", "", []string{web("count: 1", ""), offline, daemon(0, "h0", "")}},
	} {
		t.Run(c.name, func(t *testing.T) {
			plan, err := run(t, Loss{}, c.documents...)
			require.NoError(t, err)
			assert.Equal(t, c.want, steps(plan))
		})
	}
}

func TestTheEndStateHasOldAndNewDaemonsWithTheirRacks(t *testing.T) {
	plan, err := run(t, Loss{}, web("count: 2", ""), daemon(0, "h6", ""))
	require.NoError(t, err)
	var placed []string
	for _, d := range plan.Daemons {
		placed = append(placed, d.Name+" "+d.Rack)
	}
	assert.Equal(t, []string{"web.h6.0 r3", "web.h1.1 r1"}, placed)
}

func TestDaemonsOnOneHostHoldOnePortEach(t *testing.T) {
	plan, err := run(t, Loss{}, web("count_per_host: 2, hosts: [h1]", "ports: {http: 80}"), daemon(1, "h1", ""), daemon(0, "h1", ""),
		"{service_type: api, placement: {hosts: [h1]}, spec: {command: [serve], ports: {http: 81}}}")
	require.NoError(t, err)
	require.Len(t, plan.Pending, 1)
	assert.Contains(t, plan.Pending[0].Reasons, "h1 has port 81 in use by web")
}

func TestLoss(t *testing.T) {
	const (
		oneOfThree = "web: it would lose 1 of its 3 daemons"
		withData   = " and their data; each successor needs orchctl daemon replace"
	)
	h1 := Loss{Hosts: []string{"h1"}}
	for _, c := range []struct {
		name          string
		loss          Loss
		documents     []string
		want, warning string
	}{
		{"a host", h1, []string{web("count: 3", "")}, "-h1.0 +h2.0", oneOfThree},
		{"a host with nothing on it", Loss{Hosts: []string{"h2"}}, []string{web("count: 3", "")}, "", ""},
		{"a rack", Loss{Racks: []string{"r1"}}, []string{web("count: 3", "")}, "-h1.0 +h4.0", oneOfThree},
		{"a rack under strict spread", Loss{Racks: []string{"r1"}}, []string{web("count: 3, spread: strict", "")}, "-h1.0 ?", oneOfThree},
		{
			"a rack and a host", Loss{Racks: []string{"r1"}, Hosts: []string{"h3"}}, []string{web("count: 4, max_per_host: 1", "")},
			"-h1.0 -h3.1 -h2.3 +h4.0 +h6.1 ?", "web: it would lose 3 of its 4 daemons",
		},
		{"data", h1, []string{web("count: 3", stateful)}, "-h1.0 +h2.3", oneOfThree + withData},
		{
			"a successor takes no retired ordinal", h1,
			[]string{web("count: 1", stateful), daemon(0, "h1", ""), daemon(1, "h3", ""), daemon(2, "h5", "state: Retired")},
			"-h1.0 +h2.3", "web: it would lose 1 of its 1 daemons" + withData,
		},
		{
			"replace_after: never", h1, []string{"{service_type: web, placement: {count: 3}, spec: {command: [serve]}, replace_after: never}"},
			"-h1.0 +h2.0", oneOfThree + "; with replace_after: never, each successor needs orchctl daemon replace",
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			plan, err := run(t, c.loss, c.documents...)
			require.NoError(t, err)
			assert.Equal(t, c.want, steps(plan))
			if c.warning == "" {
				assert.Empty(t, plan.Warnings)
			} else {
				assert.Contains(t, plan.Warnings, c.warning)
			}
		})
	}
}

func TestLossOfWhatIsNotThere(t *testing.T) {
	_, err := run(t, Loss{Racks: []string{"r9"}, Hosts: []string{"h11"}}, web("count: 1", ""))
	assert.ErrorContains(t, err, `"r9"`)
	assert.ErrorContains(t, err, `unknown host "h11"`)
}

func TestEveryBadDaemonDocumentIsReported(t *testing.T) {
	_, err := run(t, Loss{}, web("count: 1", ""), daemon(0, "h1", ""), daemon(0, "h2", "state: Retired"),
		"{service_type: daemon, service: webb, ordinal: 0, host: h1}")
	assert.ErrorContains(t, err, "fleet.yaml:5: ordinal 0 of web is given twice, first at fleet.yaml:3")
	assert.ErrorContains(t, err, `fleet.yaml:7: no document describes service "webb"`)
}

func TestTemplatesAreTriedOnThePlan(t *testing.T) {
	_, err := run(t, Loss{}, web("count: 1", `env: {PORT: '{{if eq .Host.Rack "r1"}}{{.Ports.admin}}{{end}}'}`))
	assert.ErrorContains(t, err, "web.h1.0: ")
	assert.ErrorContains(t, err, "admin")
}

func TestTheLossOfARackShowsWhetherTheRestHasRoom(t *testing.T) {
	var fleet string
	for i := range 3 {
		fleet += fmt.Sprintf("service_type: host\nhostname: h%d\nlocation: {rack: r%[1]d}\ncapacity: {memory: 8G}\nreserved: {memory: 1G}\n---\n", i)
	}
	for memory, pending := range map[string]string{"3G": "", "4G": "h1 is the nearest, short by 1G of memory"} {
		set, err := specfile.Read(specfile.Source{Text: []byte(fleet + "service_type: web\nplacement: 3\nspec: {command: [x], resources: {cpu: 1, memory: " + memory + "}}")})
		require.NoError(t, err)
		plan, err := Run(set, Loss{Racks: []string{"r0"}})
		require.NoError(t, err)
		assert.Contains(t, plan.Warnings, "resources are taken to fit on hosts whose documents give no capacity: h0, h1, h2")
		if pending == "" {
			assert.Empty(t, plan.Pending)
		} else if assert.Len(t, plan.Pending, 1) {
			assert.Contains(t, plan.Pending[0].Reasons[0], pending)
		}
	}
}
