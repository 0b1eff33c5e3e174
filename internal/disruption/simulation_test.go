package disruption

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/orchd/orchd/internal/hostapi"
	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/lifecycle"
	"github.com/orchd/orchd/internal/spec"
)

// simulation is one service with random traits. It stands in for the reconciler, the hosts, the driver and an operator.
type simulation struct {
	t       *testing.T
	seed    uint64
	random  *rand.Rand
	history []string
	// reached names what has happened in any simulation.
	reached map[string]bool
	// hostsLie is set if hosts may show anything at all.
	hostsLie bool

	now        time.Time
	svc        spec.Service
	traits     spec.Traits
	provisions bool
	nodes      []*node
	lastID     spec.DaemonID
}

// node is a daemon, on a host of its own.
type node struct {
	row      spec.Daemon
	daemon   *lifecycle.Daemon
	decision lifecycle.Decision
	// files numbers the renderings of its files.
	files  int
	host   lifecycle.Host
	report lifecycle.DriverReport
	// actual and folder are what is on its host.
	actual hostapi.Observed
	folder hostapi.FolderState

	// These are the orders that it has been given. takenDown is set if one of them counts against max_unavailable.
	dismissed, mayRest, mayRestart, takenDown bool
}

type traitsConfig spec.Traits

func (traitsConfig) Driver() string        { return "test" }
func (c traitsConfig) Traits() spec.Traits { return spec.Traits(c) }

func oneOf[T any](s *simulation, choices ...T) T { return choices[s.random.IntN(len(choices))] }

func (s *simulation) oneIn(n int) bool { return s.random.IntN(n) == 0 }

func (s *simulation) failsOneIn(n int) error {
	if s.oneIn(n) {
		return errors.New("broken")
	}
	return nil
}

func (s *simulation) note(d spec.Daemon, what string) {
	s.history = append(s.history, d.Name+": "+what)
}

func newSimulation(t *testing.T, seed uint64, reached map[string]bool) *simulation {
	s := &simulation{t: t, seed: seed, random: rand.New(rand.NewPCG(seed, 0)), reached: reached, now: time.Unix(1e9, 0)}
	s.hostsLie = s.oneIn(3)
	s.provisions = s.oneIn(3)
	s.traits = spec.Traits{
		Stateful: s.oneIn(2), Deadline: 5 * time.Second,
		JoinStep: oneOf(s, "", "join"), LeaveStep: oneOf(s, "", "leave"),
		StopCheck: oneOf(s, spec.NoStopCheck, spec.CheckEachStop, spec.CheckWholeSet),
		Health:    oneOf(s, spec.HealthFromHost, spec.HealthFromDriver, spec.HealthFromHostOrDriver),
	}
	s.svc = spec.Service{Type: "db", Revision: 1, Config: traitsConfig(s.traits), Unmanaged: s.oneIn(10)}
	s.svc.Update = spec.Update{MaxUnavailable: spec.Portion{Count: oneOf(s, 1, 2)}, MinReady: new(spec.Duration(oneOf(s, 0, time.Second)))}
	for ordinal := range 4 {
		s.add(ordinal)
	}
	s.evaluateAll()
	return s
}

func (s *simulation) add(ordinal int) {
	s.lastID++
	row := spec.Daemon{ID: s.lastID, Name: fmt.Sprint("d", s.lastID), Ordinal: ordinal, Revision: s.svc.Revision, RestartRequest: s.svc.RestartRequest, Stage: spec.StageStarting}
	if s.traits.JoinsInTurn() {
		row.Stage = spec.StagePlanned
	}
	s.nodes = append(s.nodes, &node{row: row, daemon: lifecycle.New(row, s.now), host: lifecycle.Host{Polled: true, Usable: true}})
}

// tick lets one thing happen to a daemon, and then has orchd work on most of them.
func (s *simulation) tick() {
	s.now = s.now.Add(oneOf(s, time.Millisecond, time.Second, 3*time.Second, 20*time.Second))
	n := oneOf(s, s.nodes...)
	if s.oneIn(3) {
		s.order(n)
	} else {
		s.disturb(n)
	}
	for _, n := range slices.Clone(s.nodes) {
		s.roundTrip(n, lifecycle.Observation{})
		if !s.oneIn(3) {
			s.work(n)
		}
	}
	s.evaluateAll()
}

