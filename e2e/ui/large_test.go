//go:build e2e

package ui

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/ui"
)

// madeUp serves the real page with a map that the test edits.
type madeUp struct {
	mu      sync.Mutex
	fleet   apiv1.Map
	stale   bool
	version int
	changed chan struct{}
}

var madeUpHost = apiv1.Host{Facts: &apiv1.Facts{
	OS: "Debian GNU/Linux 12", Arch: "amd64", Kernel: "6.1.0", CPUs: 64, Memory: 256 << 30,
	Disks: []apiv1.Disk{{Path: "/dev/sda", Model: "MZ7LH480", Size: 480e9}, {Path: "/dev/sdb", Model: "ST16000NM", Size: 16e12, Rotational: true}},
}}

// openMadeUp has five daemons on each host, of twenty services.
func openMadeUp(t *testing.T, racks, hostsEach int) (*madeUp, *page) {
	const services, daemonsEach = 20, 5
	m := &madeUp{changed: make(chan struct{}), fleet: apiv1.Map{
		Cluster:  apiv1.Cluster{Leader: "s1", Servers: []apiv1.Server{{Name: "s1", Healthy: true}}},
		Problems: []apiv1.Problem{}, Warnings: []string{}, Events: []apiv1.Event{},
	}}
	each, n := racks*hostsEach*daemonsEach/services, 0
	for i := range services {
		m.fleet.Services = append(m.fleet.Services, apiv1.MapService{Pending: []apiv1.Pending{}, Warnings: []string{}, Service: apiv1.Service{
			Name: fmt.Sprint("svc", i), State: spec.ServiceRunning, Progress: spec.Done, Since: time.Now(), Wanted: each, Ready: each, Revision: 1,
			Reason: fmt.Sprintf("%d ready, %[1]d wanted", each),
		}})
	}
	for r := range racks {
		rack := apiv1.MapRack{Name: fmt.Sprint("r", r+1)}
		for h := range hostsEach {
			host := apiv1.MapHost{Name: fmt.Sprint("node", r*hostsEach+h+1), Reach: "online"}
			for range daemonsEach {
				service := fmt.Sprint("svc", n%services)
				host.Daemons = append(host.Daemons, apiv1.MapDaemon{
					Name: fmt.Sprint(service, ".", host.Name, ".", n/services), Service: service, Ordinal: n / services, State: spec.DaemonRunning, Revision: 1,
				})
				n++
			}
			rack.Hosts = append(rack.Hosts, host)
		}
		m.fleet.Racks = append(m.fleet.Racks, rack)
	}
	mux := http.NewServeMux()
	mux.Handle("/ui/", ui.Handler())
	mux.Handle("/v1/map", m)
	mux.HandleFunc("/v1/operations/7", func(w http.ResponseWriter, _ *http.Request) { _ = json.NewEncoder(w).Encode(madeUpOperation) })
	mux.HandleFunc("/v1/hosts/", func(w http.ResponseWriter, _ *http.Request) { _ = json.NewEncoder(w).Encode(madeUpHost) })
	mux.HandleFunc("/v1/daemons", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "[]") })
	mux.HandleFunc("/v1/events", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "[]") })
	mux.HandleFunc("/v1/ui/sessions", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"secret": "session"}`) })
	server := httptest.NewServer(mux)
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	p := newPage(t, server.URL)
	p.do(chromedp.Navigate(server.URL + "/ui/#login=link"))
	return m, p
}

func (m *madeUp) edit(change func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	change()
	close(m.changed)
	m.version, m.changed = m.version+1, make(chan struct{})
}

func (m *madeUp) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if changed := m.changed; r.Header.Get("If-None-Match") == fmt.Sprint(m.version) {
		m.mu.Unlock()
		select {
		case <-changed:
		case <-r.Context().Done():
		}
		m.mu.Lock()
	}
	if w.Header().Set("ETag", fmt.Sprint(m.version)); m.stale {
		w.Header().Set(apiv1.StaleHeader, "s2")
	}
	_ = json.NewEncoder(w).Encode(m.fleet) // the page may have gone
}

func (m *madeUp) loseHost(host *apiv1.MapHost) {
	host.Reach, host.Reason = "offline", "unreachable: connection refused"
	problem := apiv1.Problem{Subject: "host " + host.Name, Message: host.Reason, Since: time.Now(), Next: "orchctl host ls"}
	for i, d := range host.Daemons {
		host.Daemons[i].State = spec.DaemonUnknown
		problem.Affected = append(problem.Affected, apiv1.Affected{Daemon: d.Name, Service: d.Service})
	}
	m.fleet.Problems = append(m.fleet.Problems, problem)
}

func (p *page) mapFits() bool {
	return eval[bool](p.t, p, "map.scrollHeight <= map.clientHeight && document.documentElement.scrollWidth <= innerWidth")
}

func TestAThousandHostsFitOneScreenAndOnlyWhatChangesIsBuiltAgain(t *testing.T) {
	m, p := openMadeUp(t, 40, 25)
	p.prefer("dark")
	p.has(5000, ".chip")
	assert.True(t, p.mapFits())
	p.do(chromedp.Evaluate[chromedp.Void](all(".host") + ".forEach(node => node.seen = true)"))

	m.edit(func() {
		for i := range m.fleet.Racks[6].Hosts {
			m.loseHost(&m.fleet.Racks[6].Hosts[i])
		}
		m.fleet.Racks[30].Hosts[9].Daemons[2].State = spec.DaemonFailed
	})
	p.has(1, ".chip.bad")
	p.shows("#problems", "25 of its 25 hosts")
	p.shows("#problems .affected", "and 117 more")
	assert.Equal(t, 26, eval[int](t, p, all(".host")+".filter(node => !node.seen).length"))
	assert.True(t, p.mapFits(), "with the problems above it")
	p.shoot("thousand")

	p.choose("service", "svc7")
	p.has(250, ".chip.chosen")
	p.shoot("thousand-chosen")
	p.do(chromedp.SendKeys(chromedp.ID("find"), "node760"+kb.Enter))
	p.has(1, ".host.found")
	p.shows("#detail", "rack r31")
}

func TestAStaleAnswerIsMarkedUntilThereIsALeaderAgain(t *testing.T) {
	m, p := openMadeUp(t, 8, 20)
	p.shows("#verdict", "All well")
	p.choose("host", "node3")
	p.shows("#detail", "svc10.node3.0")
	p.shows("#detail", "/dev/sdb ST16000NM15T hdd")
	p.shows("#detail", "of 64 CPUs")
	p.shoot("middling")
	m.edit(func() { m.stale = true })
	p.shows("#banner", "the copy that s2 has")
	p.shows("#verdict", "No leader")
	m.edit(func() { m.stale = false })
	p.shows("#verdict", "All well")
	p.has(0, "#banner")

	p.do(chromedp.EmulateViewport(400, 800))
	p.eventually(func(c *assert.CollectT) { assert.True(c, p.mapFits(), "on a phone") })
	p.shoot("phone")
}

func TestALostHostIsOneProblemOnTopWithItsDaemonsBelow(t *testing.T) {
	m, p := openMadeUp(t, 4, 3)
	p.shows("#verdict", "All well")
	m.edit(func() {
		m.loseHost(&m.fleet.Racks[1].Hosts[0])
		m.fleet.Problems = append(m.fleet.Problems, apiv1.Problem{Subject: "service svc3", Message: "1 pending", Next: "orchctl service explain svc3"})
	})
	p.has(2, ".problem")
	p.shows(".problem:first-child", "host node4")
	p.has(5, ".problem:first-child .affected a")
	p.shoot("lost-host")
}
