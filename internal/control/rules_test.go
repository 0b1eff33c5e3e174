package control

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/lifecycle"
	"github.com/orchd/orchd/internal/pki"
	"github.com/orchd/orchd/internal/scheduler"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/status"
	"github.com/orchd/orchd/internal/store"
)

// The specs that the tests start from. A test may append further fields of spec, each indented by two spaces.
const (
	// web has web.h1.0 and web.h2.1.
	web = "service_type: web\nplacement: {count: 2}\nspec:\n  command: [serve]\n"
	// db has db.h1.0 and db.h2.1.
	db = "service_type: db\nplacement: {count: 2}\nspec:\n  command: [store]\n  stateful: true\n"
	// mds has mds.fs.h1.0 and mds.fs.h2.1.
	mds = "service_type: mds\nservice_id: fs\nplacement: {count: 2}\n"
)

// placed returns the spec with another placement.
func placed(text, placement string) string {
	return strings.Replace(text, "{count: 2}", "{"+placement+"}", 1)
}

// cluster is a server named s1 with hosts h1, h2 and h3, in racks r1, r2 and r3.
type cluster struct {
	*Control
	t         testing.TB
	store     *fakeStore
	fleet     *fakeFleet
	peers     fakePeers
	artifacts *fakeArtifacts
	caller    Caller
}

func newCluster(t testing.TB, format int) *cluster {
	s := &fakeStore{Memory: store.NewMemory(), members: []store.Member{{Name: "s1", Address: "s1:7440", Voter: true}}}
	c := &cluster{
		t: t, store: s, peers: fakePeers{}, artifacts: &fakeArtifacts{stored: map[string]bool{}},
		caller: Caller{Actor: "ann", Action: "test"},
		fleet: &fakeFleet{
			store: s, hosts: map[string]status.Host{}, daemons: map[string]func(*lifecycle.Status){}, hostErrs: map[string]error{},
			machines: map[string]string{}, programs: map[string]string{}, obstacles: map[string]spec.Obstacle{}, keys: map[string]string{},
		},
	}
	sealing := pki.NewSealingKey()
	c.Control = New(Config{
		Name: "s1", Store: s, Peers: c.peers, Artifacts: c.artifacts, Vault: store.NewVault(sealing, s.Watch),
		Sealing: sealing, Log: slog.New(slog.DiscardHandler),
	}).WithFleet(c.fleet)
	c.edit(func(state *store.State) {
		state.Cluster = store.Cluster{ID: "cluster", SSHKeys: []pki.SSHKey{{Public: publicKey("own")}}}
		if format > 1 {
			state.Cluster.Format = format
		}
		state.Servers.Put(store.Server{Name: "s1"})
		for _, n := range []string{"1", "2", "3"} {
			h := inventory.NewHost("h" + n)
			h.Rack, h.Supervisor, h.Dir = "r"+n, "systemd", "/var/lib/orchd"
			h.SSH.HostKey = publicKey(h.Endpoint())
			state.Hosts.Put(h)
		}
	})
	return c
}

// edit writes to the state behind the verbs' backs, as the reconciler does.
func (c *cluster) edit(edit func(*store.State)) {
	require.NoError(c.t, c.store.Update(c.t.Context(), func(state *store.State) error {
		edit(state)
		return nil
	}))
}

func (c *cluster) host(name string) inventory.Host {
	h, err := FindHost(c.store.State(), name)
	require.NoError(c.t, err)
	return h
}

func (c *cluster) service(name string) spec.Service {
	svc, err := FindService(c.store.State(), name)
	require.NoError(c.t, err)
	return svc
}

func (c *cluster) daemon(name string) spec.Daemon {
	d, err := FindDaemon(c.store.State(), name)
	require.NoError(c.t, err)
	return d
}

// verb is a call of one of Control's, with all but its options filled in.
type verb func(*cluster, Options) (Result, error)

// call makes a verb of a method that takes one request.
func call[Request any](method func(*Control, context.Context, Caller, Options, Request) (Result, error), req Request) verb {
	return func(c *cluster, opts Options) (Result, error) {
		return method(c.Control, c.t.Context(), c.caller, opts, req)
	}
}

// errDryRun is how a verb that takes no options answers the dry run of a rule's test.
var errDryRun = errors.New("the verb has no dry run")

