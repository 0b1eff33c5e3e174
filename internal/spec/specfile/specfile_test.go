package specfile

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/services/ceph"
	_ "github.com/orchd/orchd/internal/services/drivers" // registers the drivers
	"github.com/orchd/orchd/internal/services/generic"
	"github.com/orchd/orchd/internal/spec"
)

var someHash = strings.Repeat("ab", 32)

func read(text string) (Set, error) {
	return Read(Source{Name: "f", Text: []byte(text), Beside: anything{}})
}

func readFile(t *testing.T, path string) Set {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	set, err := read(string(text))
	require.NoError(t, err, path)
	return set
}

func TestEveryFieldLandsInItsPlace(t *testing.T) {
	set := readFile(t, "testdata/every-field.yaml")
	require.Len(t, set.Hosts, 1)
	assert.Equal(t, At[inventory.Host]{Position: "f:1", Value: inventory.Host{
		Name: "h1", Addr: "192.0.2.11", Datacenter: "dc1", Rack: "r1", Labels: inventory.Labels{"mds": "", "disk": "ssd"},
		Taints: []inventory.Taint{{Key: "dedicated", Value: "workers", Effect: inventory.NoSchedule}},
		SSH:    inventory.SSH{User: "ops", Port: 2222}, Status: inventory.Cordoned,
	}}, set.Hosts[0])

	require.Len(t, set.Services, 3)
	assert.Equal(t, spec.Service{Type: "mds", ID: "myfs", Revision: 1, Config: ceph.MDSConfig{}, Placement: spec.Placement{
		Count: new(3), Label: inventory.Label{Key: "mds"}, Selector: "disk in (ssd,nvme),!legacy", Hosts: []string{"h1", "h2"},
		HostPattern: spec.HostPattern{Pattern: "h*"}, Racks: []string{"r1", "r2", "r3"},
		Tolerations: []inventory.Toleration{{Key: "dedicated", Operator: "Equal", Value: "workers", Effect: inventory.NoSchedule}},
		Prefer:      "disk=nvme", Avoid: []string{"rgw.east"}, MaxPerHost: 1, MaxPerRack: 2, Spread: spec.Strict, MaxSkew: 3, SpreadBy: "rack",
	}}, set.Services[0].Value)

	const second = spec.Duration(time.Second)
	assert.Equal(t, spec.Service{
		Type: "web", ID: "blue", Revision: 1, Placement: spec.Placement{Count: new(6)},
		Config: generic.Config{
			Command: []string{"bin/web", "--listen", "{{.Host.Addr}}:{{.Ports.http}}"},
			Env:     map[string]string{"MODE": "live"}, User: "www-data", Ports: map[string]int{"http": 8080},
			Files:     []generic.FileTemplate{{Path: "web.conf", Content: "rack = {{.Host.Rack}}", Mode: 0o640, OnChange: spec.Reload}},
			Artifacts: []spec.Artifact{{SHA256: someHash, Path: "bin/web"}, {SHA256: someHash, Path: ".", Extract: true}},
			Stop:      generic.Stop{Stop: spec.Stop{Signal: "TERM", Timeout: 30 * second}, Drain: new(5 * second)}, ReloadSignal: "HUP",
			Limits: spec.Limits{OpenFiles: 65536, Memory: 2 << 30, CPU: 200}, Stateful: true, DataDir: "/srv/web",
			Health:   generic.Health{Check: spec.Check{HTTP: "http://{{.Host.Addr}}:{{.Ports.http}}/"}, RestartAfter: 60 * second},
			Validate: []string{"bin/web", "--check"},
			Hooks:    generic.Hooks{BeforeAdd: []string{"join"}, BeforeRemove: []string{"leave", "now"}, BeforeRollout: []string{"migrate"}},
		},
		Update: spec.Update{MaxUnavailable: spec.Portion{Count: 2}, MinReady: new(second), Deadline: 120 * second, AutoRollback: new(true),
			Canary: spec.Portion{Percent: 25}, Promote: "10m"},
		ReplaceAfter: "15m", Unmanaged: true, After: []string{"db", "mds.myfs"},
	}, set.Services[1].Value)
	assert.Equal(t, &spec.Job{Schedule: "30 2 * * *", TimeZone: "Europe/Berlin", Timeout: 3600 * second, Retries: 2}, set.Services[2].Value.Job)

	require.Len(t, set.Daemons, 1)
	assert.Equal(t, Daemon{Service: "mds.myfs", Ordinal: 4, Host: "h1", State: Failed, Active: true}, set.Daemons[0].Value)
	assert.ErrorContains(t, set.ForCluster(), set.Daemons[0].Position+": a daemon document is only for orchctl simulate")
}

