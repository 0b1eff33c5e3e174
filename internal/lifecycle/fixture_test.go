package lifecycle

import (
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/orchd/orchd/internal/hostapi"
	"github.com/orchd/orchd/internal/spec"
)

var (
	errBroken      = errors.New("broken")
	errUnavailable = fmt.Errorf("the cluster is %w", spec.ErrUnavailable)
)

// scene is one daemon and all that bears on it. It begins as db.0 on h1: deployed, running, and as it is wanted.
type scene struct {
	row      spec.Daemon
	policy   Policy
	wanted   Wanted
	digest   hostapi.Digest
	around   Surroundings
	standing Standing
	// seen and folder are what the next poll finds.
	seen   hostapi.Observed
	folder hostapi.FolderState
	now    time.Time

	daemon *Daemon
	// decision and crash are those of the latest poll.
	decision Decision
	crash    string
}

// step changes a scene, or lets something happen in it.
type step func(*scene)

type steps []step

// play takes the steps, and then polls the host once more.
func play(given ...step) *scene {
	digest := hostapi.Digest{All: "all", Restart: "restart", Reload: "reload"}
	s := &scene{
		row:    spec.Daemon{ID: 1, Name: "db.0", Service: "db", Host: "h1", Stage: spec.StageDeployed, Revision: 1},
		policy: Policy{Traits: spec.Traits{Deadline: time.Minute}},
		wanted: Wanted{Format: 2, Inputs: "inputs", Process: spec.Process{
			Command:   []string{"db"},
			Files:     []spec.File{{Path: "db.conf", OnChange: spec.Reload}},
			Artifacts: []spec.Artifact{{Path: "bin"}},
		}},
		digest: digest,
		around: Surroundings{On: Host{Polled: true, Usable: true}, Quote: strconv.Quote},
		seen:   hostapi.Observed{ID: 1, Revision: 1, Format: 2, Digest: digest, Inputs: "inputs", Enabled: true, State: hostapi.Running, PID: 100},
		now:    time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC),
	}
	all(given...)(s)
	poll(s)
	return s
}

func all(given ...step) step {
	return func(s *scene) {
		for _, take := range given {
			take(s)
		}
	}
}

// assign tells the daemon of its row, as the leader does after each write.
func assign(s *scene) {
	if s.daemon == nil {
		s.daemon = New(s.row, s.now)
	}
	digest := s.digest
	s.wanted.Digest = func(int) hostapi.Digest { return digest }
	s.daemon.Assign(s.row, s.policy, s.wanted, s.now)
}

func (s *scene) roundTrip(o Observation) {
	assign(s)
	if s.around.On.Usable {
		o.Seen, o.Folder, o.PolledAt = s.seen, s.folder, s.now
		s.crash = s.daemon.Observe(o, s.now)
	}
	s.decision = s.daemon.Evaluate(s.around, s.now)
}

func poll(s *scene) { s.roundTrip(Observation{}) }

// after polls, and then lets time pass.
func after(d time.Duration) step {
	return func(s *scene) {
		poll(s)
		s.now = s.now.Add(d)
	}
}

// acts sends the host action that is due. It ends with the failure, if any, after the given steps have happened.
func acts(failure error, meanwhile ...step) step {
	return func(s *scene) {
		poll(s)
		sent := s.decision.Host
		all(meanwhile...)(s)
		s.roundTrip(Observation{Sent: sent, Failure: failure})
	}
}

func stopTakesTime(s *scene) {
	changing(s)
	s.roundTrip(Observation{PutOff: true})
}

// comesUpFirst has the host start the daemon while the action that is due is on its way.
func comesUpFirst(s *scene) {
	poll(s)
	sent := s.decision.Host
	runsAnew(s)
	s.roundTrip(Observation{Sent: sent, PutOff: true})
}

// stored commits the transition that is due.
func stored(s *scene) {
	poll(s)
	t := s.daemon.Advance(s.decision, s.standing)
	s.row = t.Next
	s.daemon.Committed(t)
}

func retried(s *scene) {
	poll(s)
	s.daemon.Retry()
}

