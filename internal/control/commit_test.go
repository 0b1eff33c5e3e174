package control

import (
	"context"
	"fmt"
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/artifact"
	"github.com/orchd/orchd/internal/disruption"
	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/store"
)

func TestAWriteThatIsSentAgainIsAppliedOnce(t *testing.T) {
	for name, v := range map[string]verb{
		"apply":           apply(placed(web, "count: 3")),
		"add daemon":      addDaemon("web", "h3", "blue"),
		"remove daemon":   removeDaemon(RemoveRequest{Name: "web.h1.0"}),
		"restart daemon":  call((*Control).RestartDaemon, RestartDaemonRequest{Name: "web.h1.0"}),
		"restart service": call((*Control).RestartService, "web"),
		"label":           label("h1", "ssd"),
	} {
		t.Run(name, func(t *testing.T) {
			c := rule{given: given{running(web)}}.setUp(t)
			c.caller.Receipt = "one"
			first, err := v(c, Options{})
			require.NoError(t, err)

			// Whatever would refuse the write now, the retry gets the first answer.
			settled(c)
			did(func(c *cluster, opts Options) (Result, error) {
				return c.UpdateService(t.Context(), Caller{}, opts, UpdateServiceRequest{Name: "web", Count: new(0)})
			})(c)
			settled(c)
			gateRefuses(c)
			c.fleet.driverErr = spec.ErrUnavailable
			version := c.store.State().Version
			second, err := v(c, Options{})
			require.NoError(t, err)
			assert.Equal(t, Result{Changed: true, Subject: first.Subject, Services: first.Services, Rollouts: first.Rollouts, Replayed: true}, second)
			assert.Equal(t, version, c.store.State().Version)
		})
	}
}

func TestWhichWritesLeaveAReceipt(t *testing.T) {
	for name, row := range map[string]struct {
		caller Caller
		count  int
		kept   int
	}{
		"a change":                         {Caller{Receipt: "one"}, 3, 1},
		"a change with no key":             {Caller{Retried: true}, 3, 0},
		"a first try that changes nothing": {Caller{Receipt: "one"}, 2, 0},
		"a retry that changes nothing":     {Caller{Receipt: "one", Retried: true}, 2, 1},
	} {
		t.Run(name, func(t *testing.T) {
			c := rule{given: given{running(web)}}.setUp(t)
			c.caller = row.caller
			did(scale("web", row.count))(c)
			assert.Equal(t, row.kept, c.store.State().Receipts.Len())
		})
	}
}

func TestTheAuditEntryHasTheEventsAndTheChangedLinesWithSecretsMasked(t *testing.T) {
	c := rule{given: given{did(setSecret("correct-horse")), running(web)}}.setUp(t)
	c.caller = Caller{Actor: "bob", Token: "t1", Action: "apply", Request: "POST /v1/apply"}
	base := c.store.State().Counters.Audit
	for range 2 {
		did(apply(web + "  user: correct-horse\n"))(c)
	}
	entries := c.store.State().Trail.Where(func(e store.AuditEntry) bool { return e.Seq > base })
	require.Len(t, entries, 1, "a write that changes nothing has no entry")
	assert.Equal(t, store.AuditEntry{
		Seq: base + 1, Time: entries[0].Time, Actor: "bob", Token: "t1", Action: "apply", Request: "POST /v1/apply", Subject: "0 hosts and 1 service",
		Changes: []string{"SpecChanged web: revision 2, placement count:2", "+++ web", "+  user: ***"},
	}, entries[0])
}

func TestClaims(t *testing.T) {
	claims := func(want ...Claim) check {
		return func(c *cluster, result Result) { assert.Equal(c.t, want, result.Claims) }
	}
	up := given{running(web)}
	testRules(t, map[string]rule{
		"apply claims the whole spec":    {given: up, when: apply(web), then: claims(Claim{Service: "web", Revision: 1, Placement: new("count:2"), WholeSpec: true})},
		"scale claims the placement":     {given: up, when: scale("web", 3), then: claims(Claim{Service: "web", Placement: new("count:3")})},
		"a rollback claims the revision": {given: append(up, running(web+"  user: www\n")), when: rollBackWeb(0), then: claims(Claim{Service: "web", Revision: 1})},
		"a removal claims the end":       {given: up, when: removeService(RemoveRequest{Name: "web"}), asks: "delete web", then: claims(Claim{Service: "web", Deleted: true})},
		"a new daemon claims its place":  {given: up, when: addDaemon("web", "h3", ""), then: claims(Claim{Service: "web", Placement: new("count:3"), Daemon: "web.h3.2"})},
		"a drain claims nothing":         {given: up, when: call((*Control).Drain, []string{"h1"}), then: claims()},
	})
}

func TestLabelsThatArriveTogetherAreCommittedTogether(t *testing.T) {
	for name, row := range map[string]struct {
		// last is the edit of the request that commits the batch.
		last    string
		asks    bool
		commits uint64
	}{
		"all in one commit":                 {last: "fast", commits: 1},
		"or each alone, if one needs a yes": {last: "ssd-", asks: true, commits: 0},
	} {
		t.Run(name, func(t *testing.T) {
			c := rule{given: given{did(label("h3", "ssd")), running(placed(web, "label: ssd"))}}.setUp(t)
			waiting := func(ctx context.Context, host, receipt string) *batchedEdit {
				b := &batchedEdit{ctx: ctx, caller: Caller{Actor: "bob", Receipt: receipt}, yes: true, edit: func(tx *transaction) error {
					return tx.editHost(HostRequest{Name: host, Edit: inventory.HostEdit{Labels: []string{"fast"}}}, checkedHost{}, mustExist)
				}}
				c.batcher.add(b)
				return b
			}
			gone, cancel := context.WithCancel(t.Context())
			cancel()
			first, retry, abandoned := waiting(t.Context(), "h1", "one"), waiting(t.Context(), "h1", "one"), waiting(gone, "h2", "two")
			base := c.store.State()

			_, err := label("h3", row.last)(c, Options{})
			assert.Equal(t, row.asks, KindOf(err) == NeedsConfirmation, err)
			state := c.store.State()
			assert.Equal(t, base.Version+row.commits, state.Version)
			assert.Equal(t, base.Counters.Audit+2*row.commits, state.Counters.Audit, "each edit has its own audit entry")
			assert.Equal(t, []bool{!row.asks, false, false}, []bool{first.applied, retry.applied, abandoned.applied})
			assert.Empty(t, c.host("h2").Labels)
		})
	}
}

func TestErrorsOfOtherPackagesHaveAKind(t *testing.T) {
	for err, want := range map[error]Kind{
		&services.SpecError{Err: io.EOF}: Invalid,
		store.ErrNotLeader:               NotLeader,
		&disruption.Refusal{}:            Conflict,
		spec.ErrUnavailable:              Unavailable,
		artifact.ErrNoRoom:               NoRoom,
		io.ErrUnexpectedEOF:              Internal,
	} {
		assert.Equal(t, want, KindOf(fmt.Errorf("wrapped: %w", err)), err)
	}
}

func TestAWriteIsJudgedAgainstTheStateThatItStartsFromThoughTheViewIsOlder(t *testing.T) {
	c := rule{given: given{running(web)}}.setUp(t)
	view, _ := c.fleet.View(t.Context())
	did(scale("web", 1))(c)
	state := c.store.State()
	result, err := c.begin(c.caller, Options{}, view, &state).run(func(*transaction) error { return nil }, inspections{})
	require.NoError(t, err, "the daemon that the earlier write cost is not asked about again")
	assert.Empty(t, result.Services)
}
