package ceph

import (
	"fmt"
	"slices"

	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
)

const oneAtATime = "Ceph is disrupted in one place at a time"

// checkOneDisruption refuses a stop while monitors, managers or OSDs elsewhere are down by orchd's doing, or about to be. That is read from
// the assignments and the hosts' statuses, so it holds for every cause of a stop and for a new leader.
func checkOneDisruption(fleet services.Fleet, osds osdMap, members []services.Member) error {
	holdsNothing := func(daemon string) bool {
		osd, isOSD := osds.byName(daemon)
		return isOSD && osd.In == 0
	}
	members = slices.DeleteFunc(slices.Clone(members), func(m services.Member) bool { return m.ForGood || holdsNothing(m.Name) })
	if len(members) == 0 {
		return nil
	}
	domain := domainOfHost(fleet, members[0].Host)
	for _, m := range members {
		if other := domainOfHost(fleet, m.Host); other != domain {
			return fmt.Errorf("%s: %s is in %s, and %s in %s", oneAtATime, members[0].Name, domain, m.Name, other)
		}
	}
	for _, kind := range []string{TypeMon, TypeMgr, TypeOSD} {
		for _, d := range fleet.Daemons(kind) {
			if why := whyDisrupted(d); why != "" && !holdsNothing(d.Name) && domainOfHost(fleet, d.Host) != domain {
				return fmt.Errorf("%s: %s in %s %s", oneAtATime, d.Name, domainOfHost(fleet, d.Host), why)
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
	case d.Stopped:
		return "is stopped"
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
