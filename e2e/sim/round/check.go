package main

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/orchd/orchd/internal/hostapi/wire"
	"github.com/orchd/orchd/internal/sandbox/simhost"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/store"
)

// rule names one of the safety rules. docs/chaos.md says how each is checked.
type rule string

const (
	ruleQuiet   rule = "quiet"
	ruleFence   rule = "fence"
	ruleOneCopy rule = "one copy"
	ruleData    rule = "data"
	ruleGate    rule = "gate"
	rulePurge   rule = "purge"
	ruleOwn     rule = "own things"
	ruleStatus  rule = "status"
	ruleKeys    rule = "host keys"
	ruleSecrets rule = "secrets"
	ruleFormat  rule = "format"
	ruleWrites  rule = "writes"
	ruleJobs    rule = "jobs"
	ruleHealing rule = "healing"
	ruleSetUp   rule = "set-up"
)

// never is a moment that does not come.
const never = moment(1 << 62)

// checker hears of every step on a host and of every commit, and ends the round at the first that breaks a rule.
// It judges by what the hosts really do. It takes from the state only what was ordered, and when.
type checker struct {
	*world
	// processes are those that are alive.
	processes   []*process
	assignments map[spec.DaemonID]*assignment
	hostRecords map[*host]*hostRecord
	// news is about the faults that delay all that the leader learns or commits.
	news blindness
	// roundBegan and roundVersion are the time and the state's version at the start of this round.
	roundBegan   moment
	roundVersion uint64
	// isRestored is about this round.
	isRestored, wasEverRestored bool
	// staleAllowed is set once a daemon may have been left with a former secret on purpose.
	staleAllowed bool

	dataRecords
	writeRecords
	secretRecords
}

// process is one life of a daemon.
type process struct {
	name, service  string
	id             spec.DaemonID
	ordinal, pid   int
	host           *host
	version, token string
	// manifest is the one that it was started under.
	manifest         string
	started, readyAt moment
	stops            bool
}

func (p *process) serves() bool { return p.readyAt != never && !p.stops }

// hasLostItsData is true of a member whose folder a disk has been mounted over. orchd counts it as failed.
func (p *process) hasLostItsData() bool {
	return isStateful(p.service) && p.host.Files.StateOf(folderOf(p.service, p.ordinal)) != wire.FolderFilled
}

// assignment is what has happened to one, across its processes.
type assignment struct {
	// ordered is when its stop was last committed.
	ordered moment
	// gated is the process whose stop the gate has had to judge, for this cause. knownDown has the peers that it must then have known to be down.
	gated     *process
	cause     simhost.EventKind
	knownDown []spec.DaemonID
	// downSince is never while it serves. takenDown is set if orchd has stopped it while it was well.
	downSince moment
	takenDown bool
	// forgotten is set once the state has let go of it, on the word that it is gone from its host.
	forgotten bool
	// abandoned is set if the state has let go of it with no such word.
	abandoned bool
}

// hostRecord is what may excuse something on a host.
type hostRecord struct {
	// wasUpset hosts have been off or out of reach, and wasNamed ones have been drained, rebooted or put in maintenance.
	wasUpset, wasNamed bool
	blindness
}

// blindness counts the faults during which the leader may not know how things are.
type blindness struct {
	faults int
	// until is when the leader has made up for the last.
	until moment
}

// begin returns what to call at the fault's end.
func (b *blindness) begin(now func() moment) (over func()) {
	b.faults++
	return func() {
		b.faults--
		b.until = max(b.until, now()+noticeTime)
	}
}

func (b *blindness) isOver(now moment) bool { return b.faults == 0 && b.until <= now }

func newChecker(w *world) *checker {
	return &checker{
		world: w, assignments: map[spec.DaemonID]*assignment{}, hostRecords: map[*host]*hostRecord{},
		dataRecords: newDataRecords(), writeRecords: newWriteRecords(),
	}
}

// require ends the round unless the rule holds.
func (c *checker) require(holds bool, r rule, format string, args ...any) {
	c.count("checked: " + string(r))
	if !holds {
		c.end(r, fmt.Sprintf(format, args...))
	}
}

func (c *checker) assignment(id spec.DaemonID) *assignment {
	if c.assignments[id] == nil {
		c.assignments[id] = &assignment{ordered: never, downSince: c.now()}
	}
	return c.assignments[id]
}

func (c *checker) record(h *host) *hostRecord {
	if c.hostRecords[h] == nil {
		c.hostRecords[h] = new(hostRecord)
	}
	return c.hostRecords[h]
}

func (c *checker) named(h *host) { c.record(h).wasNamed = true }

// upset notes a fault for which a host may be taken for lost. It returns what to call at the fault's end.
func (c *checker) upset(h *host) (over func()) {
	c.record(h).wasUpset = true
	return c.blinded(h)
}

// blinded is upset for a fault that is no loss of the host.
func (c *checker) blinded(h *host) (over func()) { return c.record(h).begin(c.now) }

// slowed is blinded for a fault of the servers or of the whole network.
func (c *checker) slowed() (over func()) { return c.news.begin(c.now) }

func (c *checker) running(match func(*process) bool) (matching []*process) {
	for _, p := range c.processes {
		if match(p) {
			matching = append(matching, p)
		}
	}
	return matching
}

// processOf returns nil for an assignment that has none.
func (c *checker) processOf(id spec.DaemonID) *process {
	if at := slices.IndexFunc(c.processes, func(p *process) bool { return p.id == id }); at >= 0 {
		return c.processes[at]
	}
	return nil
}

