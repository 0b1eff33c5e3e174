package generic

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/spec/tmpl"
)

const database = `
service_type: db
spec:
  command: [db, "{{.Dir}}", "{{.DataDir}}", "{{.Bootstrap}}"]
  user: db
  stateful: true
  ports: {sql: 5432}
  env: {KEY: '{{secret "key"}}', CACHES: '{{len (members "cache")}}'}
  files:
    - {path: key, content: '{{secret "key"}}'}
    - {path: script, content: '{{secret "key"}}', mode: "0755"}
    - {path: plain, content: "{{.Name}}", on_change: reload}
  health: {tcp: "{{.Ports.sql}}"}
  hooks: {before_add: [join, "{{.Name}}", '{{len (members "registry")}}']}
`

func TestDescribe(t *testing.T) {
	f := newFleet(t, database)
	f.add("db", 2, 3)
	f.daemons[0].Bootstrap = true
	p := f.process(t, 0)
	assert.Equal(t, []string{"db", "/orchd/daemons/db.h2.0", "/orchd/data/db.0", "true"}, p.Command)
	assert.Equal(t, "false", f.process(t, 1).Command[3])
	for name, want := range map[string]string{"KEY": "hunter2", "CACHES": "0", "ORCH_RACK": "r1", "ORCH_DATACENTER": "east", "ORCH_DATA_DIR": "/orchd/data/db.0"} {
		assert.Equal(t, want, p.Getenv(name), name)
	}
	assert.Equal(t, []spec.File{
		{Path: "key", Content: "hunter2", Mode: 0o600, Owner: "db"},
		{Path: "script", Content: "hunter2", Mode: 0o700, Owner: "db"},
		{Path: "plain", Content: "db.h2.0", Mode: 0o644, Owner: "db", OnChange: spec.Reload},
	}, p.Files)
	assert.Equal(t, "127.0.1.2:5432", p.Health.TCP)
}

func TestWhatCannotRunIsAnError(t *testing.T) {
	for fields, want := range map[string]string{ //nolint:gosec // templates, not credentials
		`command: ["{{.Host.Labels.zone}}"]`:                       `no entry for key "zone"`,
		`command: ["{{if false}}x{{end}}"]`:                        "not a program",
		`command: x, env: {A: '{{secret "lost"}}'}`:                "no secret lost",
		`command: x, env: {A: '{{secret "nul"}}'}`:                 "env A: a process cannot be given a NUL",
		`command: x, env: {A: '{{secret "long"}}'}`:                "128 KiB",
		`command: x, health: {tcp: "{{.Host.Addr}}"}`:              "neither PORT nor HOST:PORT",
		`command: x, health: {tcp: 70000}`:                         "neither PORT nor HOST:PORT",
		`command: x, health: {http: "{{.Host.Addr}}/"}`:            "not an http://",
		`command: x, health: {http: "http://{{.Host.Addr}}:http"}`: "not an http://",
	} {
		f := newFleet(t, "{service_type: db, spec: {"+fields+"}}")
		f.secrets = map[string]string{"nul": "a\x00", "long": strings.Repeat("x", 128<<10)}
		f.add("db", 0)
		assert.ErrorContains(t, f.describe(0, nil).Err, want, fields)
	}
}

