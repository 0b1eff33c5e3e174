package operations

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/control"
	"github.com/orchd/orchd/internal/disruption"
	"github.com/orchd/orchd/internal/hostapi"
	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/lifecycle"
	"github.com/orchd/orchd/internal/pki"
	"github.com/orchd/orchd/internal/services"
	_ "github.com/orchd/orchd/internal/services/drivers" // registers the drivers
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/status"
	"github.com/orchd/orchd/internal/store"
)

// How long things take on a machine.
const (
	commandTime = 10 * time.Second
	bootTime    = time.Minute
	forEver     = 1000 * time.Hour
)

// machine is a host that runs nothing, and keeps a record of what was done to it.
type machine struct {
	boots  int
	upFrom time.Time
	runs   map[string]*run
	// These say how it behaves.
	exit                int
	runsFor, bootsFor   time.Duration
	needsReboot, vetoes bool
}

type run struct {
	ends time.Time
	boot int
	exit int
}

func (m *machine) isUp() bool { return !time.Now().Before(m.upFrom) }

// world has the real state, verbs and gate, on a simulated clock. Its hosts are h1 to h6, two in each of the racks r1 to r3.
type world struct {
	control.Fleet // nil, for what no operation calls
	*store.Memory
	t       *testing.T
	sealing pki.SealingKey
	members []store.Member
	gate    chan struct{}
	// refusals is how many more times the gate refuses whatever it is asked.
	refusals atomic.Int32

	mu       sync.Mutex
	machines map[string]*machine
	leader   string
	endTerm  context.CancelFunc
	// broken daemons are never ready, and deadServers never answer.
	broken, deadServers map[string]bool
	// inRun is set while the daemons of jobs are in one.
	inRun bool
	// losesReply, if it is set, says whether a request is carried out and its answer lost.
	losesReply func() bool
	// log has "run HOST" and "reboot HOST", in order.
	log []string
}

// inWorld runs a test. A server is on the host of its name, and the first leads.
func inWorld(t *testing.T, servers []string, test func(w *world)) {
	synctest.Test(t, func(t *testing.T) {
		w := &world{
			Memory: store.NewMemory(), t: t, sealing: pki.NewSealingKey(), gate: make(chan struct{}, 1), leader: servers[0],
			machines: map[string]*machine{}, broken: map[string]bool{}, deadServers: map[string]bool{},
		}
		for _, name := range servers {
			w.members = append(w.members, store.Member{Name: name, Address: name + ":7440", Voter: true})
		}
		w.edit(func(state *store.State) {
			state.Cluster = store.Cluster{ID: "cluster", Format: store.Format}
			for i := range 6 {
				h := inventory.NewHost(fmt.Sprint("h", i+1))
				h.Rack, h.Supervisor, h.Dir = fmt.Sprint("r", i/2+1), inventory.Systemd, inventory.SystemDir
				state.Hosts.Put(h)
				w.machines[h.Name] = &machine{runs: map[string]*run{}, runsFor: commandTime, bootsFor: bootTime}
			}
		})
		var background sync.WaitGroup
		t.Cleanup(background.Wait)
		background.Go(func() { w.lead(t.Context()) })
		background.Go(func() { w.reconcile(t.Context()) })
		synctest.Wait()
		test(w)
	})
}

func (w *world) lead(ctx context.Context) {
	for ctx.Err() == nil {
		term, end := context.WithCancel(ctx)
		w.with(func() { w.endTerm = end })
		Run(term, Config{Store: w, Control: w.verbs(), Fleet: w})
	}
}

// elect begins a new term, whose leader remembers nothing.
func (w *world) elect() { w.with(func() { w.endTerm() }) }

// reconcile stores what the real reconciler would.
func (w *world) reconcile(ctx context.Context) {
	for ctx.Err() == nil {
		time.Sleep(2 * time.Second)
		view, _ := w.View(ctx)
		_ = w.Update(ctx, func(state *store.State) error {
			for d := range state.Daemons.All() {
				if view.Daemon(d).State == spec.DaemonCreating {
					d.Stage = spec.StageDeployed
					state.Daemons.Put(d)
				}
			}
			for h := range state.Hosts.All() {
				if _, out := state.Outages.Get(h.Name); view.Answers(h.Name) {
					state.Outages.Delete(h.Name)
				} else if !out {
					state.Outages.Put(store.Outage{Host: h.Name, Since: time.Now(), Lost: true})
				}
			}
			return nil
		})
	}
}

