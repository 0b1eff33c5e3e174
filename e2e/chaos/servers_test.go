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
	r.afterKill = append(r.afterKill, r.timeFailover("killed", leader, func() time.Time { return r.kill(leader) }))
	return restarted
}

// loseLeader is the death of its machine: nothing more is heard of it, by servers, hosts or clients, and no connection is reset.
func loseLeader(r *round) func() {
	leader := r.awaitServers(r.t)
	r.afterLoss = append(r.afterLoss, r.timeFailover("lost", leader, func() time.Time {
		lost := time.Now()
		leader.run(r.t, `nft 'table ip dead {
			chain input { type filter hook input priority 0; counter drop; }
			chain output { type filter hook output priority 0; counter drop; }; }'`)
		return lost
	}))
	leader.run(r.t, "nft list table ip dead | grep -q 'packets [1-9]'")
	r.kill(leader)
	return func() { leader.run(r.t, "nft delete table ip dead") }
}

// timeFailover returns the time from the leader's death to the next write of a client which was connected to any one of the servers.
func (r *round) timeFailover(how string, leader *machine, die func() time.Time) time.Duration {
	first := pick(r.rng, r.servers)
	api := r.clientFrom(first)
	defer api.Close()
	r.write(api)
	died := die()
	r.write(api)
	took := time.Since(died)
	r.say("%s %s, and a client of %s wrote %.2f s later", how, leader, first, took.Seconds())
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

// kill returns the time just before the first signal, once all the processes are gone.
func (r *round) kill(servers ...*machine) time.Time {
	var pids []string
	for _, s := range servers {
		pids = append(pids, r.pidOf(s))
	}
	killed := time.Now()
	for i, s := range servers {
		s.run(r.t, "kill -KILL "+pids[i])
	}
	for i, s := range servers {
		s.await(r.t, s.name+" to die", "[ ! -e /proc/"+pids[i]+" ]")
	}
	return killed
}

// write returns once a write of the harness's own is acknowledged.
func (r *round) write(api *client.Client) {
	r.t.Helper()
	await(r.t, "a write", func() error { return r.load.note(r.ctx, api, r.hosts[0].name) })
}

func logged(server *machine, since time.Time, text string) error {
	_, err := server.try(fmt.Sprintf("journalctl -q -u orchd -o cat --since @%.3f | grep -qi '%s'", float64(since.UnixMilli())/1000, text))
	return err
}
