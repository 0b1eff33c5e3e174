package scheduler

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/spec/specfile"
)

// Parts of a generic spec.
const (
	port80   = "ports: {http: 80}"
	stateful = "stateful: true, data_dir: /srv/data"
)

const (
	program    = "serve"
	threeByTwo = "h1 r1, h2 r1, h3 r2, h4 r2, h5 r3, h6 r3"
)

// world is a fleet in which every plan succeeds.
type world struct {
	Input
	t      *testing.T
	lastID spec.DaemonID
}

// newWorld reads hosts as "NAME [DATACENTER/]RACK EDIT...", with commas between them and "-" for no rack.
func newWorld(t *testing.T, hosts string) *world {
	w := &world{t: t}
	for text := range strings.SplitSeq(hosts, ",") {
		if words := strings.Fields(text); len(words) > 0 {
			w.addHost(words[0], words[1])
			w.edit(words[0], words[2:]...)
		}
	}
	return w
}

func (w *world) addHost(name, location string) {
	h := inventory.Host{Name: name, Rack: strings.TrimPrefix(location, "-")}
	if datacenter, rack, both := strings.Cut(location, "/"); both {
		h.Datacenter, h.Rack = datacenter, rack
	}
	w.Hosts = append(w.Hosts, Host{Host: h})
}

// edit takes a status, "unreachable", "bare" for a host without the program, "well" to undo those, a taint or a label.
func (w *world) edit(name string, edits ...string) {
	h := w.host(name)
	for _, edit := range edits {
		var err error
		switch {
		case edit == "cordoned" || edit == "draining" || edit == "maintenance":
			h.Status = inventory.Status(edit)
		case edit == "offline":
			h.Status, h.Unavailable = inventory.Offline, edit
		case edit == "unreachable":
			h.Unavailable = edit
		case edit == "bare":
			h.Lacks = []string{program}
		case edit == "well":
			h.Status, h.Unavailable, h.Lacks = "", "", nil
		case strings.Contains(edit, ":"):
			h.Taints, err = inventory.EditTaints(h.Taints, []string{edit})
		default:
			h.Labels, err = h.Labels.Edit([]string{edit})
		}
		require.NoError(w.t, err)
	}
}

func (w *world) host(name string) *Host {
	return &w.Hosts[slices.IndexFunc(w.Hosts, func(h Host) bool { return h.Name == name })]
}

func (w *world) service(name string) *Service {
	return &w.Services[slices.IndexFunc(w.Services, func(s Service) bool { return s.Name() == name })]
}

func (w *world) daemon(name string) *Daemon {
	return &w.Daemons[slices.IndexFunc(w.Daemons, func(d Daemon) bool { return d.Name == name })]
}

// set replaces a service. The placement and the parts of its spec are YAML.
func (w *world) set(name, placement string, parts ...string) {
	w.t.Helper()
	kind, id, hasID := strings.Cut(name, ".")
	text := fmt.Sprintf("service_type: %s\nplacement: {%s}\n", kind, placement)
	if hasID {
		text += "service_id: " + id + "\n"
	}
	if kind != "mds" {
		text += fmt.Sprintf("spec: {command: [%s], %s}\n", program, strings.Join(parts, ", "))
	}
	set, err := specfile.Read(specfile.Source{Name: name, Text: []byte(text)})
	require.NoError(w.t, err)
	w.Services = slices.DeleteFunc(w.Services, func(s Service) bool { return s.Name() == name })
	w.Services = append(w.Services, Service{Service: set.Services[0].Value, Program: program})
}

// run gives the service ordinals 0, 1, … on the hosts.
func (w *world) run(service, hosts string) {
	slots := map[string]int{}
	for ordinal, host := range strings.Fields(hosts) {
		d := spec.NewDaemon(service, ordinal, inventory.Host{Name: host}, "")
		d.Revision, d.Slot = 1, slots[host]
		slots[host]++
		w.assign(d)
	}
}

func (w *world) assign(d spec.Daemon) {
	w.lastID++
	d.ID, d.Stage = w.lastID, spec.StageDeployed
	w.Daemons = append(w.Daemons, Daemon{Daemon: d, Installed: true, Healthy: true})
}

// settle carries out a plan and returns it.
func (w *world) settle() Plan {
	plan := Schedule(w.Input)
	for _, svc := range plan.Services {
		for _, step := range svc.Steps {
			w.carryOut(step)
		}
	}
	return plan
}

func (w *world) carryOut(step Step) {
	switch d := step.Daemon; step.Action {
	case Add:
		w.assign(d)
		w.Volumes = slices.DeleteFunc(w.Volumes, func(v spec.Volume) bool { return v.Service == d.Service && v.Ordinal == d.Ordinal })
	case Remove:
		w.Daemons = slices.DeleteFunc(w.Daemons, func(other Daemon) bool { return other.ID == d.ID })
		if w.service(d.Service).Traits().Stateful && step.Successor == nil {
			w.Volumes = append(w.Volumes, spec.Volume{ID: d.ID, Service: d.Service, Ordinal: d.Ordinal, Host: d.Host, Fate: spec.Retire})
		}
	}
}

// place sets a service, settles, and returns that service's plan.
func (w *world) place(name, placement string, parts ...string) ServicePlan {
	w.t.Helper()
	w.set(name, placement, parts...)
	return w.settle().For(name)
}

// steps writes a plan as "+h1.0 -h2.1 ~h3.2", with a "?" for each pending daemon.
func steps(plan ServicePlan) string {
	var out []string
	for _, s := range plan.Steps {
		out = append(out, fmt.Sprint(map[Action]string{Add: "+", Remove: "-", Update: "~"}[s.Action], s.Daemon.Host, ".", s.Daemon.Ordinal))
	}
	return strings.Join(append(out, slices.Repeat([]string{"?"}, plan.Pending)...), " ")
}

// scenario is the steps that a service web takes, from daemons on the hosts in running.
type scenario struct{ name, hosts, running, placement, want string }

func runScenarios(t *testing.T, scenarios []scenario) {
	for _, s := range scenarios {
		t.Run(s.name, func(t *testing.T) {
			w := newWorld(t, s.hosts)
			w.run("web", s.running)
			require.Equal(t, s.want, steps(w.place("web", s.placement)))
			require.Empty(t, w.settle().For("web").Steps, "planning again")
		})
	}
}