// started hears of a daemon's start from the daemon itself.
func (c *checker) started(h *host, call *simhost.Call) *process {
	p := &process{
		name: call.Getenv("ORCH_DAEMON"), service: call.Getenv("ORCH_SERVICE"), id: spec.DaemonID(h.Files.AssignmentIn(call.Dir)),
		pid: call.PID, host: h, version: call.Args[1], token: call.Getenv(secretVariable),
		manifest: h.Files.Text(call.Path(simhost.ManifestFile)), started: c.now(), readyAt: never,
	}
	p.ordinal, _ = strconv.Atoi(call.Getenv("ORCH_ORDINAL")) // orchd always sets it
	c.notef("%s starts as %s, assignment %d", p.name, p.version, p.id)
	c.count("daemons started")
	c.hasNoSecret("the arguments of "+p.name, fmt.Append(nil, call.Args))
	c.require(!c.assignment(p.id).forgotten, ruleFence, "%s has started, after orchd had found it gone for good", p.name)
	if isStateful(p.service) {
		c.isOnlyCopy(p)
		c.hasItsData(p, call.Getenv("ORCH_DATA_DIR"))
	}
	c.processes = append(c.processes, p)
	return p
}

func (c *checker) ready(p *process) {
	c.notef("%s serves", p.name)
	p.readyAt = c.now()
	a := c.assignment(p.id)
	a.downSince, a.takenDown = never, false
}

func (c *checker) stopping(p *process) {
	p.stops = true
	a := c.assignment(p.id)
	a.downSince = min(a.downSince, c.now())
}

func (c *checker) ended(p *process) {
	c.notef("%s has ended", p.name)
	c.stopping(p)
	c.processes = slices.DeleteFunc(c.processes, func(other *process) bool { return other == p })
}

// heard takes what orchd does to a host.
func (c *checker) heard(h *host, e simhost.Event) {
	switch e.Kind {
	case simhost.StopsToRemove, simhost.StopsToDisable, simhost.StopsToInstall:
		if p := c.processOf(spec.DaemonID(e.ID)); p != nil {
			c.mayStop(p)
		}
	case simhost.Installed:
		if spec.TypeOf(e.Daemon) == proxy {
			c.listsBackends(e.Daemon, h.Files.Text(e.Detail+"/"+backendList))
		}
	case simhost.Attempted:
		c.attempted(e)
	case simhost.Commanded:
		c.startsOnce(h.name + " " + e.Detail)
	case simhost.DeletesData:
		c.mayDelete(h, e.Detail)
	case simhost.SetsDataAside:
		c.maySetAside(h, e.Detail)
	case simhost.Fenced:
		c.count("late changes refused")
	case simhost.RebootAsked:
		c.count("reboots")
		c.require(c.record(h).wasNamed, ruleQuiet, "%s is rebooted, and nobody has asked for that", h.name)
	}
}

// requested takes each request to a helper.
func (c *checker) requested(h *host, r wire.Request) {
	if h.noSudo {
		c.require(r.Reboot == "", ruleOwn, "%s has --no-sudo, and is asked to reboot", h.name)
	}
	if r.Batch == nil {
		return
	}
	for _, in := range r.Batch.Install {
		c.hasNoSecret("the manifest of "+in.Daemon, []byte(in.Manifest))
		if in.Unit != nil {
			c.require(!h.noSudo, ruleOwn, "%s has --no-sudo, and is sent a unit", h.name)
			c.hasNoSecret("the unit of "+in.Daemon, []byte(in.Unit.Text))
		}
	}
}

// committed takes a server's state. Most are no news, since another server has had them first.
func (c *checker) committed(state store.State) {
	before := c.state
	if state.Version <= before.Version {
		return
	}
	c.state = state
	for seq := before.Counters.Event + 1; seq <= state.Counters.Event; seq++ {
		if e, kept := state.Events.Get(store.Event{Seq: seq}.Key()); kept {
			c.notef("  event %s %s: %.200q", e.Type, cmp.Or(e.Daemon, e.Service, e.Host), e.Message)
		}
	}
	c.noteOrders(before)
	c.noteResume()
	c.noteRuns(before)
	c.noteAdoptions(before)
	c.noteData()
	c.forgetsOnlyTheAbsent(before)
	c.appliesWritesOnce(before)
	c.keepsPins(before)
	c.require(!c.cluster.oldRelease || state.Format() == 1, ruleFormat, "the state has format %d, which some servers cannot read", state.Format())
}

// restored forgets what the lost servers knew, and the state that takes their place does not.
func (c *checker) restored(state store.State) {
	c.isRestored, c.wasEverRestored, c.staleAllowed = true, true, true
	for _, a := range c.assignments {
		a.forgotten = false
	}
	if state.Version <= c.roundVersion {
		// The backup knows nothing of what has excused a change since.
		for _, h := range c.hosts {
			c.upset(h)()
		}
	}
	c.loseSecrets(state)
	c.heldAtLoss, c.held = c.held, map[string]bool{}
	c.noteData()
	c.forgetWritesSince(state)
}

// beginRound takes back what the last round has excused.
func (c *checker) beginRound() {
	c.roundBegan, c.roundVersion = c.now(), c.state.Version
	c.isRestored, c.staleAllowed = false, false
	for _, r := range c.hostRecords {
		r.wasUpset, r.wasNamed = false, false
	}
	clear(c.mayStartEmpty)
	c.purges = nil
}

func (c *checker) endRound() {
	c.keepsWrites()
	c.keepsForeignFiles()
}