func (w *world) with(work func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	work()
}

func (w *world) set(host string, edit func(*machine)) { w.with(func() { edit(w.machines[host]) }) }

func (w *world) edit(edit func(*store.State)) {
	require.NoError(w.t, w.Update(w.t.Context(), func(state *store.State) error {
		edit(state)
		return nil
	}))
}

func (w *world) verbs() *control.Control {
	return control.New(control.Config{
		Name: w.Leader().Name, Store: servers{world: w}, Peers: w, Vault: store.NewVault(w.sealing, w.Watch), Sealing: w.sealing, Log: slog.New(slog.DiscardHandler),
	}).WithFleet(w)
}

// servers is the world as a control.Store.
type servers struct {
	*world
	membership
}

type membership interface {
	PutMember(m store.Member) error
	RemoveMember(name string) error
	SilentSince(server string) time.Time
}

func (w *world) State() store.State {
	state, _ := w.Watch()
	return state
}

func (w *world) Stale() store.State { return w.State() }

func (w *world) Members() (members []store.Member) {
	w.with(func() { members = slices.Clone(w.members) })
	return members
}

func (w *world) Leader() (leader store.Member) {
	w.with(func() { leader.Name = w.leader })
	return leader
}

func (w *world) Transfer(to store.Member) error {
	w.with(func() { w.leader = to.Name })
	w.elect()
	return nil
}

func (w *world) Probe(_ context.Context, server store.Member) (healthy bool, format int, err error) {
	w.with(func() { healthy = w.serverIsUp(strings.TrimSuffix(server.Address, ":7440")) })
	return healthy, store.Format, nil
}

func (w *world) serverIsUp(name string) bool {
	return !w.deadServers[name] && (w.machines[name] == nil || w.machines[name].isUp())
}

func (*world) Resolve(context.Context, string) []netip.Addr { return nil }
func (*world) WarmingUp() bool                              { return false }
func (*world) Refresh(context.Context, string) error        { return nil }
func (*world) Retry(context.Context, []string) error        { return nil }
func (*world) DriverFleet() services.Fleet                  { return nil }

func (*world) Admit(_ context.Context, svc spec.Service, _ services.Draft) (spec.Service, error) {
	return svc, nil
}

func (*world) Plan(context.Context, services.Draft) ([]services.Effects, error) { return nil, nil }

func (*world) InspectData(_ context.Context, _ inventory.Host, volumes []spec.Volume) ([]spec.Obstacle, error) {
	return make([]spec.Obstacle, len(volumes)), nil
}

func (w *world) LatestView(ctx context.Context) (*status.View, error) { return w.View(ctx) }

func (w *world) View(context.Context) (*status.View, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	state := w.State()
	var facts status.Facts
	for name, m := range w.machines {
		seen := status.Host{State: status.HostOffline, Reason: errDown.Error()}
		if m.isUp() {
			seen = status.Host{State: status.HostOnline}
		}
		facts.SetHost(name, seen)
	}
	for _, service := range state.ServiceNames() {
		statuses := map[spec.DaemonID]lifecycle.Status{}
		for _, d := range state.DaemonsOf(service) {
			statuses[d.ID] = w.statusOf(state, d)
		}
		facts.SetService(service, status.ServiceFacts{Daemons: statuses})
	}
	return status.NewView(state, facts), nil
}

