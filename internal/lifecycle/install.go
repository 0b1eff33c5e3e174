package lifecycle

import (
	"path"
	"slices"
	"strings"

	"github.com/orchd/orchd/internal/hostapi"
	"github.com/orchd/orchd/internal/spec"
)

// install is what has to be written on the host for a daemon to be as it is assigned.
type install struct {
	// why is empty if there is nothing to do.
	why string
	// repair is set if someone or something has undone orchd's work.
	repair bool
	// recordsOnly is set if only orchd's own files are behind. Nothing waits for those while they may not be written.
	recordsOnly bool
	// These are as in hostapi.Install.
	stop, ifDown, start, unpack, reread bool
}

// neededInstall asks three questions in turn: is the assigned install there, does it run, and are its files current?
func (e *evaluation) neededInstall() install {
	needed, settled := e.installIfMissing()
	if !settled {
		needed = e.installIfDisturbed()
	}
	if !settled && needed.why == "" {
		needed = e.installIfBehind()
	}
	// Starting a unit that is backing off would wait for the back-off.
	backingOff := e.seen.State == hostapi.Crashed || e.reinstall && e.down()
	if needed.start && backingOff && !needed.stop {
		needed.stop = true
		// Its host may start it first, and then only the gate could allow a stop.
		needed.ifDown = e.seen.State == hostapi.Crashed
	}
	needed.unpack = needed.unpack || needed.stop || slices.ContainsFunc(e.wanted.Process.Artifacts, func(a spec.Artifact) bool {
		return slices.Contains(e.seen.Drift, path.Clean(a.Path))
	})
	return needed
}

// shouldRun reports whether an install is to leave the daemon with a process.
func (e *evaluation) shouldRun() bool {
	if e.policy.RunsToEnd {
		return e.attemptIsDue()
	}
	return e.Joined()
}

// installIfMissing settles the matter unless the host has the very install that the assignment calls for.
func (e *evaluation) installIfMissing() (needed install, settled bool) {
	anew := install{repair: !e.Starting(), start: e.shouldRun(), stop: true}
	switch {
	case e.absent():
		anew.why = "it is not on its host"
		anew.stop, anew.unpack = false, true
	case e.seen.State == hostapi.Changing:
		// A start now would cancel someone's stop, or the host's shutdown.
		return install{}, true
	case !e.whole() && e.Restarting() && e.seen.Digest.All != "":
		anew.why = "it is due to restart"
	case !e.whole():
		anew.why = "its files are incomplete"
	case slices.Contains(e.seen.Drift, hostapi.RootDrift):
		anew.why = hostapi.RootDrift + " was deleted"
	case e.Diverged() && e.running():
		// Its restart is the gate's to allow.
		return install{}, true
	case e.Diverged():
		anew.why = "it is down, with a spec that the state does not have"
	default:
		return install{}, false
	}
	return anew, true
}

// installIfDisturbed starts a daemon that should run, and puts back files that someone has changed. It stops no process that runs.
func (e *evaluation) installIfDisturbed() install {
	shouldRun := e.shouldRun()
	repair := !e.Starting()
	switch drift := e.seen.Drift; {
	case e.reinstall:
		return install{why: "an operator asked for another try", start: shouldRun}
	case len(drift) > 0:
		unitChanged := slices.ContainsFunc(drift, path.IsAbs)
		return install{
			why:    describeDrift(drift),
			repair: repair,
			reread: unitChanged,
			start:  shouldRun && (unitChanged || e.seen.State != hostapi.Crashed),
		}
	case !shouldRun:
		return install{}
	case e.policy.RunsToEnd:
		return install{why: "its run is due", start: true}
	case e.seen.State == hostapi.Stopped:
		return install{why: "it is stopped", repair: repair, start: true}
	case !e.seen.Enabled:
		return install{why: "its unit is disabled", repair: repair, start: true}
	case e.seen.State == hostapi.Dead:
		return install{why: "it has ended", start: true}
	}
	return install{}
}

func describeDrift(files []string) string {
	if len(files) == 1 {
		return files[0] + " was changed or deleted"
	}
	return strings.Join(files[:min(len(files), 3)], ", ") + " were changed or deleted"
}

// installIfBehind only writes files.
func (e *evaluation) installIfBehind() install {
	switch {
	case e.filesChanged():
		return install{why: "its files have changed"}
	case e.seen.Revision != e.Revision:
		return install{why: "its manifest has another number for the same revision"}
	case e.settingsLag():
		return install{why: "the settings of its cluster have changed"}
	case e.recordsBehind():
		return install{why: "orchd's records of it on its host are behind", recordsOnly: true}
	}
	return install{}
}

// toInstall is the whole process, once that is known.
func (d *Daemon) toInstall() (process spec.Process, known bool) {
	switch {
	case !d.policy.Provisions:
		return d.wanted.Process, d.rendered()
	case d.provisioned != nil:
		return *d.provisioned, true
	}
	return process, false
}

// message returns the install as the host takes it. The manifest's digest is that of what was rendered,
// without what the driver has provisioned, so that a leader which has no keys at hand can compare it.
func (e *evaluation) message(process spec.Process) hostapi.Install {
	wanted := e.wanted
	message := hostapi.Install{
		Daemon: e.Daemon.Daemon, Process: process,
		Format: wanted.Format, Digest: wanted.Digest(wanted.Format), Inputs: wanted.Inputs, Data: wanted.DataHistory,
		Stop: e.install.stop, IfDown: e.install.ifDown, Start: e.install.start, Unpack: e.install.unpack, Reread: e.install.reread,
	}
	if e.runsOn() && e.digest().Restart != e.seen.Digest.Restart {
		// The process goes on with the files that it started with, until the gate lets it restart.
		message.Digest.Restart = e.seen.Digest.Restart
	}
	message.Reload = e.needsReload()
	message.Validate = e.needsValidation()
	message.StartAnyway = message.Validate && e.mayStartAsItIs()
	if e.policy.RunsToEnd {
		message.Job = &hostapi.Job{Token: e.Job.Token, Timeout: e.Job.Timeout}
	}
	return message
}

// needsValidation is false for an install that only puts back, or starts, what has passed already.
func (e *evaluation) needsValidation() bool {
	return len(e.wanted.Process.Validate) > 0 && e.filesChanged()
}

// mayStartAsItIs reports whether the daemon is down and due to start, with an install on its host that is intact and has served.
// One that systemd is about to start needs no help.
func (e *evaluation) mayStartAsItIs() bool {
	isIntact := e.seen.Digest.All != "" && len(e.seen.Drift) == 0 && !e.Diverged()
	isDown := e.seen.State == hostapi.Stopped || e.seen.State == hostapi.Dead
	return e.install.start && isIntact && isDown && e.Deployed() && !e.policy.RunsToEnd
}

// lacksArtifact reports whether the install has to copy one that is not on the host.
func (e *evaluation) lacksArtifact() bool {
	return e.MissingArtifact != "" && (e.install.unpack || e.needsValidation())
}

// runsOn reports whether the daemon's process outlasts the install.
func (e *evaluation) runsOn() bool { return !e.install.stop && e.running() }

func (e *evaluation) needsReload() bool {
	// The signal would most likely end a job.
	if !e.runsOn() || !e.rendered() || e.policy.RunsToEnd {
		return false
	}
	drifted := func(f spec.File) bool { return slices.Contains(e.seen.Drift, f.Path) }
	return e.digest().Reload != e.seen.Digest.Reload || slices.ContainsFunc(e.wanted.Process.FilesWith(spec.Reload), drifted)
}