// The row.

func at(stage spec.Stage) step {
	return func(s *scene) {
		s.row.Before = s.row.Reached()
		s.row.Stage = stage
		if !s.row.Going() {
			s.row.Before = ""
		}
	}
}

var (
	planned   = all(at(spec.StagePlanned), absent)
	preparing = all(at(spec.StagePreparing), stopped, disabled)
	joining   = all(at(spec.StageJoining), stopped, disabled, hasSteps)
	starting  = at(spec.StageStarting)
	leaving   = all(at(spec.StageLeaving), hasSteps)
	removing  = at(spec.StageRemoving)
	// gone has been removed from its host.
	gone = all(removing, acts(nil, absent))
)

func restarted(s *scene)    { s.row = Restarted(s.row) }
func abandoned(s *scene)    { s.row.Abandoned = true }
func unverified(s *scene)   { s.row.Unverified = true }
func bootstraps(s *scene)   { s.row.Bootstrap = true }
func acceptsLoss(s *scene)  { s.row.AcceptsLoss = true }
func stopDeferred(s *scene) { s.row.StopDeferred, s.around.On.Maintenance = true, true }

// foundOther has it run revision 7, of which a restored state knows nothing.
func foundOther(s *scene) { s.row.Found, s.seen.Revision = 7, 7 }

var diverged = all(foundOther, filesChanged)

// The policy.

func paused(s *scene)     { s.policy.Paused = true }
func resumed(s *scene)    { s.policy.Paused = false }
func unmanaged(s *scene)  { s.policy.Unmanaged = true }
func runsToEnd(s *scene)  { s.policy.RunsToEnd = true }
func provisions(s *scene) { s.policy.Provisions = true }
func suspends(s *scene)   { s.policy.Provisions, s.policy.Suspends = true, true }
func hasSteps(s *scene)   { s.policy.JoinStep, s.policy.LeaveStep = "before_add", "before_remove" }

func minReady(d time.Duration) step {
	return func(s *scene) { s.policy.Update.MinReady = new(spec.Duration(d)) }
}

func healthFrom(source spec.HealthSource) step {
	return func(s *scene) { s.policy.Health, s.policy.Unlisted = source, "unlisted" }
}

// member makes it stateful, with that history and that found in its folder.
func member(history spec.DataHistory, found hostapi.FolderState) step {
	return func(s *scene) {
		s.policy.Stateful = true
		s.wanted.DataPath = "/data/db.0"
		s.row.Data, s.wanted.DataHistory, s.seen.Guard = history, history, history
		s.folder = found
	}
}

var (
	dataGone = member(spec.DataHeld, hostapi.FolderMissing)
	dataBack = member(spec.DataHeld, hostapi.FolderFilled)
)

// What is wanted.

func filesChanged(s *scene)       { s.digest.All = "new" }
func reloadFileChanged(s *scene)  { s.digest.All, s.digest.Reload = "new", "new" }
func restartFileChanged(s *scene) { s.digest.All, s.digest.Restart = "new", "new" }
func secretRotated(s *scene)      { s.wanted.Inputs = "new" }
func cannotRender(s *scene)       { s.wanted.Failure = "cannot render it" }

// What the host shows.

func absent(s *scene)        { s.seen = hostapi.Observed{} }
func incomplete(s *scene)    { s.seen.Digest = hostapi.Digest{} }
func disabled(s *scene)      { s.seen.Enabled = false }
func stopped(s *scene)       { s.seen.State, s.seen.PID = hostapi.Stopped, 0 }
func changing(s *scene)      { s.seen.State = hostapi.Changing }
func recordsBehind(s *scene) { s.seen.Format = 1 }

func drift(paths ...string) step { return func(s *scene) { s.seen.Drift = paths } }

func ends(state hostapi.State, how string) step {
	return func(s *scene) {
		s.seen.State, s.seen.PID, s.seen.Ended = state, 0, how
		s.seen.Deaths++
	}
}

