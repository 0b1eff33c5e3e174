package main

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/orchd/orchd/internal/control"
	"github.com/orchd/orchd/internal/hostapi/wire"
	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/status"
)

const (
	// restLimit allows for several of the longest back-offs, one after another.
	restLimit = 10 * time.Minute
	// restLength is how long the fleet has to stay as it is wanted.
	restLength = 6 * time.Second
	lookEvery  = 3 * time.Second
)

// awaitRest returns once exactly what is wanted runs, and has for a while.
func (w *world) awaitRest() {
	began := w.now()
	for since := began; w.now()-since < restLength; {
		time.Sleep(lookEvery)
		unrest := w.findUnrest()
		if len(unrest) == 0 {
			continue
		}
		if w.now()-began > restLimit {
			w.end(ruleHealing, strings.Join(unrest, "\n"))
		}
		w.mend()
		since = w.now()
	}
}

// look returns a leader's view, or nil if there is no leader.
func (w *world) look() (*status.View, *serverProcess) {
	leaders := w.cluster.leaders()
	if len(leaders) != 1 {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(leaders[0].alive, electionWait)
	defer cancel()
	view, _ := leaders[0].view(ctx) // it fails only if the term has ended
	return view, leaders[0]
}

// mend does what the manual leaves to an operator, and nothing that orchd should do by itself.
func (w *world) mend() {
	view, _ := w.look()
	if view == nil {
		return
	}
	state, earlier := view.State, len(w.requests)
	for h := range state.Hosts.All() {
		w.mendHost(h)
	}
	for op := range state.Operations.All() {
		w.mendOperation(op)
	}
	for _, orphan := range view.Orphans {
		if chance(0.5) || w.sendNamed("daemon adopt", (*control.Control).AdoptDaemon, orphan.Daemon).err != nil {
			w.removeDaemon(orphan.Daemon, orphan.Service, false)
		}
	}
	if state.Cluster.Paused {
		w.resume()
	}
	for svc := range state.Services.All() {
		w.mendService(view, svc)
	}
	for _, r := range w.requests[earlier:] {
		w.clearWayFor(r)
	}
}

func (w *world) mendHost(enrolled inventory.Host) {
	h := w.host(enrolled.Name)
	if enrolled.SSH.HostKey != h.key && h.isOn() {
		w.enrol(h)
	}
	switch {
	case enrolled.Status == inventory.Maintenance && !w.isRebooting(h):
		w.sendForHost("maintenance exit", (*control.Control).ExitMaintenance, h.name)
	case enrolled.Status == inventory.Draining:
		w.sendForHost("uncordon", (*control.Control).Uncordon, h.name)
	}
}

func (w *world) isRebooting(h *host) bool {
	holds := func(t spec.Task) bool {
		op, _ := w.state.Operations.Get(spec.Operation{ID: t.Operation}.Key())
		return t.Host == h.name && t.Holds && op.Open()
	}
	return len(w.state.Tasks.Where(holds)) > 0
}

// mendOperation gives up one that has failed, or that the gate holds up.
func (w *world) mendOperation(op spec.Operation) {
	switch {
	case op.State == spec.OperationPaused:
		w.resumeOperation(op.ID)
	case op.State == spec.OperationFailed, op.State == spec.OperationRunning && !op.HeldUp.IsZero() && chance(0.2):
		w.cancelOperation(op.ID)
	}
}

func (w *world) mendService(view *status.View, svc spec.Service) {
	name, summary := svc.Name(), view.Service(svc.Name())
	switch {
	case svc.Paused:
		w.sendNamed("resume", (*control.Control).ResumeService, name)
	case svc.Deleting || svc.Job != nil:
	case svc.Stopped || slices.ContainsFunc(summary.Members, func(d spec.Daemon) bool { return d.Stopped }):
		w.sendNamed("service start", (*control.Control).StartService, name)
	case isBad(versionOf(svc)):
		w.apply(svc.Name(), w.newVersion(), countOf(svc))
	case strings.HasPrefix(summary.Reason, "before_rollout failed"):
		w.apply(svc.Name(), versionOf(svc), countOf(svc))
	case summary.Release.CanariesReady && !svc.Promoted && svc.Update.Promote == spec.Manual:
		w.sendNamed("promote", (*control.Control).Promote, name)
	}
	for _, d := range summary.Members {
		w.mendDaemon(view, svc, d)
	}
}

// clearWayFor moves away the files that a request would have given to a service which has no record of them. A purge leaves those of a disk that was away.
func (w *world) clearWayFor(r *request) {
	if control.KindOf(r.err) != control.NeedsConfirmation {
		return
	}
	for _, word := range strings.Fields(r.err.Error()) {
		if host, folder, isFolder := strings.Cut(strings.TrimRight(word, ",;"), ":/"); isFolder {
			w.check.moveAway(w.host(host), "/"+folder)
		}
	}
}

func (w *world) mendDaemon(view *status.View, svc spec.Service, d spec.Daemon) {
	seen, h := view.Daemon(d), w.host(d.Host)
	folder := folderOf(d.Service, d.Ordinal)
	hookHasGivenUp := d.HookError != "" || strings.HasPrefix(seen.Reason, "after 20s, before_")
	switch {
	case d.Stage == spec.StageLeaving && countOf(svc) > 0 && view.Service(d.Service).Ready == 0 && !seen.Present && view.Answers(d.Host):
		w.skipHooks(d)
	case strings.Contains(seen.Reason, "cannot set the data aside") && w.check.wasEverRestored:
		// It has been set aside under that name once before, since the backup.
		w.check.moveAway(h, spec.Volume{ID: d.ID, Path: folder}.Aside())
	case hookHasGivenUp && !svc.Deleting:
		w.apply(svc.Name(), versionOf(svc), countOf(svc))
	case d.Going():
	case seen.DataMissing && !h.busy && h.Files.StateOf(folder) != wire.FolderFilled:
		w.check.acceptedLoss(d)
		if w.restartDaemon(d.Name, true).err != nil {
			w.replaceDaemon(d)
		}
	case seen.State == spec.DaemonFailed && strings.Contains(seen.Reason, "did not make"):
		w.check.moveAway(h, folder)
	case seen.State == spec.DaemonFailed && strings.Contains(seen.Reason, "is taken") && w.check.wasEverRestored:
		// An adopted member may be on the host of one that the backup has, and neither moves by itself.
		w.replaceDaemon(d)
	case seen.InputsChanged && summaryIsDone(view, svc) && w.check.staleAllowed:
		w.restartDaemon(d.Name, false)
	}
}

func summaryIsDone(view *status.View, svc spec.Service) bool {
	return view.Service(svc.Name()).Progress == spec.Done
}