func TestAJumpHostIsReadAndChecked(t *testing.T) {
	set, err := Read(Source{Name: "f", Text: []byte("service_type: host\nhostname: h\nssh: {user: ops, jump: 'outer, me@[::1]:2222'}")})
	require.NoError(t, err)
	assert.Equal(t, "[ops@outer:22 me@[::1]:2222 ops@h:22]", fmt.Sprint(set.Hosts[0].Value.Hops()))
	_, err = Read(Source{Name: "f", Text: []byte("service_type: host\nhostname: h\nssh: {jump: 'bastion:ssh'}")})
	assert.ErrorContains(t, err, `f:3: ssh.jump: jump host "bastion:ssh" is not [USER@]HOST[:PORT]: its port`)
}

func TestTheExamplesAreSound(t *testing.T) {
	paths, err := filepath.Glob("../../../examples/*.yaml")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		set := readFile(t, path)
		assert.Positive(t, len(set.Hosts)+len(set.Services), path)
	}
}

func TestSpellingsOfOneDocument(t *testing.T) {
	const host, web = "service_type: host\nhostname: h1\n", "service_type: web\nspec:\n  command: [x]\n"
	assertReadAlike(t, map[string][]string{
		host:                            {host + "addr: h1\nssh: {user: root, port: '22'}\nlabels:\nstatus: ''", "[{service_type: host, hostname: h1}]"},
		host + "labels: [a, v=1.10]":    {host + "labels: {a: , v: 1.10}", host + "labels: [a, {v: 1.10}]", host + "labels: a\nlocation: {v: 1.10}"},
		web:                             {web + "service_id: ''", "service_type: web\nspec: {command: x, env: {}, files: [], health: {}}"},
		web + "placement: {count: 3}":   {web + "placement: 3", web + `placement: {count: "3"}`, web + "placement: {<<: {count: 3}}"},
		web + "placement: 2 label:a h1": {web + "placement: {count: 2, label: a, hosts: [h1, h1]}"},
		web + "placement: regex:h.":     {web + "placement: {host_pattern: {pattern: h., pattern_type: regex}}", web + "placement: {host_pattern: 'regex:h.'}"},
		web + "  stateful: true":        {web + "  stateful: Yes", web + `  stateful: "true"`},
		web + "  stop: {signal: INT, timeout: 1m}":   {web + "  stop: {signal: sigint, timeout: 60}"},
		web + "  env: {A: '1.10', B: '1.10'}":        {web + "  env: {A: &v 1.10, B: *v}"},
		web + "  files: [{path: a/b, mode: '0640'}]": {web + "  files: {path: ./a//b, mode: 640}"},
	})
}

func TestArgumentsStayAsTyped(t *testing.T) {
	set, err := read("service_type: web\nservice_id: 1.10\nspec: {command: [x, 1.10, 010, null, ~, yes, '']}")
	require.NoError(t, err)
	assert.Equal(t, "web.1.10", set.Services[0].Value.Name())
	assert.Equal(t, []string{"x", "1.10", "010", "null", "~", "yes", ""}, set.Services[0].Value.Config.(generic.Config).Command)
}

// assertReadAlike checks that each of the other texts gives what its plain one does.
func assertReadAlike(t *testing.T, spellings map[string][]string) {
	t.Helper()
	for plain, others := range spellings {
		want, err := read(plain)
		require.NoError(t, err, plain)
		for _, text := range others {
			got, err := read(text)
			assert.NoError(t, err, text)
			assert.Equal(t, want, got, text)
		}
	}
}

// anything is a Beside that has whatever a spec names.
type anything struct{}

func (anything) Hash(string) (string, error) { return someHash, nil }

func (anything) Text(source string) (string, error) { return "the text of " + source, nil }

func (anything) Image(source spec.ImageSource) (spec.Image, error) {
	platform := spec.Platform{Arch: "amd64", Layers: []string{someHash}, Cmd: []string{"serve", "{{ no template"}, Env: []string{"A=1.10"}}
	if source.Archive == "volume.tar" {
		platform.Volumes = []string{"/var/lib/db"}
	}
	return spec.Image{Ref: source.Ref, Platforms: []spec.Platform{platform}}, nil
}
