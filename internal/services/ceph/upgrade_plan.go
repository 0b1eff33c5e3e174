package ceph

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/words"
)

// The driver's own steps of an upgrade.
const (
	stepOneRank        = "one active MDS"
	stepRestoreRanks   = "restore the MDS settings"
	stepRequireRelease = "require-osd-release"
)

// harmlessChecks say nothing against an upgrade: flags are judged by themselves, and the others come from an upgrade that has not ended.
var harmlessChecks = []string{"OSDMAP_FLAGS", "OSD_FLAGS", "OSD_UPGRADE_FINISHED", "DAEMON_OLD_VERSION"}

// blockingFlags keep an OSD that has restarted from coming back, or from catching up.
var blockingFlags = []string{"pauserd", "pausewr", "noup", "nodown", "norecover", "nobackfill"}

// PlanUpgrade implements services.Upgrader.
func (Cluster) PlanUpgrade(ctx context.Context, fleet services.Fleet, to string) (plan services.UpgradePlan, err error) {
	cluster, tended, err := tendedCluster(fleet)
	if err != nil || !tended {
		return plan, asSpecError(cmp.Or(err, errNotTended))
	}
	var status clusterStatus
	if err := askCeph(ctx, fleet, []command{{"status"}}, &status); err != nil {
		return plan, unavailable{err}
	}
	survey, err := surveyVersions(ctx, fleet)
	if err != nil {
		return plan, err
	}
	if to != "" {
		wanted, err := parseVersion(to)
		if err == nil {
			err = checkUpgradePath(wanted, survey.running, survey.osds.RequiredRelease)
		}
		if err != nil {
			return plan, asSpecError(err)
		}
	}
	plan.Obstacles = slices.Concat(whyUnhealthy(status, survey.osds), whyDaemonsUnfit(fleet, survey))
	if cluster.Adoption != nil {
		plan.Obstacles = append(plan.Obstacles, "its adoption has not ended")
	}
	plan.Tasks = upgradeTasks(fleet)
	// With fewer ranks, there are more standbys.
	if len(fleet.Daemons(TypeMDS)) > 1 {
		for _, svc := range fleet.Services(TypeMDS) {
			plan.Prepared = append(plan.Prepared, svc.Name())
		}
	}
	return plan, nil
}

func whyUnhealthy(status clusterStatus, osds osdMap) (obstacles []string) {
	for _, check := range status.failing() {
		if !slices.Contains(harmlessChecks, check.Code) {
			obstacles = append(obstacles, fmt.Sprintf("Ceph is not healthy: %s: %s; mend that, or if it does no harm, run orchctl ceph exec -- health mute %[1]s", check.Code, check.Message))
		}
	}
	for _, flag := range strings.Split(osds.Flags, ",") {
		if slices.Contains(blockingFlags, flag) {
			obstacles = append(obstacles, "the flag "+flag+" is set, which would keep a restarted OSD from recovering")
		}
	}
	return obstacles
}

// whyDaemonsUnfit names those that the upgrade could not restart, or would leave behind.
func whyDaemonsUnfit(fleet services.Fleet, survey versionSurvey) (obstacles []string) {
	const shown = 5
	var unready []string
	own := map[string]bool{}
	for _, kind := range daemonTypes {
		for _, d := range fleet.Daemons(kind) {
			own[d.Name] = true
			if !d.Ready || !d.Online || d.Maintenance || d.Going() {
				unready = append(unready, d.Name)
			}
		}
	}
	if len(unready) > 0 {
		obstacles = append(obstacles, "every daemon has to be ready and in service, and these are not: "+words.Abridge(unready, shown))
	}
	// Gateways are only clients, and may be older than the cluster.
	foreign := slices.DeleteFunc(survey.names(), func(name string) bool { return own[name] || spec.TypeOf(name) == TypeRGW })
	if len(foreign) > 0 {
		obstacles = append(obstacles, "orchd does not run "+words.Abridge(foreign, shown)+", and so cannot upgrade the whole cluster; see orchctl ceph adopt")
	}
	return obstacles
}

// upgradeOrder collects tasks. A host gets the command right before its first daemon's turn, since any that restarts there is new from then on.
type upgradeOrder struct {
	tasks    []spec.Task
	upgraded map[string]bool
}

func upgradeTasks(fleet services.Fleet) []spec.Task {
	order := upgradeOrder{upgraded: map[string]bool{}}
	for _, d := range inRackOrder(fleet, TypeMon) {
		order.add("monitor on "+d.Host, d)
	}
	order.add("managers", inRackOrder(fleet, TypeMgr)...)

	osds := inRackOrder(fleet, TypeOSD)
	if len(osds) > 0 {
		order.add("first OSD", osds[0])
		osds = osds[1:]
	}
	for len(osds) > 0 {
		domain := domainOfHost(fleet, osds[0].Host)
		end := slices.IndexFunc(osds, func(d services.Daemon) bool { return domainOfHost(fleet, d.Host) != domain })
		if end < 0 {
			end = len(osds)
		}
		order.add("OSDs in "+domain, osds[:end]...)
		osds = osds[end:]
	}

	if mdss := inRackOrder(fleet, TypeMDS); len(mdss) > 0 {
		const group = "metadata servers"
		order.step(group, stepOneRank)
		order.add(group, mdss...)
		order.step(group, stepRestoreRanks)
	}
	order.add("object gateways", inRackOrder(fleet, TypeRGW)...)
	order.add("NFS gateways", inRackOrder(fleet, TypeNFS)...)
	order.step("the whole cluster", stepRequireRelease)
	return order.tasks
}

func inRackOrder(fleet services.Fleet, kind string) []services.Daemon {
	daemons := slices.DeleteFunc(fleet.Daemons(kind), func(d services.Daemon) bool { return d.Going() })
	slices.SortStableFunc(daemons, func(a, b services.Daemon) int {
		return cmp.Or(cmp.Compare(domainOfHost(fleet, a.Host), domainOfHost(fleet, b.Host)), cmp.Compare(a.Host, b.Host))
	})
	return daemons
}

func (o *upgradeOrder) add(group string, daemons ...services.Daemon) {
	for _, d := range daemons {
		if !o.upgraded[d.Host] {
			o.upgraded[d.Host] = true
			o.tasks = append(o.tasks, spec.Task{Action: spec.UpgradeHost, Group: group, Host: d.Host, Stage: spec.TaskPending})
		}
	}
	for _, d := range daemons {
		o.tasks = append(o.tasks, spec.Task{Action: spec.RestartDaemon, Group: group, Host: d.Host, Daemon: d.Name, Stage: spec.TaskPending})
	}
}

func (o *upgradeOrder) step(group, name string) {
	o.tasks = append(o.tasks, spec.Task{Action: spec.DriverStep, Group: group, Step: name, Stage: spec.TaskPending})
}