func (w *world) statusOf(state store.State, d spec.Daemon) lifecycle.Status {
	seen := lifecycle.Status{Installed: true, Present: true, HealthKnown: true, InRun: w.inRun && state.ServiceOf(d).Job != nil}
	switch h, _ := state.Host(d.Host); {
	case h.Status == inventory.Maintenance:
		seen.State, seen.Progress, seen.Reason = spec.DaemonStopped, spec.Blocked, "in maintenance"
	case !w.machines[d.Host].isUp():
		seen.State, seen.Progress, seen.Reason = spec.DaemonUnknown, spec.Blocked, "its host is down"
	case w.broken[d.Name]:
		seen.State, seen.Progress, seen.Reason = spec.DaemonFailed, spec.Failed, "it crashes"
	case d.Stage != spec.StageDeployed:
		seen.State, seen.Progress, seen.Reason = spec.DaemonCreating, spec.Working, "starting"
	case state.ServiceOf(d).Job != nil && !w.inRun:
		seen.State, seen.Progress = spec.DaemonCompleted, spec.Done
	default:
		seen.State, seen.Progress, seen.PID = spec.DaemonRunning, spec.Done, 1
	}
	return seen
}

func (w *world) Gate(ctx context.Context, request disruption.Request, commit func(judged *status.View) error) error {
	w.gate <- struct{}{}
	defer func() { <-w.gate }()
	view, _ := w.View(ctx)
	if w.refusals.Add(-1) >= 0 {
		return &disruption.Refusal{Reason: "ok_to_stop refuses"}
	}
	for _, service := range request.Services() {
		if why := view.Group(service).WhyNot(request.Of(service)); why != "" {
			return &disruption.Refusal{Reason: why}
		}
	}
	return commit(view)
}

var errDown = errors.New("connection refused")

// on makes one request of a host.
func (w *world) on(host string, work func(*machine)) (err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.machines[host].isUp() {
		return errDown
	}
	work(w.machines[host])
	if w.losesReply != nil && w.losesReply() {
		return errors.New("the connection has ended")
	}
	return nil
}

// RunMaintenanceCheck has a host that vetoes refuse to go down with any other.
func (w *world) RunMaintenanceCheck(_ context.Context, host string, all []string) (program string, veto error) {
	w.set(host, func(m *machine) {
		if m.vetoes && len(all) > 1 {
			program, veto = "/etc/check", errors.New("only alone")
		}
	})
	return program, veto
}

func (w *world) HostCommand(_ context.Context, host string, command hostapi.Command) (state hostapi.CommandState, err error) {
	err = w.on(host, func(m *machine) {
		if m.runs[command.Token] == nil && len(command.Text) > 0 {
			m.runs[command.Token] = &run{ends: time.Now().Add(m.runsFor), boot: m.boots, exit: m.exit}
			w.log = append(w.log, "run "+host)
		}
		switch r := m.runs[command.Token]; {
		case r == nil:
			state.Run = hostapi.CommandNotStarted
		case !time.Now().Before(r.ends):
			state = hostapi.CommandState{Run: hostapi.CommandExited, Status: r.exit, Output: []string{"patched " + host}}
		case r.boot != m.boots:
			state.Run = hostapi.CommandVanished
		default:
			state.Run = hostapi.CommandStarted
		}
	})
	return state, err
}

func (w *world) Boot(_ context.Context, host string, need bool) (boot hostapi.Boot, err error) {
	err = w.on(host, func(m *machine) {
		boot = hostapi.Boot{ID: fmt.Sprint("boot ", m.boots), NeedsReboot: need && m.needsReboot}
	})
	return boot, err
}

// Reboot checks what has to hold at every one.
func (w *world) Reboot(_ context.Context, host, boot string) error {
	return w.on(host, func(m *machine) {
		if boot != fmt.Sprint("boot ", m.boots) {
			return
		}
		h, _ := w.State().Host(host)
		assert.Equal(w.t, inventory.Maintenance, h.Status, "%s reboots while its daemons run", host)
		m.boots++
		m.upFrom = time.Now().Add(m.bootsFor)
		w.log = append(w.log, "reboot "+host)
		if len(w.members) > 1 {
			assert.NotEqual(w.t, w.leader, host, "the leader reboots")
			up := slices.DeleteFunc(slices.Clone(w.members), func(server store.Member) bool { return !w.serverIsUp(server.Name) })
			assert.Greater(w.t, 2*len(up), len(w.members), "the reboot of %s costs the quorum", host)
		}
	})
}

var operator = control.Caller{Actor: "an operator", Action: "test"}

