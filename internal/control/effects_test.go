package control

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/services/servicestest"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/sshexec"
	"github.com/orchd/orchd/internal/store"
)

var (
	command = call((*Control).CommandDriver, DriverRequest{Driver: servicestest.Yard, Command: "sweep"})
	drainH3 = call((*Control).Drain, []string{"h3"})
	// plannedVerbs are those to which a driver adds its effects.
	plannedVerbs = map[string]verb{"a command": command, "an apply": apply(yard), "a drain": drainH3}
)

const recordKey = "yard/plan"

func driverAdds(effects services.Effects) setup {
	return func(c *cluster) { c.fleet.effects = func() (services.Effects, error) { return effects, nil } }
}

// record is nil if there is none.
func (c *cluster) record() []byte {
	records, err := c.cfg.Vault.Records(c.store.State(), recordKey)
	require.NoError(c.t, err)
	if len(records) == 0 {
		return nil
	}
	return records[0].Value
}

// appendToRecord is the write of a driver that has just read its record.
func (c *cluster) appendToRecord(text string) []services.RecordWrite {
	old := c.record()
	return []services.RecordWrite{{Key: recordKey, Old: old, New: []byte(string(old) + text)}}
}

func TestADriversEffectsArePartOfTheWrite(t *testing.T) {
	effects := services.Effects{
		Writes:   []services.RecordWrite{{Key: recordKey, New: []byte("planned")}},
		Services: []spec.Service{{Type: servicestest.Shelf, Revision: 1, Config: servicestest.Config{Kind: servicestest.Shelf}}},
		Watch:    []string{"door"},
		Steps:    []services.Step{{Action: "add", Service: "shelf", Daemon: "shelf.0", Host: "h1"}},
		Events:   []services.Event{{Type: "ShelfPlanned", Message: "shelf.0"}},
		Advice:   services.Advice{Warnings: []string{"it is small"}, Questions: []string{"this would wipe a disk"}},
	}
	committed := func(c *cluster, result Result) {
		assert.Equal(c.t, "planned", string(c.record()))
		assert.Equal(c.t, servicestest.Shelf, c.service("shelf").DriverName())
		assert.Subset(c.t, result.Services, []string{"door", "shelf"})
		events := c.store.State().Events.Where(func(e store.Event) bool { return e.Type == "ShelfPlanned" })
		assert.Equal(c.t, []string{"shelf.0, by ann"}, mapSlice(events, func(e store.Event) string { return e.Message }))
	}
	fails := func(c *cluster) {
		c.fleet.effects = func() (services.Effects, error) { return effects, fmt.Errorf("the yard is %w", spec.ErrUnavailable) }
	}
	rules := map[string]rule{}
	for name, v := range plannedVerbs {
		adds := given{running(doors), driverAdds(effects)}
		rules[name] = rule{given: adds, when: v, asks: "wipe a disk", steps: []string{"add shelf.0"}, warnings: []string{"it is small"}, then: committed}
		rules[name+", as a dry run"] = rule{
			given: adds, when: v, opts: Options{DryRun: true}, steps: []string{"add shelf.0"}, events: none,
			then: func(c *cluster, _ Result) { assert.Nil(c.t, c.record()) },
		}
		rules[name+" whose driver fails"] = rule{given: given{fails}, when: v, refused: refusal{Unavailable, "the yard is"}}
	}
	testRules(t, rules)
}

func TestPlannersAreAskedAboutWhatAWriteStates(t *testing.T) {
	askedAbout := func(want ...string) check {
		return func(c *cluster, _ Result) {
			draft := c.fleet.drafts[len(c.fleet.drafts)-1]
			hosts := mapSlice(draft.Hosts, func(h inventory.Host) string { return h.Name + " " + string(h.Status) })
			assert.Equal(c.t, want, append(hosts, mapSlice(draft.Services, spec.Service.Name)...))
		}
	}
	testRules(t, map[string]rule{
		"a drain":  {when: call((*Control).Drain, []string{"h2", "h1"}), then: askedAbout("h1 draining", "h2 draining")},
		"an apply": {given: given{hostHasStatus("h3", inventory.Cordoned)}, when: apply(hostSpec("h3", ""), yard), then: askedAbout("h3 cordoned", "yard")},
		"a cordon": {when: call((*Control).Cordon, []string{"h1"}), then: func(c *cluster, _ Result) { assert.Empty(c.t, c.fleet.drafts) }},
	})
}

func TestEffectsThatAreOvertakenAreWorkedOutAgain(t *testing.T) {
	// overtaken has another write of the record land after each of the driver's first answers.
	overtaken := func(times int) setup {
		return func(c *cluster) {
			asked := 0
			c.fleet.effects = func() (services.Effects, error) {
				mine := c.appendToRecord("mine")
				asked++
				if asked <= times {
					c.edit(func(s *store.State) { require.NoError(c.t, c.cfg.Vault.WriteRecords(s, c.appendToRecord("theirs, "))) })
				}
				return services.Effects{Writes: mine}, nil
			}
		}
	}
	rules := map[string]rule{}
	for name, v := range plannedVerbs {
		rules[name] = rule{given: given{overtaken(1)}, when: v, then: func(c *cluster, _ Result) { assert.Equal(c.t, "theirs, mine", string(c.record())) }}
		rules[name+" gives up"] = rule{given: given{overtaken(maxCheckAttempts)}, when: v, refused: refusal{Conflict, "record yard/plan: another write came first; run this again"}}
	}
	testRules(t, rules)
}

