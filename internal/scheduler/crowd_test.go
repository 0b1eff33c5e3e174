package scheduler

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/inventory"
)

// crowd adds services that place as another does, or that differ from it in one field.
func (h history) crowd(services int) {
	for i := range services {
		svc, other := pick(h, h.Services...), h.placement()
		svc.Type, svc.Config = fmt.Sprint("s", i), pick(h, h.Services...).Config
		p := &svc.Placement
		pick(h,
			func() {},
			func() { svc.SetCount(h.IntN(9)) },
			func() { p.Racks = other.Racks },
			func() { p.Tolerations = other.Tolerations },
			func() { p.Prefer = other.Prefer },
			func() { p.SpreadBy = other.SpreadBy },
			func() { p.Spread = other.Spread },
			func() { p.Avoid = other.Avoid },
			func() { p.Selector = "!old" },
		)()
		h.Services = append(h.Services, svc)
	}
}

// Services with equal filters share a view. Tolerating a taint that no host has gives each its own, and may change nothing else.
func TestPropertySharingAViewChangesNoPlan(t *testing.T) {
	forEachSeed(t, func(h history) {
		h.populate(2 + h.IntN(20))
		h.crowd(8)
		for range 5 {
			for range 1 + h.IntN(6) {
				h.change()
			}
			apart := h.snapshot()
			for i := range apart.Services {
				p := &apart.Services[i].Placement
				p.Tolerations = append([]inventory.Toleration{{Key: fmt.Sprint("unused", i)}}, p.Tolerations...)
			}
			require.Equal(t, Schedule(apart.Input), h.settle())
		}
	})
}

// withoutAmounts words a host's shortage as the summary does.
func withoutAmounts(reason string) string {
	short, _, isShortage := strings.Cut(reason, ": a daemon takes")
	if !isShortage {
		return reason
	}
	return "short of " + strings.Join(regexp.MustCompile(`CPU|memory`).FindAllString(short, -1), " and ")
}

// The planner counts hosts a class at a time, but lists them one by one.
func TestPropertyPendingSummaryCountsTheHostsListed(t *testing.T) {
	forEachChange(t, func(h history) {
		for _, plan := range Schedule(h.Input).Services {
			if plan.Pending == 0 {
				continue
			}
			tally := map[string]int{}
			for _, line := range plan.PendingReasons[1:] {
				tally[withoutAmounts(strings.SplitN(line, " ", 3)[2])]++
			}
			for what, hosts := range tally {
				require.Regexp(t, fmt.Sprintf(` %d \w+ %s(,|;|$)`, hosts, regexp.QuoteMeta(what)), plan.PendingReasons[0])
			}
		}
	})
}

func TestSelectorsFindTheirHostsByLabelOrLocation(t *testing.T) {
	const hosts = "h1 a/r1 disk=ssd, h2 a/r2 disk=nvme, h3 b/r3 disk=hdd old, h4 b/r4"
	runScenarios(t, []scenario{
		{"a value", hosts, "", `selector: "disk=ssd"`, "+h1.0"},
		{"a set", hosts, "", `selector: "disk in (ssd,hdd),old"`, "+h3.0"},
		{"a key", hosts, "", `selector: "disk,!old"`, "+h1.0 +h2.1"},
		{"no label needed", hosts, "", `selector: "disk notin (ssd,hdd)"`, "+h2.0 +h4.1"},
		{"a rack", hosts, "", `selector: "rack=r4"`, "+h4.0"},
		{"a datacenter", hosts, "", `selector: "datacenter=a"`, "+h1.0 +h2.1"},
	})
}
