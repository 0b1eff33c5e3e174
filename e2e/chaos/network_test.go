//go:build e2e

package chaos

import (
	"fmt"
	"strings"
)

// What becomes of a packet that crosses a partition.
const (
	drop   = "drop"
	reject = "reject with tcp reset"
)

// link is the ways between one machine and some others.
type link struct {
	from *machine
	to   []*machine
}

// partition filters what arrives at both ends of the links, in an nftables table of the
// given name inside each container. It returns once a packet has been stopped.
func (r *round) partition(table, verdict string, links ...link) (rejoin func()) {
	r.t.Helper()
	blocked := map[*machine][]string{}
	for _, l := range links {
		for _, other := range l.to {
			blocked[l.from], blocked[other] = append(blocked[l.from], other.addr), append(blocked[other], l.from.addr)
		}
	}
	for m, addrs := range blocked {
		// Resets get through, or a rejection would be no different from silence.
		m.run(r.t, fmt.Sprintf(`nft 'table ip %s { chain input { type filter hook input priority 0; ip saddr { %s } tcp flags & rst == 0 counter %s; }; }'`,
			table, strings.Join(addrs, ", "), verdict))
	}
	await(r.t, "a packet to be stopped", func() (err error) {
		for m := range blocked {
			if _, err = m.try("nft list table ip " + table + " | grep -q 'packets [1-9]'"); err == nil {
				break
			}
		}
		return err
	})
	return func() {
		for m := range blocked {
			m.run(r.t, "nft delete table ip "+table)
		}
	}
}