// plain makes a verb of one that takes no options.
func plain(run func(context.Context, *cluster) error) verb {
	return func(c *cluster, opts Options) (Result, error) {
		if opts.DryRun {
			return Result{}, errDryRun
		}
		return Result{}, run(c.t.Context(), c)
	}
}

func specFiles(documents ...string) []SpecFile {
	return []SpecFile{{Name: "f.yaml", Text: strings.Join(documents, "---\n")}}
}

func apply(documents ...string) verb {
	return call((*Control).Apply, ApplyRequest{Files: specFiles(documents...)})
}

// setup is a step towards the cluster that a rule's test needs.
type setup func(*cluster)

type given []setup

// did runs a verb, with a yes to any question.
func did(v verb) setup {
	return func(c *cluster) {
		_, err := v(c, Options{Yes: true})
		require.NoError(c.t, err)
	}
}

// running applies specs, and has their daemons come up.
func running(documents ...string) setup {
	return func(c *cluster) {
		did(apply(documents...))(c)
		settled(c)
	}
}

// settled carries out the plan at once, and has every daemon come up or go.
func settled(c *cluster) {
	view, _ := c.fleet.View(c.t.Context())
	now := time.Now()
	c.edit(func(state *store.State) {
		for svc := range state.Services.All() {
			for _, step := range view.PlanOf(svc.Name()).Steps {
				switch step.Action {
				case scheduler.Add:
					state.Assign(now, step.Daemon, step.Reason)
				case scheduler.Update:
					state.Restart(now, step.Daemon, step.Reason)
				case scheduler.Remove:
					state.Dismiss(now, step.Daemon, lifecycle.Removal{})
				}
			}
			if revision, kept := state.Revision(svc.Name(), svc.Revision); kept {
				revision.Good = now
				state.Revisions.Put(revision)
			}
			svc, _ = state.Services.Get(svc.Name())
			svc.Good = svc.Revision
			state.Services.Put(svc)
		}
		for d := range state.Daemons.All() {
			if d.Going() {
				state.Forget(now, d)
				continue
			}
			d.Stage = spec.StageDeployed
			if state.Format() > 1 && state.ServiceOf(d).Traits().KeepsData() {
				d.Data = spec.DataHeld
			}
			state.Daemons.Put(d)
		}
	})
}

func stored(edit func(*store.State)) setup { return func(c *cluster) { c.edit(edit) } }

func storedHost(name string, edit func(*inventory.Host)) setup {
	return func(c *cluster) {
		h := c.host(name)
		edit(&h)
		c.edit(func(state *store.State) { state.Hosts.Put(h) })
	}
}

func storedWeb(edit func(*spec.Service)) setup {
	return func(c *cluster) {
		svc := c.service("web")
		edit(&svc)
		c.edit(func(state *store.State) { state.Services.Put(svc) })
	}
}

func storedDaemon(name string, edit func(*spec.Daemon)) setup {
	return func(c *cluster) {
		d := c.daemon(name)
		edit(&d)
		c.edit(func(state *store.State) { state.Daemons.Put(d) })
	}
}

func hostHasStatus(name string, to inventory.Status) setup {
	return storedHost(name, func(h *inventory.Host) { h.Status = to })
}

func hostSeen(name string, seen status.Host) setup {
	return func(c *cluster) { c.fleet.hosts[name] = seen }
}

func offline(host string) setup {
	return hostSeen(host, status.Host{State: status.HostOffline, Reason: "timed out"})
}

func daemonSeen(name string, edit func(*lifecycle.Status)) setup {
	return func(c *cluster) { c.fleet.daemons[name] = edit }
}

func down(daemon string) setup {
	return daemonSeen(daemon, func(d *lifecycle.Status) { d.State, d.PID, d.Reason = spec.DaemonFailed, 0, "it crashed" })
}

func gateRefuses(c *cluster) { c.fleet.refusal = "the gate says no" }

// check examines the cluster after a verb.
type check func(*cluster, Result)

func hasCount(service string, count int) check {
	return func(c *cluster, _ Result) { assert.Equal(c.t, &count, c.service(service).Placement.Count) }
}

func watches(names ...string) check {
	return func(c *cluster, result Result) { assert.Equal(c.t, names, result.Services) }
}

func askedGateAbout(daemons ...string) check {
	return func(c *cluster, _ Result) { assert.Equal(c.t, daemons, c.fleet.gated) }
}

