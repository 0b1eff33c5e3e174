//go:build e2e

package chaos

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/e2e/chaos/tap"
)

// snare says which batch package tap catches, and where it holds it.
type snare struct{ daemons, place, kind string }

const (
	scaled = "^(" + web + "|" + db + ")[.]"
	// changing adds the daemons that a rollout or a run starts.
	changing = "^(" + web + "|" + db + "|" + app + "|" + ledger + "|" + task + ")[.]"
)

var (
	beforeInstall = snare{changing, tap.BeforeInstall, tap.Start}
	beforeStart   = snare{changing, tap.BeforeStart, tap.Start}
	beforeDelete  = snare{scaled, tap.BeforeDelete, tap.Remove}
	midway        = []snare{beforeInstall, beforeStart, beforeDelete}
)

// held is a command that the tap has caught.
type held struct {
	host, sender *machine
	// sshd and helper are pids.
	sshd, helper string
}

func (r *round) arm(s snare, hosts ...*machine) {
	for _, h := range hosts {
		h.run(r.t, fmt.Sprintf("rm -rf /run/chaos; mkdir /run/chaos; echo '%s %s %s' >/run/chaos/new; mv /run/chaos/new /run/chaos/armed", s.daemons, s.place, s.kind))
	}
}

// caught waits for a command on one of the hosts, and lets those on the others go.
func (r *round) caught(hosts ...*machine) (c held) {
	r.t.Helper()
	await(r.t, "a command to catch", func() error {
		for _, h := range hosts {
			if words := strings.Fields(h.run(r.t, "cat /run/chaos/held 2>/dev/null || :")); len(words) == 3 {
				addr := words[0]
				at := slices.IndexFunc(r.servers, func(s *machine) bool { return s.addr == addr })
				require.NotEqual(r.t, -1, at, "%s is no server", addr)
				c = held{host: h, sender: r.servers[at], sshd: words[1], helper: words[2]}
				return nil
			}
		}
		return errors.New("none came")
	})
	for _, h := range without(hosts, c.host) {
		h.run(r.t, "rm -f /run/chaos/armed; : >/run/chaos/release")
	}
	return c
}

// catch takes whichever command the clients' work brings first.
func (r *round) catch(s snare) held {
	r.t.Helper()
	r.arm(s, r.hosts...)
	return r.caught(r.hosts...)
}

// cut ends the command's connection, and leaves its helper.
func (r *round) cut(c held) {
	r.t.Helper()
	c.host.run(r.t, fmt.Sprintf(`grep -q '^sshd' /proc/%[1]s/comm; kill -KILL %[1]s; [ ! -e /run/chaos/ended ]`, c.sshd))
}

// release returns the command's reply, once it has ended.
func (r *round) release(c held) string {
	r.t.Helper()
	c.host.run(r.t, "[ ! -e /run/chaos/ended ]; : >/run/chaos/release")
	return c.host.await(r.t, "the held command to end", "cat /run/chaos/ended")
}