func (s *simulation) evaluateAll() {
	for _, n := range s.nodes {
		s.evaluate(n)
	}
}

func (s *simulation) evaluate(n *node) {
	digest := hostapi.Digest{All: strconv.Itoa(100*n.row.Revision + n.files), Restart: strconv.Itoa(n.files / 2), Reload: strconv.Itoa(n.files / 3)}
	wanted := lifecycle.Wanted{
		Process: spec.Process{Health: spec.Check{TCP: ":1"}}, Digest: func(int) hostapi.Digest { return digest },
		Format: 2, Inputs: strconv.Itoa(n.files / 5), DataHistory: n.row.Data,
	}
	policy := lifecycle.Policy{
		Traits: s.traits, Update: s.svc.Update, Paused: s.svc.Paused, Unmanaged: s.svc.Unmanaged, Provisions: s.provisions, Suspends: s.provisions,
	}
	n.daemon.Assign(n.row, policy, wanted, s.now)
	n.decision = n.daemon.Evaluate(lifecycle.Surroundings{On: n.host, Driver: n.report, Quote: strconv.Quote}, s.now)
	s.checkAction(n)
}

func (s *simulation) roundTrip(n *node, o lifecycle.Observation) {
	if n.host.Usable {
		o.Seen, o.Folder, o.PolledAt = n.actual, n.folder, s.now
		n.daemon.Observe(o, s.now)
	}
	s.evaluate(n)
}

// disturb is all that happens with no leave from the gate.
func (s *simulation) disturb(n *node) {
	runs := n.actual.State == hostapi.Running
	switch roll := s.random.IntN(50); {
	case roll < 3 && runs:
		s.end(n, oneOf(s, hostapi.Crashed, hostapi.Dead, hostapi.Stopped), oneOf(s, "killed", "exited with status 0"))
	case roll == 3:
		s.note(n.row, "its check stops passing")
		n.actual.Health = hostapi.Health{Known: s.oneIn(2), Detail: "refused"}
	case roll == 4 && runs:
		s.note(n.row, "someone changes a file")
		n.actual.Drift = []string{oneOf(s, "conf", "/unit")}
	case roll == 5:
		s.note(n.row, "its host stops answering")
		n.host.Usable, n.host.PastGrace = false, s.oneIn(2)
	case roll == 6:
		s.note(n.row, "it renders otherwise")
		n.files++
	case roll == 7:
		s.note(n.row, "its data folder changes")
		n.folder = oneOf(s, hostapi.FolderMissing, hostapi.FolderEmpty, "")
	case roll == 8:
		s.note(n.row, "a new leader forgets it")
		n.daemon = lifecycle.New(n.row, s.now)
	case roll == 9 && isInstallOf(n.row, n.actual):
		s.note(n.row, "a restore leaves its host ahead")
		n.row.Unverified = true
		n.actual.Revision, n.actual.Digest.All = 1000, "unknown"
		n.actual.Epoch++
		n.takenDown = false
	case roll == 10:
		s.note(n.row, "another try")
		n.daemon.Retry()
	case roll == 11:
		s.note(n.row, "a pause")
		s.svc.Paused = true
	case roll < 20 && s.hostsLie:
		s.lie(n)
	default:
		s.heal(n)
	}
}

func (s *simulation) lie(n *node) {
	n.actual = hostapi.Observed{
		ID: oneOf(s, 0, n.row.ID, n.row.ID), Revision: n.row.Revision + oneOf(s, -1, 0, 0, 1), Epoch: n.row.Epoch + oneOf(s, -1, 0, 0, 1),
		Digest: oneOf(s, hostapi.Digest{}, hostapi.Digest{All: "other"}, n.actual.Digest), Format: s.random.IntN(4),
		State:   oneOf(s, hostapi.Running, hostapi.Running, hostapi.Changing, hostapi.Crashed, hostapi.Dead, hostapi.Stopped, "absurd"),
		Enabled: s.oneIn(2), PID: oneOf(s, -1, 0, 7), Deaths: oneOf(s, -5, 0, 1000), Ended: oneOf(s, "", "exited with status 0"),
		Health: hostapi.Health{Known: s.oneIn(2), Passed: s.oneIn(2)},
	}
	n.report = lifecycle.DriverReport{AskedAt: s.now.Add(oneOf(s, -time.Hour, time.Hour)), Health: spec.Health{Alive: s.oneIn(2), Ready: s.oneIn(2)}}
	s.note(n.row, fmt.Sprintf("its host shows %+v", n.actual))
}

