package generic

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v4"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/spec/specfile"
)

// fleet has hosts h0 to h5, two to a rack.
type fleet struct {
	hosts     []inventory.Host
	services  []spec.Service
	revisions []spec.Revision
	daemons   []spec.Daemon
	secrets   map[string]string
}

// Package drivers imports this one, so these tests cannot have it register the driver.
func init() { services.Register(Driver{}) }

func newFleet(t *testing.T, specs string) *fleet {
	t.Helper()
	f := &fleet{secrets: map[string]string{"key": "hunter2"}}
	for i := range 6 {
		f.hosts = append(f.hosts, inventory.Host{
			Name: fmt.Sprint("h", i), Addr: fmt.Sprint("127.0.1.", i), Rack: fmt.Sprint("r", i/2), Datacenter: "east", Dir: "/orchd",
		})
	}
	set, err := specfile.Read(specfile.Source{Name: "f", Text: []byte(specs)})
	require.NoError(t, err)
	for _, at := range set.Services {
		f.services = append(f.services, at.Value)
		f.revisions = append(f.revisions, spec.Revision{Service: at.Value.Name(), Number: 1, Config: at.Value.RevisionConfig()})
	}
	return f
}

// add gives the service one daemon on each host, with ordinals in that order.
func (f *fleet) add(service string, hosts ...int) {
	for ordinal, host := range hosts {
		d := spec.NewDaemon(service, ordinal, f.hosts[host], "")
		d.Revision = 1
		f.daemons = append(f.daemons, d)
	}
}

func find[T any](items []T, match func(T) bool) (found T, exists bool) {
	if i := slices.IndexFunc(items, match); i >= 0 {
		return items[i], true
	}
	return found, false
}

func (f *fleet) Host(name string) (inventory.Host, bool) {
	return find(f.hosts, func(h inventory.Host) bool { return h.Name == name })
}

func (f *fleet) Service(name string) (spec.Service, bool) {
	return find(f.services, func(svc spec.Service) bool { return svc.Name() == name })
}

func (f *fleet) ServiceNames() (names []string) {
	for _, svc := range f.services {
		names = append(names, svc.Name())
	}
	return names
}

func (f *fleet) RevisionsOf(service string) []spec.Revision {
	return slices.DeleteFunc(slices.Clone(f.revisions), func(r spec.Revision) bool { return r.Service != service })
}

func (f *fleet) DaemonsOf(service string) []spec.Daemon {
	return slices.DeleteFunc(slices.Clone(f.daemons), func(d spec.Daemon) bool { return d.Service != service })
}

func (f *fleet) Value(name string) (string, error) {
	if value, ok := f.secrets[name]; ok {
		return value, nil
	}
	return "", errors.New("no secret " + name)
}

func (*fleet) Redact(_, text string) string { return text }

func (f *fleet) describe(daemon int, previous *services.Rendering) *services.Rendering {
	return services.NewWorld(f, f).Render(Driver{}, f.daemons[daemon], previous)
}

// trial takes the fleet's daemons for the end of a plan.
func (f *fleet) trial() *services.Trial {
	return services.NewTrial(f, f.DaemonsOf, f)
}

func (f *fleet) process(t *testing.T, daemon int) spec.Process {
	t.Helper()
	described := f.describe(daemon, nil)
	require.NoError(t, described.Err)
	return described.Process
}

// printing is a service whose one argument is the template.
func printing(service, template string) string {
	return fmt.Sprintf("---\n{service_type: %s, spec: {ports: {http: 80}, command: [echo, %q]}}\n", service, template)
}

func TestPeersAreTheJoinedAndTheJoiningButNeverThePlanned(t *testing.T) {
	f := newFleet(t, printing("db", "{{range .Peers}}{{.Ordinal}}{{end}}")+printing("lb", `{{range members "db"}}{{.Ordinal}}{{end}}`))
	f.add("db", 0, 1, 2, 3, 4, 5)
	f.daemons[0].Stage, f.daemons[2].Stage, f.daemons[3].Stage = spec.StagePreparing, spec.StageJoining, spec.StagePlanned
	f.daemons[4].Stage, f.daemons[5].Stage = spec.StageRemoving, spec.StageLeaving
	f.add("lb", 0)
	slices.Reverse(f.daemons)
	got := map[string]string{}
	for i, d := range f.daemons {
		got[d.Name] = f.process(t, i).Command[1]
	}
	assert.Equal(t, map[string]string{
		"db.h1.1": "125", "db.h2.2": "125", "db.h5.5": "125", "lb.h0.0": "125",
		"db.h0.0": "0125", "db.h3.3": "1235", "db.h4.4": "1245",
	}, got)
}

func TestSeedsAreTheLowestOrdinalOfEachRack(t *testing.T) {
	f := newFleet(t, printing("db", "{{range .Seeds}}{{.Name}} {{end}}"))
	f.add("db", 1, 0, 3, 2, 4, 5)
	slices.Reverse(f.daemons)
	assert.Equal(t, "db.h1.0 db.h3.2 db.h4.4 ", f.process(t, 0).Command[1])
	f.hosts[0].Datacenter, f.daemons[3].Stage = "west", spec.StagePlanned
	assert.Equal(t, "db.h1.0 db.h0.1 db.h2.3 db.h4.4 ", f.process(t, 0).Command[1])
}

func TestPortsFollowTheSlotAndTheRevision(t *testing.T) {
	f := newFleet(t, printing("web", "{{.Ports.http}}:{{range .Peers}} {{.Ports.http}}{{end}}"))
	f.add("web", 0, 0, 1)
	f.daemons[1].Slot, f.daemons[2].Revision = 1, 2
	f.revisions = append(f.revisions, spec.Revision{Service: "web", Number: 2, Config: Config{
		Command: []string{"echo", "{{range .Peers}} {{.Ports.admin}}{{end}}"}, Ports: map[string]int{"http": 90, "admin": 70},
	}})
	assert.Equal(t, "81: 80 81 90", f.process(t, 1).Command[1])
	assert.Equal(t, " 70 71 70", f.process(t, 2).Command[1], "a new port renders for peers that lack it yet")
}

func TestTheCassandraExampleOverThreeRacks(t *testing.T) {
	example, err := os.ReadFile("../../../examples/cassandra.yaml")
	require.NoError(t, err)
	f := newFleet(t, string(example))
	seedsOf := func(daemon int) string {
		var config struct {
			Providers []struct{ Parameters []struct{ Seeds string } } `yaml:"seed_provider"`
		}
		require.NoError(t, yaml.Unmarshal([]byte(f.process(t, daemon).Files[1].Content), &config))
		return config.Providers[0].Parameters[0].Seeds
	}
	f.add("cassandra", 0, 2, 4, 1, 3, 5)
	for i, rack := range []string{"r0", "r1", "r2", "r0", "r1", "r2"} {
		file := f.process(t, i).Files[0]
		assert.Equal(t, "conf/cassandra-rackdc.properties", file.Path)
		assert.Equal(t, "dc=east\nrack="+rack+"\n", file.Content)
	}
	assert.Equal(t, "127.0.1.0:7000,127.0.1.2:7000,127.0.1.4:7000", seedsOf(5))
	assert.Equal(t, "127.0.1.0:7000,127.0.1.4:7000", seedsOf(1), "a seed leaves itself out")

	f.daemons, f.hosts[0].Datacenter = f.daemons[:1], ""
	assert.Equal(t, "127.0.1.0:7000", seedsOf(0))
	assert.Equal(t, "dc=dc1\nrack=r0\n", f.process(t, 0).Files[0].Content)
}
