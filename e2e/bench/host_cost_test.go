//go:build e2e

package bench

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// repairHosts is how many hosts each kind of damage is timed on, one after another.
const repairHosts = 10

// timeRepairs needs one daemon on each host. The host itself times from the end of the damage until it sees that undone.
func timeRepairs(b *testing.B, f *fleet) {
	const script = `%s
		began=$(date +%%s%%N)
		until %s; do sleep 0.01; done
		echo "took $(($(date +%%s%%N) - began))"`
	for _, each := range []struct{ name, damage, repaired string }{
		{"repair: an edited file", `conf=$(echo /var/lib/orchd-host/daemons/*/nap.conf); echo wrong >"$conf"`, `grep -q 4321 "$conf"`},
		{"repair: a stopped unit", `unit=$(basename /etc/systemd/system/orchd-nap*); systemctl stop "$unit"`, `pgrep -fx 'sleep 4321' >/dev/null`},
	} {
		for i := range repairHosts {
			output, err := f.runOn(i, fmt.Sprintf(script, each.damage, each.repaired))
			require.NoError(b, err)
			record(each.name, "s", numberAfter(b, "\n"+output, "took ")/float64(time.Second))
		}
	}
}

// idleCost is shell that prints what a host has done while it sleeps. Between its two readings it starts nothing but that sleep.
// The processor time is that of every thread on the host, sshd and systemd included.
const idleCost = `
	reading() {
		used=0
		for thread in /proc/[0-9]*/task/*; do
			case $thread in /proc/$$/*) continue ;; esac
			read -r nanoseconds _ <"$thread/schedstat" && used=$((used + nanoseconds))
		done
	}
	since=$(date +%%s.%%N)
	reading; before=$used
	sleep %.0f & first=$!
	wait
	reading
	true & echo "started $(($! - first - 1))"
	echo "used $((used - before))"
	echo "logged $(journalctl -q --since "@$since" | wc -l)"
	awk '/^Private_(Clean|Dirty)/ { sum += $2 } END { print "private", sum }' "/proc/$(pgrep -x orchd-host)/smaps_rollup"`

// measureIdleHosts needs one daemon on each host, and takes each host as a sample.
func measureIdleHosts(b *testing.B, f *fleet) {
	for _, output := range f.run(fmt.Sprintf(idleCost, idle.Seconds())) {
		number := func(name string) float64 { return numberAfter(b, "\n"+strings.TrimSpace(output), name+" ") }
		record("idle host: processes and threads started", "", number("started"))
		record("idle host: log lines", "", number("logged"))
		record("idle host: share of a core", "%", 100*number("used")/float64(*idle))
		record("idle host: the helper's private memory", "MB", number("private")*1024/1e6)
	}
}
