//go:build e2e

package chaos

import (
	"context"
	"crypto/rand"
	"fmt"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/client"
)

const serverFolder = "/var/lib/orchd"

// restarted is the healing of a fault that systemd mends by itself.
func restarted() {}

func killFollower(r *round) func() {
	victim := r.follower()
	r.kill(victim)
	r.say("killed %s", victim)
	r.write(r.api(without(r.servers, victim)...))
	r.awaitWrites(2)
	return restarted
}

func killLeader(r *round) func() {
	leader := r.awaitServers(r.t)
	pid := r.pidOf(leader)
	r.afterKill = append(r.afterKill, r.timeFailover("killed", leader, "kill -KILL "+pid))
	leader.await(r.t, leader.name+" to die", hasGone(pid))
	return restarted
}

// loseLeader is the death of its machine: nothing more is heard of it, by servers, hosts or clients, and no connection is reset.
func loseLeader(r *round) func() {
	leader := r.awaitServers(r.t)
	r.afterLoss = append(r.afterLoss, r.timeFailover("lost", leader, `nft 'table ip dead {
		chain input { type filter hook input priority 0; counter drop; }
		chain output { type filter hook output priority 0; counter drop; }; }'`))
	leader.run(r.t, "nft list table ip dead | grep -q 'packets [1-9]'")
	r.kill(leader)
	return func() { leader.run(r.t, "nft delete table ip dead") }
}

// failover has the times from a leader's death to the next acknowledged write, and to the read after that, which waits for the hosts.
type failover struct{ write, read time.Duration }

// timeFailover takes a client which was connected to any one of the servers. Its write is of a label or of a count.
func (r *round) timeFailover(how string, leader *machine, death string) (took failover) {
	first := pick(r.rng, r.servers)
	api := r.clientFrom(first)
	defer api.Close()
	r.write(api)
	died := leader.runTimed(r.t, death)
	what := pick(r.rng, []string{"label", "count"})
	if what == "label" {
		r.write(api)
	} else {
		count := 1 + r.rng.IntN(maxCount)
		await(r.t, "a write", func() error { return r.load.scale(r.ctx, api, web, count) })
	}
	took.write = time.Since(died)
	await(r.t, "a read", func() error {
		return r.load.Read(func() (map[string]string, error) { return readCounts(r.ctx, api) })
	})
	took.read = time.Since(died)
	r.say("%s %s; a client of %s wrote a %s %.2f s later, and read at %.2f s", how, leader, first, what, took.write.Seconds(), took.read.Seconds())
	return took
}

func killAll(r *round) func() {
	r.kill(r.servers...)
	r.say("killed all")
	r.write(r.api())
	return restarted
}

// cutLink leaves a follower that sees the other follower and not the leader.
func cutLink(r *round) func() {
	leader := r.awaitServers(r.t)
	victim := pick(r.rng, without(r.servers, leader))
	since := time.Now()
	rejoin := r.partition("servers", drop, link{leader, []*machine{victim}})
	r.say("cut %s from %s", victim, leader)
	await(r.t, victim.name+" to miss the leader", func() error { return logged(victim, since, "election timeout") })
	r.write(r.api(without(r.servers, victim)...))
	return rejoin
}

func splitAll(r *round) func() {
	rejoin := r.partition("servers", drop, link{r.servers[0], r.servers[1:]}, link{r.servers[1], r.servers[2:]})
	r.say("cut every server from the others")
	// Long enough for the leader to give up, and for the others to call an election.
	ctx, cancel := context.WithTimeout(r.ctx, 2*time.Second)
	defer cancel()
	require.Error(r.t, r.load.mark(ctx, r.api(), r.hosts[0].name), "a write was acknowledged without a quorum")
	return rejoin
}

func fillLeader(r *round) func()   { return r.fillServer(r.awaitServers(r.t)) }
func fillFollower(r *round) func() { return r.fillServer(r.follower()) }

func (r *round) fillServer(victim *machine) func() {
	since, others := time.Now(), r.api(without(r.servers, victim)...)
	empty := r.fill(victim, serverFolder)
	r.say("filled the disk of %s", victim)
	// Small entries can go on fitting in the log's free pages.
	ballast := make([]byte, 32<<10)
	await(r.t, victim.name+" to run out of room", func() error {
		err := logged(victim, since, "no space left on device")
		if err != nil {
			_, _ = rand.Read(ballast)                               // it never fails
			_, _ = others.SetSecret(r.ctx, "ballast", ballast, yes) // this is the write that may fail
		}
		return err
	})
	r.write(others)
	return empty
}

// fill returns once a further write to the folder's file system has failed for lack of room.
func (r *round) fill(m *machine, folder string) (empty func()) {
	output := m.run(r.t, fmt.Sprintf("! cat /dev/zero >%s/filler", folder))
	require.Contains(r.t, output, "No space left on device")
	return func() { m.run(r.t, fmt.Sprintf("rm %s/filler", folder)) }
}

func (r *round) follower() *machine { return pick(r.rng, without(r.servers, r.awaitServers(r.t))) }

func (r *round) pidOf(server *machine) string { return server.run(r.t, "pgrep -x orchd") }

// kill returns once all the processes are gone.
func (r *round) kill(servers ...*machine) {
	var pids []string
	for _, s := range servers {
		pids = append(pids, r.pidOf(s))
	}
	for i, s := range servers {
		s.run(r.t, "kill -KILL "+pids[i])
	}
	for i, s := range servers {
		s.await(r.t, s.name+" to die", hasGone(pids[i]))
	}
}

func hasGone(pid string) string { return "[ ! -e /proc/" + pid + " ]" }

// write returns once a write of the harness's own is acknowledged.
func (r *round) write(api *client.Client) {
	r.t.Helper()
	await(r.t, "a write", func() error { return r.load.note(r.ctx, api, r.hosts[0].name) })
}

func logged(server *machine, since time.Time, text string) error {
	_, err := server.try(fmt.Sprintf("journalctl -q -u orchd -o cat --since @%.3f | grep -qi '%s'", float64(since.UnixMilli())/1000, text))
	return err
}