func (s *simulation) heal(n *node) {
	if !n.host.Usable || s.svc.Paused {
		s.note(n.row, "its host answers, and nothing is paused")
	}
	s.svc.Paused = false
	n.host.Usable, n.host.PastGrace = true, false
	n.folder = hostapi.FolderFilled
	n.actual.Health = hostapi.Health{Known: true, Passed: true}
	if n.actual.State == hostapi.Crashed {
		s.start(n)
	}
}

func (s *simulation) start(n *node) {
	n.actual.State, n.actual.PID, n.actual.Ended = hostapi.Running, 1+s.random.IntN(1e6), ""
	n.actual.Health = hostapi.Health{Known: true, Passed: true}
}

func (s *simulation) end(n *node, state hostapi.State, how string) {
	s.note(n.row, string(state)+", "+how)
	n.actual.State, n.actual.PID, n.actual.Ended = state, 0, how
	n.actual.Deaths++
}

func (s *simulation) group() Group {
	g := Group{Service: s.svc, Traits: s.traits}
	if s.svc.Paused {
		g.Paused = "it is paused"
	}
	for _, n := range s.nodes {
		rack := inventory.RackID{Name: strconv.Itoa(n.row.Ordinal / 3)}
		g.Members = append(g.Members, Member{Daemon: n.row, Status: n.decision.Status, Rack: rack, Online: n.host.Usable, Maintenance: n.host.Maintenance})
	}
	return g
}

// driverAgrees stands in for a driver that judges the whole set, to which the rules leave a quorum's maintenance. It keeps to max_unavailable.
func driverAgrees(g Group, cause Cause, d spec.Daemon) bool {
	if cause != Maintenance || g.Traits.StopCheck != spec.CheckWholeSet {
		return true
	}
	g.Traits.StopCheck = spec.NoStopCheck
	return g.WhyNot(Stop(cause, d)) == ""
}

// order asks the gate for a stop, and gives the order if it agrees.
func (s *simulation) order(n *node) {
	g := s.group()
	agrees := func(cause Cause) bool { return g.WhyNot(Stop(cause, n.row)) == "" && driverAgrees(g, cause, n.row) }
	switch roll := s.random.IntN(10); {
	case n.row.Going():
	case n.row.StopDeferred && n.host.Usable && agrees(Maintenance):
		n.row.StopDeferred, n.mayRest = false, true
		s.give(n, "its deferred stop", n.row, s.traits.HasQuorum())
	case n.host.Maintenance:
		n.host.Maintenance, n.mayRest = false, false
		s.give(n, "the end of maintenance", lifecycle.BackFromMaintenance(n.row), false)
	case roll == 0 && agrees(Maintenance):
		n.host.Maintenance = true
		n.row.StopDeferred = !n.host.Usable || s.oneIn(3)
		n.mayRest = !n.row.StopDeferred
		s.give(n, "maintenance", n.row, s.traits.HasQuorum())
	case roll < 3 && (g.NeedsNoGate(n.row) || g.WhyNotDepart(Departure{Daemon: n.row}) == ""):
		n.dismissed = true
		s.give(n, "removal", lifecycle.Dismissed(n.row, s.svc, lifecycle.Removal{SkipHooks: s.oneIn(4)}), s.traits.HasQuorum())
	case roll < 6 && agrees(Restart):
		n.mayRestart = true
		s.give(n, "restart", lifecycle.Restarted(n.row), true)
	case roll == 6:
		s.note(n.row, "its service gets a new revision")
		s.svc.Revision++
	default:
		s.rollOut(g)
	}
}

func (s *simulation) rollOut(g Group) {
	var due []spec.Daemon
	for _, m := range g.Members {
		if m.Joined() && !m.Going() && (m.Revision != s.svc.Revision || m.RestartDue) {
			due = append(due, m.Daemon)
		}
	}
	picked, _ := g.NextRestarts(due)
	for _, n := range s.nodes {
		if slices.Contains(picked, n.row) {
			n.mayRestart = true
			s.give(n, "update", lifecycle.Updated(n.row, s.svc), true)
		}
	}
}

