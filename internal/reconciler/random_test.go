package reconciler

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/lifecycle"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/sshexec"
	"github.com/orchd/orchd/internal/status"
	"github.com/orchd/orchd/internal/store"
)

// randomSpecs take a count and a version. The services share a port, avoid each other, and list each other's members.
var randomSpecs = map[string]string{
	"a": "placement: %d\nreplace_after: 30s\nspec: {command: [v%d], ports: {http: 80}, health: {tcp: 80}}",
	"b": `placement: {count: %d, avoid: [db]}
spec:
  command: [v%d]
  ports: {http: 80}
  files: [{path: conf, on_change: restart, content: '{{secret "key"}} {{range members "db"}}{{.Host.Addr}}{{end}}'}]`,
	"db": "placement: %d\nupdate: {deadline: 24h}\n" +
		"spec: {stateful: true, command: [v%d], hooks: {before_add: [add], before_remove: [remove], ok_to_stop: [ok]}}",
}

var randomServices = []string{"a", "b", "db", mds}

// randomRun makes the writes that verbs make, and the faults that hosts and drivers have.
type randomRun struct {
	*world
	*rand.Rand
}

func (r randomRun) oneOf(choices ...string) string { return choices[r.IntN(len(choices))] }

// step returns what it has done.
func (r randomRun) step() string {
	host := fmt.Sprint("h", 1+r.IntN(6))
	service := r.oneOf(randomServices...)
	action := r.oneOf("apply", "apply", "apply", "fault", "fault", "mend", "mend", "elect", "maintenance",
		"pause", "pause service", "resume", "resume", "restart", "delete", "secret", "address", "rack", "retire", "enrol", "kill")
	switch action {
	case "apply":
		r.applyAny(service)
	case "fault":
		r.fault(r.oneOf("net "+host, "reach "+host, "reply "+host, "gate", "release", "observe", "hook", "configure", "revision 2"), sshexec.ErrInterrupted)
	case "mend":
		r.with(func() { clear(r.faults) })
	case "elect":
		r.elect()
	case "maintenance":
		r.editHost(host, func(h *inventory.Host) {
			if h.Status != inventory.Offline {
				enterMaintenance(h)
			}
		})
	case "pause":
		r.edit(func(s *store.State) { s.Cluster.Paused = true })
	case "pause service":
		r.editService(service, func(svc *spec.Service) { svc.Paused = true })
	case "resume":
		r.resume()
	case "restart":
		r.editService(service, func(svc *spec.Service) { svc.RestartRequest++ })
	case "delete":
		r.editService(service, func(svc *spec.Service) { svc.Deleting, svc.Purge = true, true })
	case "secret":
		r.setSecret("key", fmt.Sprint(r.Int()))
	case "address":
		r.editHost(host, func(h *inventory.Host) { h.Addr = r.oneOf("127.0.0.2", "127.0.0.3") })
	case "rack":
		r.editHost(host, func(h *inventory.Host) { h.Rack = r.oneOf("r1", "r2", "r3") })
	case "retire":
		r.retire(host)
	case "enrol":
		r.enrol(host)
	case "kill":
		r.with(func() { clear(r.running[host]) })
	}
	return fmt.Sprintf("%s (%s, %s)", action, service, host)
}

func (r randomRun) applyAny(service string) {
	if service != mds {
		r.applyAs(service, fmt.Sprintf(randomSpecs[service], r.IntN(4), r.IntN(2)))
	} else if svc, _ := r.state().Service(mds); !svc.Deleting {
		r.place(fmt.Sprint(r.IntN(4)))
	}
}

// resume ends every pause and maintenance.
func (r randomRun) resume() {
	r.edit(func(s *store.State) {
		s.Cluster.Paused = false
		for svc := range s.Services.All() {
			svc.Paused = false
			s.Services.Put(svc)
		}
		for _, h := range s.Hosts.Where(func(h inventory.Host) bool { return h.Status == inventory.Maintenance }) {
			h.Status = inventory.NewHost(h.Name).Status
			s.Hosts.Put(h)
			for _, d := range s.DaemonsOn(h.Name) {
				s.Daemons.Put(lifecycle.BackFromMaintenance(d))
			}
		}
	})
}

func (r randomRun) retire(host string) {
	r.edit(func(s *store.State) {
		h, enrolled := s.Host(host)
		if !enrolled {
			return
		}
		for _, d := range s.DaemonsOn(host) {
			s.Dismiss(time.Now(), d, lifecycle.Removal{Abandoned: true})
		}
		h.Status = inventory.Offline
		s.Hosts.Put(h)
	})
}

func (r randomRun) enrol(host string) {
	r.edit(func(s *store.State) {
		if _, enrolled := s.Host(host); !enrolled {
			s.Hosts.Put(inventory.NewHost(host))
		}
	})
}

// outcome is all that the leader has stored, started and concluded.
type outcome struct {
	Version   uint64
	Log       []string
	BusyHosts []string
	Hosts     map[string]status.Host
	Facts     map[string]status.ServiceFacts
	Summaries map[string]status.Service
}

// outcome waits until nothing is left to do at this instant.
func (w *world) outcome() outcome {
	synctest.Wait()
	read := make(chan outcome)
	w.loop.inbox.post(func() { read <- w.readOutcome() })
	return <-read
}

// readOutcome runs on the loop's goroutine, whose memory it reads.
func (w *world) readOutcome() outcome {
	view := w.loop.view
	o := outcome{
		Version: w.state().Version,
		Hosts:   map[string]status.Host{}, Facts: map[string]status.ServiceFacts{}, Summaries: map[string]status.Service{},
	}
	w.with(func() { o.Log = slices.Clone(w.log) })
	for _, name := range view.State.Hosts.Keys() {
		o.Hosts[name] = view.Host(name)
		if w.loop.hosts[name].busy {
			o.BusyHosts = append(o.BusyHosts, name)
		}
	}
	for _, name := range view.State.ServiceNames() {
		o.Facts[name] = view.ServiceFacts(name)
		o.Summaries[name] = view.Service(name)
	}
	return o
}

// requireNothingMissed has the leader render, evaluate, plan and dispatch everything, with no time passing.
func (w *world) requireNothingMissed(history []string) {
	before := w.outcome()
	loop := w.loop
	loop.request(func() {
		loop.world = nil
		for _, svc := range loop.services {
			svc.version = 0
		}
		for _, d := range loop.daemons {
			d.rendering = nil
		}
	})
	require.Equal(w.t, before, w.outcome(), "after %q", history)
	w.takeLog()
}

func TestAfterAnyVerbsAndFaultsQueueingEverythingChangesNothing(t *testing.T) {
	pauses := []time.Duration{0, 30 * time.Millisecond, 200 * time.Millisecond, time.Second, 7 * time.Second, 40 * time.Second}
	for seed := range uint64(15) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			sixHosts(t, fmt.Sprintf(randomSpecs["a"], 2, 0), func(t *testing.T, w *world) {
				run := randomRun{w, rand.New(rand.NewPCG(seed, 5))}
				w.setSecret("key", "first")
				for _, service := range randomServices {
					run.applyAny(service)
				}
				var history []string
				for range 50 {
					history = append(history, run.step())
					time.Sleep(pauses[run.IntN(len(pauses))])
					w.requireNothingMissed(history)
				}

				w.with(func() { clear(w.faults) })
				run.resume()
				time.Sleep(5 * time.Minute)
				w.requireNothingMissed(history)
				for name, summary := range w.outcome().Summaries {
					require.NotEqual(t, spec.Working, summary.Progress, "%s: %s, after %q", name, summary.Reason, history)
				}
			})
		})
	}
}
