package helper

import (
	"context"
	"reflect"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/orchd/orchd/internal/crashlog"
	"github.com/orchd/orchd/internal/helper/hostrules"
	"github.com/orchd/orchd/internal/hostapi/wire"
)

// baseline is what the leader has been told, without the logs and the facts.
type baseline struct {
	query  wire.Query
	report wire.Report
}

// observe answers a query by a full comparison.
func (h *host) observe(ctx context.Context, query wire.Query) (wire.Report, error) {
	h.working.Lock()
	defer h.working.Unlock()
	report, err := h.scan(ctx, query)
	if err != nil {
		return report, err
	}
	// A new session knows nothing yet, and must not make daemons that have long been ready look unchecked.
	h.checks.await(ctx, func(name string) bool { return !h.greeted || slices.Contains(query.Recheck, name) })
	h.greeted = true
	h.checks.fillIn(report.Daemons)
	h.reported.Store(&baseline{query, report})

	report.Daemons = slices.Clone(report.Daemons)
	for i, d := range report.Daemons {
		if d.State == wire.Crashed || d.State == wire.Dead || slices.Contains(query.Logs, d.Name) {
			report.Daemons[i].Log = excerptOf(h.supervisor.lastRun(ctx, d.Name))
		}
	}
	if facts := readFacts(); !reflect.DeepEqual(facts, h.sentFacts) {
		h.sentFacts, report.Facts = facts, &facts
	}
	return report, nil
}

// scan finds all but the daemons' health. It sets the watches, the checks and the meter to what it finds.
// Each thing is watched before it is read, so no change falls between the two.
func (h *host) scan(ctx context.Context, query wire.Query) (report wire.Report, err error) {
	h.watcher.begin()
	defer h.watcher.finish()
	report.Machine = machineID(h.dir)
	report.OwnAddr = h.ownAddr()
	report.Lacks = lackedPrograms(query.Programs)
	report.Data = h.folders.statesOf(query.Data)
	if report.Artifacts, err = listFolder(h.path("artifacts")); err != nil {
		return report, err
	}
	if report.Roots, err = h.unusedRoots(); err != nil {
		return report, err
	}
	names, manifests, err := h.findDaemons()
	if err != nil {
		return report, err
	}
	statuses, err := h.supervisor.statuses(ctx, names)
	if err != nil {
		return report, err
	}
	toCheck := map[string]check{}
	for _, name := range names {
		m := manifests[name]
		d := wire.Daemon{
			Name: name, Manifest: m.Text, Status: statuses[name],
			Enabled: h.supervisor.isEnabled(name), StartedInputs: h.startedInputs(name), Drift: h.findDrift(name),
			Attempt: h.findAttempt(name, statuses[name]),
		}
		report.Daemons = append(report.Daemons, d)
		if c, has := checkOf(d, m, query.Checks[name]); has {
			toCheck[name] = c
		}
	}
	h.checks.keepOnly(toCheck)
	h.meter.follow(report.Daemons)
	return report, nil
}

// findDaemons returns those with a manifest of the cluster, in order.
func (h *host) findDaemons() (names []string, manifests map[string]manifest, err error) {
	folders, err := listFolder(h.path("daemons"))
	manifests = map[string]manifest{}
	for _, name := range folders {
		if strings.HasPrefix(name, ".") {
			continue
		}
		// This hears of a folder that is moved or deleted.
		h.watcher.watchFile(h.path("daemons"))
		h.watcher.watchFile(h.inDaemon(name, manifestFile))
		m, err := h.readManifest(name)
		if err != nil {
			return nil, nil, err
		}
		if m.found && m.Cluster == h.hello.Cluster {
			names, manifests[name] = append(names, name), m
		}
	}
	return names, manifests, err
}

// startedInputs is empty unless the process is older than its files. It does not read the environment itself, which the daemon's user could change.
func (h *host) startedInputs(name string) string {
	if !exists(h.inDaemon(name, wire.StartedEnvFile)) {
		return ""
	}
	return readText(h.inDaemon(name, startedInputsFile))
}

// watch tells the leader when its last report no longer holds.
func (h *host) watch(ctx context.Context, changed func()) {
	for h.watcher.await(ctx) {
		if h.isOutdated(ctx) {
			changed()
		}
	}
}

// isOutdated is true once for each report. A scan that fails counts as a change, so that the leader learns why.
func (h *host) isOutdated(ctx context.Context) bool {
	h.working.Lock()
	defer h.working.Unlock()
	told := h.reported.Load()
	if told == nil || !h.watcher.isPoked() {
		return false
	}
	report, err := h.scan(ctx, told.query)
	h.checks.fillIn(report.Daemons)
	if err == nil && reflect.DeepEqual(report, told.report) {
		return false
	}
	h.reported.Store(nil)
	return true
}

// Tick implements wire.Host. It looks at what cannot be watched: programs, data folders, and whatever the watcher has had to leave out.
func (h *host) Tick(ctx context.Context) []wire.Usage {
	if told := h.reported.Load(); told != nil {
		samePrograms := slices.Equal(lackedPrograms(told.query.Programs), told.report.Lacks)
		sameData := slices.Equal(h.folders.statesOf(told.query.Data), told.report.Data)
		if !samePrograms || !sameData || h.watcher.hasGaps() {
			h.watcher.poke()
		}
	}
	h.tidyPackages(ctx)
	if h.hasWorked.Swap(false) {
		// The runtime would take minutes to give back what a large change or log has needed.
		debug.FreeOSMemory()
		// An rm -r that a repair has overtaken goes on to folders, of which no event tells.
		h.watcher.poke()
	}
	return h.meter.sample(ctx, h.supervisor)
}

// excerptOf returns the lines of a run that a report has.
func excerptOf(output []byte) []byte {
	if len(output) == 0 {
		return nil
	}
	lines := strings.Split(strings.TrimSuffix(string(hostrules.CutLines(output)), "\n"), "\n")
	return []byte(strings.Join(crashlog.Excerpt(lines, wire.LastLines), "\n") + "\n")
}
