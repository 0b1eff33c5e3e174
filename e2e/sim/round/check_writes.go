package main

import (
	"fmt"
	"strings"

	"github.com/orchd/orchd/internal/sandbox/simhost"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/store"
)

// writeRecords are what the checker knows of the clients' writes, and of the work that may be done only once.
type writeRecords struct {
	// applied has the requests that have been committed, by id.
	applied map[string]bool
	// begun has the tokens of jobs' attempts and of operations' commands.
	begun    map[string]bool
	jobRuns  []*request
	attempts int
	// trustedKeys are the host keys that an operator has named.
	trustedKeys map[string]bool
}

func newWriteRecords() writeRecords {
	return writeRecords{applied: map[string]bool{}, begun: map[string]bool{}, trustedKeys: map[string]bool{}}
}

func (c *checker) appliesWritesOnce(before store.State) {
	for seq := before.Counters.Audit + 1; seq <= c.state.Counters.Audit; seq++ {
		entry, _ := c.state.Trail.Get(store.AuditEntry{Seq: seq}.Key())
		if strings.HasPrefix(entry.Request, "request-") {
			c.require(!c.applied[entry.Request], ruleWrites, "%s has been applied twice", entry.Request)
			c.applied[entry.Request] = true
		}
	}
}

// answered takes a request's last answer.
func (c *checker) answered(r *request) {
	if r.err != nil {
		c.hasNoSecret("the answer to "+r.id, []byte(r.err.Error()))
		return
	}
	c.count("verb: " + verbOf(r.what))
	c.hasNoSecret("the plan of "+r.id, fmt.Append(nil, r.result.Plan))
	if r.result.Changed && r.cluster == c.cluster {
		c.require(c.applied[r.id], ruleWrites, "%s has been acknowledged, and is not committed", r.id)
	}
}

// verbOf cuts a command's arguments off.
func verbOf(command string) string {
	words := strings.Fields(strings.ReplaceAll(command, ",", " "))
	switch words[0] {
	case "daemon", "job", "maintenance", "operation", "secret", "service":
		return words[0] + " " + words[1]
	}
	return words[0]
}

func requestsIn(state store.State) map[string]bool {
	found := map[string]bool{}
	for entry := range state.Trail.All() {
		found[entry.Request] = true
	}
	return found
}

// forgetWritesSince gives up those that a backup does not have.
func (c *checker) forgetWritesSince(backup store.State) { c.applied = requestsIn(backup) }

// keepsWrites has every server hold each write that was ever committed.
func (c *checker) keepsWrites() {
	final := c.state
	for _, s := range c.cluster.servers {
		for began := c.now(); s.process.store.State().Version < final.Version; {
			c.require(c.now()-began < restLimit, ruleWrites, "%s does not catch up", s.name)
			sleep(s.process.alive, heartbeatTimeout)
		}
		kept := requestsIn(s.process.store.State())
		for id := range c.applied {
			c.require(kept[id], ruleWrites, "%s has lost %s", s.name, id)
		}
	}
}

// noteRuns lets a new run have the token of one that a restore has lost, as it may if a clock has been ahead.
func (c *checker) noteRuns(before store.State) {
	if !c.wasEverRestored || c.state.Runs.Same(before.Runs) {
		return
	}
	for run := range c.state.Runs.All() {
		if _, existed := before.Runs.Get(run.Key()); !existed {
			for _, part := range run.Parts {
				delete(c.begun, part.Daemon+" "+run.Token(part))
			}
		}
	}
}

func (c *checker) startsOnce(token string) {
	c.require(!c.begun[token], ruleJobs, "%s is started a second time", token)
	c.begun[token] = true
}

// attempted also counts the attempts against the requests, unless the job has turns of its own.
func (c *checker) attempted(e simhost.Event) {
	c.count("jobs started")
	c.startsOnce(e.Daemon + " " + e.Detail)
	asked := 0
	for _, r := range c.jobRuns {
		if r.mayTakeEffect() {
			asked++
		}
	}
	if spec.TypeOf(e.Daemon) == task {
		c.attempts++
	}
	c.require(c.attempts <= asked || c.schedule != rareSchedule, ruleJobs, "the job has run %d times, for %d requests", c.attempts, asked)
}

func (c *checker) trusted(hostKey string) { c.trustedKeys[hostKey] = true }

func (c *checker) keepsPins(before store.State) {
	if c.state.Hosts.Same(before.Hosts) {
		return
	}
	for h := range c.state.Hosts.All() {
		c.require(c.trustedKeys[h.SSH.HostKey], ruleKeys, "%s has a pinned key that no operator has named", h.Name)
	}
}