var (
	// The host starts one that crashes again, and orchd one that dies.
	crashes  = ends(hostapi.Crashed, "exited with status 1")
	dies     = ends(hostapi.Dead, "exited with status 1")
	endsWell = ends(hostapi.Dead, "exited with status 0")
	loops    = all(poll, crashes, poll, crashes, poll, crashes)
)

func prints(lines ...string) step { return func(s *scene) { s.seen.Log = lines } }

// runsAnew has the host show a new process of the assigned install.
func runsAnew(s *scene) {
	s.seen = hostapi.Observed{
		ID: s.row.ID, Revision: s.row.Revision, Epoch: s.row.Epoch, Format: s.wanted.Format, Digest: s.digest, Inputs: s.wanted.Inputs,
		Guard: s.wanted.DataHistory, Enabled: true, State: hostapi.Running, PID: 200 + s.seen.PID, Deaths: s.seen.Deaths,
	}
}

func check(outcome hostapi.Health) step {
	return func(s *scene) { s.wanted.Process.Health, s.seen.Health = spec.Check{TCP: ":1"}, outcome }
}

var (
	passesCheck = check(hostapi.Health{Known: true, Passed: true})
	failsCheck  = check(hostapi.Health{Known: true, Detail: "refused"})
	cannotCheck = check(hostapi.Health{Detail: "no tool"})
	notChecked  = check(hostapi.Health{})
)

// The surroundings.

func unreachable(s *scene)   { s.around.On.Usable, s.around.On.Reason = false, "timed out" }
func notPolled(s *scene)     { s.around.On = Host{Reason: "not polled"} }
func maintenance(s *scene)   { s.around.On.Maintenance = true }
func inService(s *scene)     { s.around.On.Maintenance = false }
func pastGrace(s *scene)     { s.around.On.PastGrace = true }
func succeeds(s *scene)      { s.around.Predecessor = &spec.Daemon{Name: "db.old", Host: "h2"} }
func usurped(s *scene)       { s.around.Usurper = &spec.Volume{Daemon: "db.orphan", Host: "h2"} }
func displaced(s *scene)     { s.around.Departing = &spec.Volume{Daemon: "db.orphan", Host: "h2"} }
func lacksArtifact(s *scene) { s.around.MissingArtifact = "0123456789abcdef" }

var (
	lost     = all(unreachable, pastGrace)
	shutDown = all(stopped, disabled)
)

// The driver.

// reports has the driver answer a question that was put a moment from now.
func reports(health spec.Health, failure error) step {
	return func(s *scene) {
		s.now = s.now.Add(time.Millisecond)
		s.around.Driver = DriverReport{AskedAt: s.now, Health: health, Err: failure}
	}
}

var (
	reportsReady = reports(spec.Health{Alive: true, Ready: true, Detail: "standby"}, nil)
	reportsDead  = reports(spec.Health{}, nil)
	reportFails  = reports(spec.Health{}, errBroken)
)

func settingsChanged(s *scene) {
	s.around.Driver.Settings, s.around.Driver.SettingsAskedAt = "new", s.now
}

// provisioned has the driver add a key, or fail to, after the given steps have happened.
func provisioned(failure error, meanwhile ...step) step {
	return func(s *scene) {
		poll(s)
		asked, wanted := s.row, s.wanted
		all(meanwhile...)(s)
		assign(s)
		s.daemon.Provisioned(asked, wanted, spec.Process{Command: []string{"db", "key"}}, failure, s.now)
	}
}

func suspended(failure error) step {
	return all(poll, func(s *scene) { s.daemon.Suspended(failure, s.now) })
}

func released(failure error) step {
	return all(poll, func(s *scene) { s.daemon.Released(failure, s.now) })
}

// stepEnds runs the join or leave step once.
func stepEnds(failure error) step {
	return all(poll, func(s *scene) {
		s.daemon.BeginStep(s.now)
		s.daemon.EndStep(s.row.Stage, failure, s.now)
	})
}

var stepGivesUp = all(stepEnds(errBroken), after(time.Minute), stepEnds(errBroken))

func unwanted(s *scene) { s.standing.Unwanted = true }
