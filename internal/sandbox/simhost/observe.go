package simhost

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/orchd/orchd/internal/hostapi/wire"
)

// baseline is what the leader has been told, without the logs and the facts.
type baseline struct {
	query  wire.Query
	report wire.Report
}

func (h *helper) observe(query wire.Query) (wire.Report, error) {
	defer h.endWork()
	if err := h.beginWork(); err != nil {
		return wire.Report{}, err
	}
	h.scan(query)
	// A new session knows nothing yet, and must not make daemons that have long been ready look unchecked.
	err := h.awaitChecks(func(daemon string) bool { return !h.greeted || slices.Contains(query.Recheck, daemon) })
	report := h.scan(query)
	h.reported = &baseline{query, report}

	report.Daemons = slices.Clone(report.Daemons)
	for i, d := range report.Daemons {
		if d.State == wire.Crashed || d.State == wire.Dead || slices.Contains(query.Logs, d.Name) {
			report.Daemons[i].Log = h.unit(d.Name).journal.excerpt(wire.LastLines)
		}
	}
	if !h.greeted {
		h.greeted, report.Facts = true, &facts
	}
	return report, err
}

// scan also sets the checks to what it finds.
func (h *helper) scan(query wire.Query) wire.Report {
	report := wire.Report{Machine: h.bootID(), Data: h.folderStates(query), Artifacts: h.Files.List(h.path("artifacts"))}
	h.metered = h.metered[:0]
	for _, program := range query.Programs {
		if h.program("/", program) == nil {
			report.Lacks = append(report.Lacks, program)
		}
	}
	checked := map[string]bool{}
	for _, name := range h.Files.List(h.path("daemons")) {
		m, u := h.readManifest(name), h.unit(name)
		if m.Cluster != h.hello.Cluster {
			continue
		}
		d := wire.Daemon{
			Name: name, Manifest: m.Text, Status: u.status(),
			Enabled: u.enabled && u.isKnown(), StartedInputs: u.olderInputs(), Drift: u.drift(), Attempt: u.latestAttempt(),
		}
		d.Health, checked[name] = h.keepChecking(d, u, query.Checks[name])
		if d.State == wire.Running {
			h.metered = append(h.metered, u.running)
		}
		report.Daemons = append(report.Daemons, d)
	}
	for name := range h.checks {
		if !checked[name] {
			h.endCheck(name)
		}
	}
	return report
}

func (h *helper) folderStates(query wire.Query) (states []wire.Folder) {
	for _, daemon := range slices.Sorted(maps.Keys(query.Data)) {
		states = append(states, wire.Folder{Daemon: daemon, State: h.Files.StateOf(query.Data[daemon])})
	}
	return states
}

// usage has no CPU, since a simulated process takes none.
func (h *helper) usage() []wire.Usage {
	usage := make([]wire.Usage, len(h.metered))
	for i, g := range h.metered {
		usage[i] = wire.Usage{PID: g.main.PID, Started: g.started.Unix(), Memory: g.memory()}
	}
	return usage
}

// watch tells the leader when its last report no longer holds.
func (h *helper) watch(changed func()) {
	h.watchers.add(h.pokes)
	defer h.watchers.remove(h.pokes)
	for {
		select {
		case <-h.session.Done():
			return
		case <-h.pokes:
			if h.isOutdated() {
				changed()
			}
		}
	}
}

// isOutdated is true once for each report.
func (h *helper) isOutdated() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	told := h.reported
	if told == nil || len(h.working) > 0 || h.boot.Err() != nil || reflect.DeepEqual(h.scan(told.query), told.report) {
		return false
	}
	h.reported = nil
	return true
}

// Tick implements wire.Host. It looks at the data folders, which are not watched.
func (h *helper) Tick(context.Context) []wire.Usage {
	h.mu.Lock()
	defer h.mu.Unlock()
	if told := h.reported; told != nil && !slices.Equal(h.folderStates(told.query), told.report.Data) {
		poke(h.pokes)
	}
	return h.usage()
}

// watchers are the sessions that hear of a change on the machine.
type watchers struct {
	mu    sync.Mutex
	pokes []chan struct{}
}

func (w *watchers) add(pokes chan struct{}) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.pokes = append(w.pokes, pokes)
}

func (w *watchers) remove(pokes chan struct{}) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.pokes = slices.DeleteFunc(w.pokes, func(other chan struct{}) bool { return other == pokes })
}

func (w *watchers) poke() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, pokes := range w.pokes {
		poke(pokes)
	}
}

// noteFile passes on a change of a daemon's own files or of its unit.
func (w *watchers) noteFile(file string) {
	if strings.Contains(file, "/daemons/") || strings.HasPrefix(file, unitsFolder) {
		w.poke()
	}
}

func poke(pokes chan<- struct{}) {
	select {
	case pokes <- struct{}{}:
	default:
	}
}
