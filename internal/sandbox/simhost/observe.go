package simhost

import (
	"bytes"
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
	h.scan(query)
	// A new session knows nothing yet, and must not make daemons that have long been ready look unchecked.
	err := h.awaitChecks(func(daemon string) bool { return !h.greeted || slices.Contains(query.Recheck, daemon) })
	report := h.scan(query)
	h.reported = &baseline{query, report}

	report.Daemons = slices.Clone(report.Daemons)
	for i, d := range report.Daemons {
		if d.State == wire.Crashed || d.State == wire.Dead || slices.Contains(query.Logs, d.Name) {
			report.Daemons[i].Log = h.unit(d.Name).journal.read(wire.LogQuery{OfAttempt: true, Last: wire.LastLines}).Text
		}
	}
	if !h.greeted {
		h.greeted, report.Facts = true, &facts
	}
	return report, err
}

// scan also sets the checks to what it finds.
func (h *helper) scan(query wire.Query) wire.Report {
	report := wire.Report{Machine: h.bootID(), Data: h.folderStates(query)}
	for _, program := range query.Programs {
		if h.program(program) == nil {
			report.Lacks = append(report.Lacks, program)
		}
	}
	checked := map[string]bool{}
	for _, name := range h.Files.List(h.path("daemons")) {
		m, u := h.readManifest(name), h.unit(name)
		if m.cluster != h.hello.Cluster {
			continue
		}
		d := wire.Daemon{
			Name: name, Manifest: m.text, Status: u.status(),
			Enabled: u.enabled && u.known, StartedInputs: u.startedInputs, Drift: u.drift(), Attempt: u.latestAttempt(),
		}
		d.Health, checked[name] = h.keepChecking(u, query.Checks[name])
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

// drift lists the files that are not as they were written, those in the daemon's folder by their path there.
func (u *unit) drift() (drift []string) {
	for _, f := range u.written {
		if content, err := u.machine.Files.ReadFile(f.Path); err != nil || !bytes.Equal(content, f.Content) {
			drift = append(drift, strings.TrimPrefix(f.Path, u.dir+"/"))
		}
	}
	return drift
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
	if told == nil || h.busy > 0 || h.boot.Err() != nil || reflect.DeepEqual(h.scan(told.query), told.report) {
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
	return nil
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