func TestADescriptionIsKeptUntilAnInputChanges(t *testing.T) {
	for name, try := range map[string]struct {
		change func(*fleet)
		kept   bool
	}{
		"nothing":                 {func(*fleet) {}, true},
		"an unused secret":        {func(f *fleet) { f.secrets["other"] = "x" }, true},
		"an unused host":          {func(f *fleet) { f.hosts[5].Addr = "::1" }, true},
		"an unrelated service":    {func(f *fleet) { f.add("web", 0) }, true},
		"a planned peer":          {func(f *fleet) { f.add("db", 4); f.daemons[3].Stage = spec.StagePlanned }, true},
		"a peer becomes ready":    {func(f *fleet) { f.daemons[1].Stage = spec.StageDeployed }, true},
		"its host is cordoned":    {func(f *fleet) { f.hosts[0].Status = inventory.Cordoned }, true},
		"its secret":              {func(f *fleet) { f.secrets["key"] = "x" }, false},
		"its secret goes":         {func(f *fleet) { delete(f.secrets, "key") }, false},
		"its bootstrap mark":      {func(f *fleet) { f.daemons[0].Bootstrap = true }, false},
		"its host's label":        {func(f *fleet) { f.hosts[0].Labels = inventory.Labels{"a": ""} }, false},
		"its host's folder":       {func(f *fleet) { f.hosts[0].Dir = "/home/ops" }, false},
		"a peer's address":        {func(f *fleet) { f.hosts[1].Addr = "::1" }, false},
		"a peer's rack":           {func(f *fleet) { f.hosts[1].Rack, f.hosts[1].Datacenter = "row", "1 east" }, false},
		"a peer goes":             {func(f *fleet) { f.daemons[1].Stage = spec.StageRemoving }, false},
		"a listed service's port": {func(f *fleet) { f.daemons[2].Slot = 1 }, false},
	} {
		f := newFleet(t, strings.Replace(database, "[db, ", `[db, "{{len .Peers}}", `, 1)+printing("cache", "")+printing("web", ""))
		f.hosts[1].Rack = "row 1"
		f.add("db", 0, 1)
		f.add("cache", 2)
		before := f.describe(0, nil)
		require.NoError(t, before.Err)
		try.change(f)
		assert.Equal(t, try.kept, f.describe(0, before) == before, name)
	}
}

func TestOnlyTemplatesThatCanSeeThePeersDependOnThem(t *testing.T) {
	for template, sees := range map[string]bool{
		"{{.Name}}.{{.Host.Addr}}": false, "$1 and a dot.": false,
		"{{len .Seeds}}": true, "{{len $.Peers}}": true, `{{printf "%v" .}}`: true, `{{$all := $}}{{printf "%v" $all}}`: true, `{{len (members "web")}}`: true,
	} {
		f := newFleet(t, printing("web", template))
		f.add("web", 0)
		before := f.describe(0, nil)
		require.NoError(t, before.Err, template)
		f.add("web", 1, 2, 3)
		assert.Equal(t, sees, f.describe(0, before) != before, template)
	}
}

func TestAFailureIsNotKept(t *testing.T) {
	f := newFleet(t, database)
	f.add("db", 0)
	clear(f.secrets)
	failed := f.describe(0, nil)
	require.Error(t, failed.Err)
	f.secrets["key"] = ""
	assert.NoError(t, f.describe(0, failed).Err)
}

func TestAHookGetsTheDaemonsEnvironmentButNoSecretArgument(t *testing.T) {
	f := newFleet(t, database)
	f.add("db", 0)
	w := services.NewWorld(f, f)
	hook, err := renderHook(w.Scope(f.daemons[0]), configOf(f.services[0]).Hooks.All()[0])
	require.NoError(t, err)
	assert.Equal(t, spec.Hook{Command: []string{"join", "db.h0.0", "0"}, Env: f.process(t, 0).Env}, hook)
	_, err = renderHook(w.Scope(f.daemons[0]), NamedHook{Name: "before_add", Command: []string{"join", `{{secret "key"}}`}})
	assert.ErrorIs(t, err, tmpl.ErrSecretExposed)
}

func TestUsesOf(t *testing.T) {
	assert.Equal(t, tmpl.Uses{Secrets: []string{"key"}, Services: []string{"cache", "registry"}}, configOf(newFleet(t, database).services[0]).uses())
}

func TestTryPlanReportsEachServicesFirstMistake(t *testing.T) {
	f := newFleet(t, printing("cache", "{{.Host.Labels.zone}}")+
		"---\n{service_type: db, spec: {command: x, hooks: {ok_to_stop: [x, '{{.Host.Labels.role}}']}}}\n"+
		printing("lb", `{{index (members "cach") 0}}`)+printing("untouched", "{{.Host.Labels.zone}}"))
	f.hosts[0].Labels = inventory.Labels{"zone": "a"}
	for _, svc := range f.services {
		f.add(svc.Name(), 0, 1, 2)
	}
	warnings, err := f.trial().Try([]string{"cache", "db", "lb"})
	assert.Equal(t, []string{"lb: its templates list the members of cach (did you mean cache?), which is no service"}, warnings)
	alike, _ := newFleet(t, printing("red", `{{members "redis"}}`)).trial().Try([]string{"red"})
	assert.Equal(t, []string{"red: its templates list the members of redis, which is no service"}, alike)
	require.Error(t, err)
	assert.Regexp(t, `^cache.h1.1: command: .*"zone"\ndb.h0.0: ok_to_stop: .*"role"$`, err.Error())
}
