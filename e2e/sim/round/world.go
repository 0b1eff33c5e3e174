package main

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/orchd/orchd/e2e/sim"
	"github.com/orchd/orchd/internal/store"
)

const (
	clients = 3
	// stormLength is how long clients and faults go on. A fault that has begun by then still lasts its time.
	stormLength = 40 * time.Second
)

// world is one seed's cluster and hosts, which last through its rounds.
type world struct {
	*history
	network *network
	cluster *cluster
	hosts   []*host
	check   *checker

	// state is the latest that any server knows to be committed.
	state store.State
	// storm ends when clients and faults are to stop.
	storm context.Context
	// busy has the clients, the faults, and the messages that are late.
	busy sync.WaitGroup

	requests []*request
	backups  [][]byte
	// versions and secrets count those that have been made up, so that each is new.
	versions, secrets int
	// schedule is that of the job.
	schedule string
}

func newWorld(seed uint64, verbose bool) *world {
	w := &world{history: &history{began: time.Now(), verbose: verbose, counts: map[string]int{}}, network: newNetwork()}
	w.check = newChecker(w)
	w.notef("seed %d", seed)
	return w
}

// play returns only if every rule has held.
func (w *world) play(rounds int) {
	w.setUp()
	w.awaitRest()
	for round := range rounds {
		w.notef("round %d begins", round+1)
		w.check.beginRound()
		w.rage()
		w.notef("all faults are healed")
		w.awaitRest()
		w.check.endRound()
		w.count(sim.RoundsPassed)
		collectGarbage()
	}
}

// rage returns once the clients have stopped, and the last fault has been healed.
func (w *world) rage() {
	storm, calm := context.WithTimeout(context.Background(), stormLength)
	defer calm()
	w.storm = storm
	verbs := reweigh(w.verbs())
	for range clients {
		w.busy.Go(func() {
			for sleep(storm, between(100*time.Millisecond, 8*time.Second)) {
				pickWeighted(verbs).do()
			}
		})
	}
	faults := reweigh(w.faults())
	for meanGap := pick(3*time.Second, 6*time.Second, 12*time.Second); sleep(storm, between(0, 2*meanGap)); {
		w.busy.Go(pickWeighted(faults).do)
	}
	w.busy.Wait()
	w.finishUpgrade()
}

// after does work that is part of the storm, and which the end of that waits for.
func (w *world) after(wait time.Duration, work func()) {
	w.busy.Go(func() {
		time.Sleep(wait)
		work()
	})
}

// setUp founds the cluster, enrols the hosts and applies the services.
func (w *world) setUp() {
	w.schedule = pick(rareSchedule, rareSchedule, "* * * * *")
	w.foundCluster(chance(0.1))
	for i, rack := range []string{"r1", "r2", "r3", "r1", "r2"} {
		w.hosts = append(w.hosts, w.newHost(fmt.Sprint("h", i+1), rack))
	}
	w.hosts[len(w.hosts)-1].noSudo = true
	w.check.leaveForeignFiles(pick(w.hosts...))
	for _, h := range w.hosts {
		w.must(w.enrol(h))
	}
	w.must(w.setSecret(false))
	for _, service := range w.serviceNames() {
		w.must(w.apply(service, w.newVersion(), startingCount[service]))
	}
}

// must ends a round whose setting up has failed.
func (w *world) must(r *request) {
	if r.err != nil {
		w.end(ruleSetUp, fmt.Sprint(r.what, ": ", r.err))
	}
}

func (w *world) host(name string) *host {
	for _, h := range w.hosts {
		if h.name == name {
			return h
		}
	}
	panic("there is no host " + name)
}
