package ceph

import (
	"fmt"
	"slices"

	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
)

// checkOneDisruption refuses a stop while monitors, managers or OSDs elsewhere are down by orchd's doing, or about to be. That is read from
// the assignments and the hosts' statuses, so it holds for every cause of a stop and for a new leader.
func checkOneDisruption(fleet services.Fleet, osds osdMap, members []services.Member) error {
	asked := slices.IndexFunc(members, func(m services.Member) bool { return !m.ForGood })
	if asked < 0 {
		return nil
	}
	domain := domainOfHost(fleet, members[asked].Host)
	for _, m := range members {
		if other := domainOfHost(fleet, m.Host); !m.ForGood && other != domain {
			return fmt.Errorf("Ceph is disrupted in one place at a time: %s is in %s, and %s in %s", members[asked].Name, domain, m.Name, other) //nolint:staticcheck // a name
		}
	}
	for _, kind := range []string{TypeMon, TypeMgr, TypeOSD} {
		for _, d := range fleet.Daemons(kind) {
			osd, isOSD := osds.byName(d.Name)
			holdsNothing := isOSD && osd.In == 0
			if why := whyDisrupted(d); why != "" && !holdsNothing && domainOfHost(fleet, d.Host) != domain {
				return fmt.Errorf("Ceph is disrupted in one place at a time: %s in %s %s", d.Name, domainOfHost(fleet, d.Host), why) //nolint:staticcheck // a name
			}
		}
	}
	return nil
}

// whyDisrupted is empty for a daemon that orchd has not stopped.
func whyDisrupted(d services.Daemon) string {
	switch {
	case d.Stage == spec.StageLeaving:
		return "is leaving"
	case d.Going():
		return ""
	case d.Maintenance:
		return "is in maintenance"
	case d.Restarting():
		return "is restarting"
	}
	return ""
}

// domainOfHost names, for people, its rack, or the host itself if it has none.
func domainOfHost(fleet services.Fleet, name string) string {
	if host, _ := fleet.Host(name); host.Rack != "" {
		return "rack " + host.RackID().String()
	}
	return "host " + name
}
