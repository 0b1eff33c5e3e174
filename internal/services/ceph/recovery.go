package ceph

import (
	"context"
	"slices"
	"time"

	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/words"
)

// Recovery implements services.Recoverer. It goes by the daemons and the copies, so a warning about anything else holds nothing up.
func (Cluster) Recovery(ctx context.Context, fleet services.Fleet) services.Standing {
	var quorum quorumStatus
	var osds osdMap
	var status clusterStatus
	if err := askCeph(ctx, fleet, []command{{"quorum_status"}, {"osd", "dump"}, {"status"}}, &quorum, &osds, &status); err != nil {
		return services.Standing{Progress: spec.Blocked, Reason: err.Error()}
	}
	progress, reason := recoveryOf(quorum, osds, status, time.Now())
	return services.Standing{Progress: progress, Reason: reason}
}

func recoveryOf(quorum quorumStatus, osds osdMap, status clusterStatus, now time.Time) (spec.Progress, string) {
	for _, m := range quorum.MonMap.Mons {
		if !slices.Contains(quorum.Quorum, m.Name) {
			return spec.Blocked, TypeMon + "." + m.Name + " is out of the quorum"
		}
	}
	if missed, found := osds.find(osdInfo.isMissed); found {
		return spec.Blocked, missed.name() + " is down"
	}
	lacking := words.Count(status.PGMap.lacking(), "placement group") + " may lack a copy"
	switch {
	case !status.MgrMap.Available:
		return spec.Blocked, "no manager is active, so the state of the placement groups is not known"
	case osds.statsMayLag(now):
		return spec.Working, "an OSD has just come or gone"
	case status.PGMap.catchingUp() > 0:
		return spec.Working, lacking
	case status.PGMap.lacking() > 0:
		return spec.Blocked, lacking
	}
	return spec.Done, ""
}