func TestWhatFollowsACommandRunsOnceItHasCommitted(t *testing.T) {
	c := newCluster(t, store.Format)
	c.caller.Receipt = "the request"
	var found []string
	errFailed := errors.New("it has failed")
	var outcome error
	c.fleet.effects = func() (services.Effects, error) {
		then := func(context.Context) (*sshexec.Reply, error) {
			found = append(found, string(c.record()))
			return &sshexec.Reply{Stdout: "swept"}, outcome
		}
		return services.Effects{Subject: "the yard", Writes: c.appendToRecord("x"), Advice: services.Advice{Questions: []string{"sure"}}, Then: then}, nil
	}

	_, err := command(c, Options{DryRun: true, Yes: true})
	require.NoError(t, err)
	_, err = command(c, Options{})
	requireRefusal(t, refusal{NeedsConfirmation, "sure"}, err)
	assert.Empty(t, found, "after a dry run and a question")

	result, err := command(c, Options{Yes: true})
	require.NoError(t, err)
	assert.Equal(t, "the yard", result.Subject)
	assert.Equal(t, &sshexec.Reply{Stdout: "swept"}, result.Output)
	result, err = command(c, Options{Yes: true})
	requireRefusal(t, refusal{Conflict, "the command may have run"}, err)
	assert.Nil(t, result.Output)
	assert.Equal(t, []string{"x"}, found, "after a retry")

	c.caller.Receipt, outcome = "another request", errFailed
	_, err = command(c, Options{Yes: true})
	require.ErrorIs(t, err, errFailed)
	assert.Equal(t, []string{"x", "xx"}, found, "a failure is not repeated")
}

func TestACommandThatStoresNothingIsAuditedAndRunsOnce(t *testing.T) {
	c := newCluster(t, store.Format)
	c.caller.Receipt = "the request"
	runs := 0
	driverAdds(services.Effects{Then: func(context.Context) (*sshexec.Reply, error) {
		runs++
		return &sshexec.Reply{}, nil
	}})(c)
	did(command)(c)
	_, err := command(c, Options{Yes: true})
	requireRefusal(t, refusal{Conflict, "the command may have run"}, err)
	assert.Equal(t, 1, runs)
	assert.EqualValues(t, 1, c.store.State().Counters.Audit)
}

func TestWhatFollowsACommandRunsOnceIfARetryOvertakesIt(t *testing.T) {
	c := newCluster(t, store.Format)
	c.caller.Receipt = "the request"
	runs := 0
	effects := services.Effects{Events: []services.Event{{Type: "Swept"}}, Then: func(context.Context) (*sshexec.Reply, error) {
		runs++
		return &sshexec.Reply{}, nil
	}}
	c.fleet.effects = func() (services.Effects, error) {
		driverAdds(effects)(c)
		did(command)(c)
		return effects, nil
	}
	_, err := command(c, Options{Yes: true})
	requireRefusal(t, refusal{Conflict, "the command may have run"}, err)
	assert.Equal(t, 1, runs)
}

// yesTo answers only the questions with this text.
func yesTo(questions string) Options {
	return Options{Yes: true, Confirms: fmt.Sprintf("%x", sha256.Sum256([]byte(questions)))}
}

func TestAYesAnswersOnlyTheQuestionsThatItConfirms(t *testing.T) {
	asks := func(questions ...string) given {
		return given{driverAdds(services.Effects{Advice: services.Advice{Questions: questions}})}
	}
	testRules(t, map[string]rule{
		"the same":        {given: asks("wipe a", "wipe b"), when: command, opts: yesTo("wipe a;\n  wipe b")},
		"another":         {given: asks("wipe b"), when: command, opts: yesTo("wipe a"), refused: refusal{NeedsConfirmation, "wipe b"}},
		"one more":        {given: asks("wipe a", "wipe b"), when: command, opts: yesTo("wipe a"), refused: refusal{NeedsConfirmation, "wipe b"}},
		"in a batch":      {given: given{did(label("h1", "k")), running(placed(db, "label: k"))}, when: label("h1", "k-"), opts: yesTo("wipe a"), refused: refusal{NeedsConfirmation, "db"}},
		"none any more":   {when: command, opts: yesTo("wipe a")},
		"without the yes": {given: asks("wipe a"), when: command, opts: Options{Confirms: yesTo("wipe a").Confirms}, asks: "wipe a"},
	})
}

func TestAQueryAboutAnUnknownHostIsRefused(t *testing.T) {
	c := newCluster(t, store.Format)
	_, err := c.QueryDriver(t.Context(), servicestest.Yard, "shelves", "h9")
	requireRefusal(t, refusal{NotFound, `unknown host "h9"`}, err)
}

func TestARetryIsAnsweredWithoutAskingTheDrivers(t *testing.T) {
	for name, v := range plannedVerbs {
		c := newCluster(t, store.Format)
		c.caller.Receipt = "the request"
		driverAdds(services.Effects{Writes: c.appendToRecord("x")})(c)
		did(v)(c)
		c.fleet.effects = func() (services.Effects, error) { return services.Effects{}, spec.ErrUnavailable }
		result, err := v(c, Options{})
		require.NoError(t, err, name)
		assert.True(t, result.Replayed, name)
	}
}
