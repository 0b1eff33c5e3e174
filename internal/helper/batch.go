package helper

import (
	"context"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/orchd/orchd/internal/hostapi/wire"
)

// stopWait is how long a batch waits for its stops. One that takes longer goes on, and must not hold up the host.
const stopWait = 3 * time.Second

// job is the work on one daemon in a batch. Once a step has failed or been put off, its other steps are skipped.
type job struct {
	name string
	// unfinished is nil while all is well.
	unfinished *wire.Unfinished
}

func (j *job) going() bool { return j.unfinished == nil }

// try takes a step, which is named as it follows "cannot", and reports whether the job goes on.
func (j *job) try(step string, take func() error) bool {
	if j.going() {
		j.failIf(step, take())
	}
	return j.going()
}

func (j *job) failIf(step string, err error) {
	if err != nil && j.going() {
		j.unfinished = &wire.Unfinished{Daemon: j.name, Step: step, Message: strings.Join(strings.Fields(err.Error()), " ")}
	}
}

func (j *job) putOff() {
	if j.going() {
		j.unfinished = &wire.Unfinished{Daemon: j.name}
	}
}

// batch is one wire.Batch being carried out, under the host's lock.
type batch struct {
	*host
	// daemons is the folder of all the daemons' folders.
	daemons *os.Root
	jobs    map[string]*job
	toStop  []*job
	// namesakes were to be removed, and have turned out to be other assignments.
	namesakes map[string]bool
}

// apply returns the jobs that it did not finish.
func (h *host) apply(ctx context.Context, work wire.Batch) ([]wire.Unfinished, error) {
	daemons, err := os.OpenRoot(h.path("daemons"))
	if err != nil {
		return nil, err
	}
	defer daemons.Close()
	b := &batch{host: h, daemons: daemons, jobs: map[string]*job{}, namesakes: map[string]bool{}}

	b.dropUnborn()
	defer h.deleteDiscardedRoots()
	leaving := b.queueRemovals(ctx, work.Remove)
	b.queueDisables(work.Disable)
	b.stopQueued(ctx)
	b.deleteDaemons(leaving)
	b.disposeAll(work.Dispose)
	b.pruneArtifacts(work.Prune)
	b.pruneRoots(work.PruneRoots)

	// Nothing is stopped before the host is known to have what its successor needs.
	installs := b.claimAll(ctx, work.Install)
	b.stopQueued(ctx)
	b.writeAll(ctx, installs)
	b.startAll(ctx, installs)
	b.startRefused(ctx, installs)
	return b.unfinished(), nil
}

func (b *batch) job(name string) *job {
	if b.jobs[name] == nil {
		b.jobs[name] = &job{name: name}
	}
	return b.jobs[name]
}

func (b *batch) unfinished() (list []wire.Unfinished) {
	for _, name := range slices.Sorted(maps.Keys(b.jobs)) {
		if j := b.jobs[name]; !j.going() {
			list = append(list, *j.unfinished)
		}
	}
	return list
}

func (b *batch) queueDisables(names []string) {
	for _, name := range names {
		j := b.job(name)
		j.try("disable it", func() error { return b.supervisor.disable(name) })
		j.try("disable it", b.supervisor.syncChanges)
		b.stopLater(j)
	}
}

func (b *batch) stopLater(j *job) {
	if !slices.Contains(b.toStop, j) {
		b.toStop = append(b.toStop, j)
	}
}

// stopQueued ends the daemons' checks first, since a health command may write in a folder that is about to go.
func (b *batch) stopQueued(ctx context.Context) {
	jobs := slices.DeleteFunc(b.toStop, func(j *job) bool { return !j.going() })
	b.toStop = nil
	if len(jobs) == 0 {
		return
	}
	for _, j := range jobs {
		b.checks.end(j.name)
	}
	b.supervisor.stop(ctx, jobs, stopWait)
}

// halt stops every daemon, and leaves its files.
func (h *host) halt(ctx context.Context) error {
	// A start that is under way ends first. A host with no lock has never had one.
	if held, err := takeLock(ctx, h.lockFile(mainLane), lockWait, func() {}); err == nil {
		defer held.release()
	}
	h.working.Lock()
	defer h.working.Unlock()
	names, err := listFolder(h.path("daemons"))
	var jobs []*job
	for _, name := range names {
		if h.supervisor.knows(name) {
			jobs = append(jobs, &job{name: name})
		}
	}
	h.supervisor.stop(ctx, jobs, changeLimit)
	return err
}