// refusal is an error's kind, and a part of its message.
type refusal struct {
	kind Kind
	text string
}

// none is for a rule that expects no event, step or warning, since a nil list is not compared.
var none = []string{}

// rule is one row of a table: a verb in a situation, and what has to come of it.
type rule struct {
	format1 bool
	given   given
	when    verb
	opts    Options

	refused refusal
	// asks is a part of the question. The verb is then repeated with a yes, and the fields below describe that.
	asks string
	// events are "TYPE SUBJECT", and steps "ACTION DAEMON". Each of warnings is a part of one. Nil lists are not compared.
	events, steps, warnings []string
	then                    check
}

// testRules also holds every row to what all verbs promise: that neither a dry run, a refusal nor
// a question writes anything, that a dry run shows the questions but asks none, and that it has the steps of the write.
func testRules(t *testing.T, rules map[string]rule) {
	for name, r := range rules {
		t.Run(name, func(t *testing.T) {
			preview, previewErr := r.dryRun(t)
			c := r.setUp(t)
			base := c.store.State()
			result, err := r.when(c, r.opts)
			if r.refused != (refusal{}) {
				requireRefusal(t, r.refused, err)
				assert.Equal(t, base.Counters.Audit, c.store.State().Counters.Audit, "a refusal wrote something")
				return
			}
			if r.asks != "" {
				requireRefusal(t, refusal{NeedsConfirmation, r.asks}, err)
				require.Equal(t, base.Version, c.store.State().Version, "a question wrote something")
				if previewErr == nil {
					assert.Contains(t, strings.Join(slices.Concat(preview.Plan.Notes, preview.Plan.Warnings), "\n"), r.asks, "a dry run hides the question")
				}
				r.opts.Yes = true
				result, err = r.when(c, r.opts)
			}
			require.NoError(t, err)
			if !errors.Is(previewErr, errDryRun) {
				require.NoError(t, previewErr)
				assert.Subset(t, stepsOf(preview), stepsOf(result))
				assert.Equal(t, result.Changed, preview.Changed)
			}
			r.checkOutcome(c, base, result)
		})
	}
}

func (r rule) setUp(t *testing.T) *cluster {
	format := store.Format
	if r.format1 {
		format = 1
	}
	c := newCluster(t, format)
	for _, step := range r.given {
		step(c)
	}
	c.fleet.gated, c.fleet.logins, c.fleet.retried = nil, nil, nil
	return c
}

func (r rule) dryRun(t *testing.T) (Result, error) {
	c := r.setUp(t)
	audited := c.store.State().Counters.Audit
	r.opts.DryRun = true
	result, err := r.when(c, r.opts)
	assert.Equal(t, audited, c.store.State().Counters.Audit, "a dry run wrote something")
	assert.Empty(t, slices.Concat(c.fleet.retried, c.fleet.cleared), "a dry run acted on the fleet")
	return result, err
}

func (r rule) checkOutcome(c *cluster, base store.State, result Result) {
	if r.events != nil {
		events := mapSlice(c.store.State().Events.Where(func(e store.Event) bool { return e.Seq > base.Counters.Event }), func(e store.Event) string {
			return strings.TrimSpace(e.Type + " " + cmp.Or(e.Daemon, e.Service, e.Host))
		})
		assert.Equal(c.t, r.events, events)
	}
	if r.steps != nil {
		assert.Equal(c.t, r.steps, stepsOf(result))
	}
	if r.warnings != nil && len(r.warnings) == 0 {
		// The scheduler has this one for any service that is placed by its count alone.
		others := filter(result.Plan.Warnings, func(w string) bool { return !strings.Contains(w, "so any host may get its daemons") })
		assert.Empty(c.t, others)
	}
	for _, warning := range r.warnings {
		assert.Contains(c.t, strings.Join(result.Plan.Warnings, "\n"), warning)
	}
	if r.then != nil {
		r.then(c, result)
	}
}

func requireRefusal(t *testing.T, want refusal, err error) {
	t.Helper()
	require.ErrorContains(t, err, want.text)
	require.Equal(t, want.kind, KindOf(err), err)
}

func stepsOf(result Result) []string {
	return mapSlice(result.Plan.Steps, func(s Step) string { return string(s.Action) + " " + s.Daemon })
}