// deploy has a service's daemons run on the hosts, one on each. Its fields may follow its name.
func (w *world) deploy(service string, hosts ...string) {
	name, fields, _ := strings.Cut(service, " ")
	text := fmt.Sprintf("{service_type: %s, placement: {hosts: [%s]}, %s}", name, strings.Join(hosts, ", "), cmp.Or(fields, "spec: {command: [serve]}"))
	_, err := w.verbs().Apply(w.t.Context(), operator, control.Options{Yes: true}, control.ApplyRequest{Files: []control.SpecFile{{Name: "f.yaml", Text: text}}})
	require.NoError(w.t, err)
	view, _ := w.View(w.t.Context())
	w.edit(func(state *store.State) {
		for _, service := range state.ServiceNames() {
			for _, step := range view.PlanOf(service).Steps {
				state.Assign(time.Now(), step.Daemon, step.Reason)
			}
		}
	})
	time.Sleep(5 * time.Second)
}

// patch is a reboot with a command, of the hosts or of all.
func patch(hosts ...string) control.RebootRequest {
	return control.RebootRequest{
		OperationRequest: control.OperationRequest{Command: "patch", BootTimeout: 3 * bootTime},
		HostSelection:    control.HostSelection{Hosts: hosts, All: len(hosts) == 0},
	}
}

func (w *world) begin(req control.RebootRequest) int {
	started, err := w.verbs().Reboot(w.t.Context(), operator, control.Options{}, req)
	require.NoError(w.t, err)
	return started.ID
}

func (w *world) resume(req control.ResumeRequest) error {
	_, err := w.verbs().ResumeOperation(w.t.Context(), operator, control.Options{}, req)
	return err
}

func (w *world) cancel(id int) {
	_, err := w.verbs().CancelOperation(w.t.Context(), operator, control.Options{}, id)
	require.NoError(w.t, err)
}

func (w *world) operation(id int) spec.Operation {
	op, _ := w.State().Operation(id)
	return op
}

func (w *world) tasks(id int) []spec.Task { return w.State().TasksOf(w.operation(id)) }

func (w *world) task(id int, subject string) spec.Task {
	tasks := w.tasks(id)
	return tasks[slices.IndexFunc(tasks, func(task spec.Task) bool { return task.Subject() == subject })]
}

func (w *world) await(reached func() bool) {
	w.t.Helper()
	for end := time.Now().Add(2 * time.Hour); !reached(); time.Sleep(time.Second / 4) {
		require.True(w.t, time.Now().Before(end), "%+v", slices.Collect(w.State().Operations.All()))
	}
}

// awaitState also waits for the tasks that are under way, and returns the operation's reason.
func (w *world) awaitState(id int, state spec.OperationState) string {
	w.t.Helper()
	w.await(func() bool {
		return w.operation(id).State == state && !slices.ContainsFunc(w.tasks(id), spec.Task.UnderWay)
	})
	return w.operation(id).Reason
}

func (w *world) awaitBlocked(id int) string {
	w.t.Helper()
	w.await(func() bool { return w.operation(id).Blocked(time.Now()) })
	return w.operation(id).Reason
}

// awaitDone returns once the hosts' record has the line.
func (w *world) awaitDone(line string) {
	w.t.Helper()
	w.await(func() bool { return slices.Contains(w.record(), line) })
}

func (w *world) record() (lines []string) {
	w.with(func() { lines = slices.Clone(w.log) })
	return lines
}

// did lists the hosts on which an action has been carried out, once for each time.
func (w *world) did(action string) (hosts []string) {
	for _, line := range w.record() {
		if host, found := strings.CutPrefix(line, action+" "); found {
			hosts = append(hosts, host)
		}
	}
	return slices.Sorted(slices.Values(hosts))
}

// waves has the subjects of each that has begun.
func (w *world) waves(id int) (all []string) {
	for _, task := range w.tasks(id) {
		for len(all) < task.Wave {
			all = append(all, "")
		}
		if task.Wave > 0 {
			all[task.Wave-1] = strings.TrimSpace(all[task.Wave-1] + " " + task.Subject())
		}
	}
	return all
}

func (w *world) inMaintenance() (names []string) {
	for _, h := range w.State().Hosts.Where(func(h inventory.Host) bool { return h.Status == inventory.Maintenance }) {
		names = append(names, h.Name)
	}
	return names
}