// give stores an order. budgeted is set if max_unavailable limits orders of its kind.
func (s *simulation) give(n *node, order string, next spec.Daemon, budgeted bool) {
	s.note(n.row, "ordered: "+order+", while "+string(n.decision.Status.State))
	s.checkStageChange(byOrder, n.row, next)
	n.takenDown = n.takenDown || budgeted && n.decision.Status.Ready()
	n.row = next
	s.evaluate(n)
}

// work does what has been decided for the daemon, and stores its next transition.
func (s *simulation) work(n *node) {
	if action := n.decision.Host; action.Kind != lifecycle.NoHostAction {
		failure := s.failsOneIn(10)
		if failure == nil {
			s.carryOut(n, action)
		}
		s.roundTrip(n, lifecycle.Observation{Sent: action, Failure: failure})
	}
	standing := lifecycle.Standing{
		NextToJoin: s.oneIn(2), First: s.oneIn(4), PeerDeployed: s.oneIn(2), Unwanted: s.oneIn(10), HasSite: !s.oneIn(10),
		RunsCurrent: s.oneIn(10) && !n.mayRestart, Revision: s.svc.Revision, RestartRequest: s.svc.RestartRequest,
	}
	s.askDriver(n, standing)
	s.evaluate(n)
	s.advance(n, standing)
}

func (s *simulation) carryOut(n *node, action lifecycle.HostAction) {
	sent, actual := action.Install, &n.actual
	if action.Kind != lifecycle.Install || sent.Stop || actual.ID == 0 {
		s.note(n.row, "its host stops what runs")
		actual.State, actual.PID, actual.Enabled = hostapi.Stopped, 0, false
		actual.Deaths, actual.Ended = 0, ""
	}
	switch action.Kind {
	case lifecycle.RemoveFromHost:
		*actual = hostapi.Observed{}
	case lifecycle.Install:
		actual.ID, actual.Revision, actual.Epoch = sent.Daemon.ID, sent.Daemon.Revision, sent.Daemon.Epoch
		actual.Format, actual.Digest, actual.Inputs = sent.Format, sent.Digest, sent.Inputs
		actual.Guard, actual.Drift = sent.Data, nil
		actual.Enabled = actual.Enabled || sent.Start
		n.mayRestart = false
		if sent.Start && actual.State != hostapi.Running {
			s.note(n.row, "its host starts it")
			s.start(n)
		}
	}
}

func (s *simulation) askDriver(n *node, standing lifecycle.Standing) {
	d := n.daemon
	serves := n.actual.State == hostapi.Running && n.actual.Health.Passed
	n.report = lifecycle.DriverReport{AskedAt: s.now, Err: s.failsOneIn(30), Health: spec.Health{Alive: serves, Ready: serves, Active: n.row.Ordinal == 0}}
	switch n.decision.Driver {
	case lifecycle.Provision:
		d.Provisioned(n.row, d.Wanted(), d.Wanted().Process, s.failsOneIn(10), s.now)
	case lifecycle.Suspend:
		d.Suspended(s.failsOneIn(10), s.now)
	case lifecycle.Release:
		d.Released(s.failsOneIn(10), s.now)
	}
	switch action, _ := d.NextStep(n.decision, standing, s.now); action {
	case lifecycle.SkipStep:
		d.SkipStep()
	case lifecycle.RunStep:
		d.BeginStep(s.now)
		d.EndStep(n.row.Stage, s.failsOneIn(2), s.now)
	}
}

func (s *simulation) advance(n *node, standing lifecycle.Standing) {
	t := n.daemon.Advance(n.decision, standing)
	if t.Kind == lifecycle.NoTransition {
		return
	}
	if t.Kind == lifecycle.Abandon {
		t.Next = lifecycle.Dismissed(t.Next, s.svc, lifecycle.Removal{Abandoned: true})
	}
	s.checkTransition(n, t)
	n.row = t.Next
	n.dismissed = n.dismissed && n.row.Going()
	n.daemon.Committed(t)
	if t.Kind == lifecycle.Forget {
		s.nodes = slices.DeleteFunc(s.nodes, func(other *node) bool { return other == n })
		s.add(n.row.Ordinal)
	}
}
