//go:build e2e

package chaos

import (
	"fmt"
	"slices"
	"time"

	"github.com/stretchr/testify/require"
)

const hostFolder = "/var/lib/orchd-host"

func rejectHosts(r *round) func()  { return r.loseHosts(reject) }
func silenceHosts(r *round) func() { return r.loseHosts(drop) }

// loseHosts parts the leader from some hosts, one of which carries out a command whose reply is lost.
func (r *round) loseHosts(verdict string) func() {
	c := r.catch(pick(r.rng, midway))
	others := without(r.hosts, c.host)
	lost := append([]*machine{c.host}, others[:r.rng.IntN(len(others)+1)]...)
	rejoin := r.partition("hosts", verdict, link{c.sender, lost})
	r.release(c)
	r.say("parted %s from %v", c.sender, lost)
	await(r.t, "the leader to miss "+c.host.name, func() error {
		host, err := r.api().Host(r.ctx, c.host.name)
		if err != nil || host.Reach == "offline" {
			return err
		}
		// An election on a busy machine can bring a leader that is not cut off.
		if leader := r.awaitServers(r.t); leader != c.sender {
			return nil
		}
		return fmt.Errorf("it is %s", host.Reach)
	})
	return rejoin
}

// cutCommand leaves a helper halfway through a change, with the host's lock, and with no connection.
func cutCommand(r *round) func() {
	s := pick(r.rng, midway)
	c := r.catch(s)
	r.cut(c)
	r.say("cut %s from %s at %s", c.sender, c.host, s.place)
	r.awaitWrites(3)
	return func() { r.release(c) }
}

// hasEnded is shell that succeeds once a process is gone.
func hasEnded(pid string) string { return "! grep -qs '^State:.[^Z]' /proc/" + pid + "/status" }

func killHelper(r *round) func() {
	s := pick(r.rng, midway)
	c := r.catch(s)
	c.host.run(r.t, "[ ! -e /run/chaos/ended ]; kill -KILL "+c.helper)
	c.host.await(r.t, "the helper to end", hasEnded(c.helper))
	r.say("killed the helper of %s at %s", c.host, s.place)
	r.awaitWrites(3)
	return func() {}
}

// freezeHelper stops one that holds the host's lock, and never lets it go on. The next helper has to get rid of it.
func freezeHelper(r *round) func() {
	s := pick(r.rng, midway)
	c := r.catch(s)
	c.host.run(r.t, "[ ! -e /run/chaos/ended ]; kill -STOP "+c.helper)
	c.host.await(r.t, "the helper to freeze", "grep -q '^State:.T' /proc/"+c.helper+"/status || "+hasEnded(c.helper))
	r.say("froze the helper of %s at %s", c.host, s.place)
	r.awaitWrites(3)
	return func() { c.host.await(r.t, "the frozen helper to be ended", hasEnded(c.helper)) }
}

// rebootHost cuts the power in the middle of a command.
func rebootHost(r *round) func() {
	s := pick(r.rng, midway)
	h := r.catch(s).host
	if !slices.Contains(maintainedHosts, h.name) {
		require.NotEmpty(r.t, r.processes(h))
	}
	command(r.t, "docker", "kill", h.container)
	require.Equal(r.t, "137", command(r.t, "docker", "wait", h.container))
	h.reboots = append(h.reboots, time.Now())
	r.say("rebooted %s at %s", h, s.place)
	r.awaitWrites(2)
	return func() {
		command(r.t, "docker", "start", h.container)
		require.Equal(r.t, h.addr, h.awaitBoot(r.t), "Docker gave %s another address", h)
	}
}

// fillHost fills the disk under a command, after its removals, which would make room.
func fillHost(r *round) func() {
	c := r.catch(beforeInstall)
	empty := r.fill(c.host, hostFolder)
	require.Regexp(r.t, "no space left on device", r.release(c), "the command did not run out of room")
	r.say("filled the disk of %s", c.host)
	r.awaitWrites(4)
	return empty
}
