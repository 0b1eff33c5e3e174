//go:build e2e

package chaos

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"
)

// snare says which script rig/tap.sh catches, and where it holds it.
type snare struct{ daemons, place, call string }

const (
	scaled = "^(" + web + "|" + db + ")[.]"
	unrun  = "-"
)

var (
	// The fence is raised and the removals, which would make room on a full disk, are done.
	beforeInstall = snare{scaled, "prune", "start_later"}
	// The files are in place, and the daemon is not started.
	beforeStart = snare{scaled, "start_queued", "start_later"}
	// The daemon is stopped, and its files are still there.
	beforeDelete = snare{scaled, "remove_queued", "remove_later"}
	midway       = []snare{beforeInstall, beforeStart, beforeDelete}
)

// held is a script that the tap has caught.
type held struct {
	host, sender *machine
	sshd         string
}

func (r *round) arm(s snare, hosts ...*machine) {
	for _, h := range hosts {
		h.run(r.t, fmt.Sprintf("rm -rf /run/chaos; mkdir /run/chaos; echo '%s %s %s' >/run/chaos/new; mv /run/chaos/new /run/chaos/armed", s.daemons, s.place, s.call))
	}
}

// caught waits for a script on one of the hosts, and lets those on the others go.
func (r *round) caught(hosts ...*machine) (c held) {
	r.t.Helper()
	await(r.t, "a command to catch", func() error {
		for _, h := range hosts {
			if addr, sshd, found := strings.Cut(h.run(r.t, "cat /run/chaos/held 2>/dev/null || :"), " "); found {
				at := slices.IndexFunc(r.servers, func(s *machine) bool { return s.addr == addr })
				require.NotEqual(r.t, -1, at, "%s is no server", addr)
				c = held{host: h, sender: r.servers[at], sshd: sshd}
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

// cut ends the script's connection, and leaves the script.
func (r *round) cut(c held) {
	r.t.Helper()
	c.host.run(r.t, fmt.Sprintf(`grep -q '^sshd' /proc/%[1]s/comm; kill -KILL %[1]s; [ ! -e /run/chaos/ended ]`, c.sshd))
}

// release returns what the script printed, once it has ended.
func (r *round) release(c held) string {
	r.t.Helper()
	c.host.run(r.t, "[ ! -e /run/chaos/ended ]; : >/run/chaos/release")
	return c.host.await(r.t, "the held command to end", "cat /run/chaos/ended /run/chaos/stdout /run/chaos/stderr")
}
