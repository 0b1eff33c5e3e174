package api

import (
	"fmt"
	"slices"
	"strings"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/scheduler"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/store"
	"github.com/orchd/orchd/internal/words"
)

// The consequences for which a write needs a yes, whichever route it came by.

const (
	// crowdedHost is the most daemons of one service that a host gets without a question.
	crowdedHost = 100
	// cephAdminLabel marks the hosts on which orchd runs the ceph command.
	cephAdminLabel = "_admin"
	// namesInQuestion is how many names a question lists.
	namesInQuestion = 5
)

// ask notes a question. All of a write's questions are put together, so that one yes answers none unseen.
func (d *draft) ask(format string, args ...any) {
	d.questions = append(d.questions, fmt.Sprintf(format, args...))
}

// askAndWarn is ask for a consequence that the plan's steps do not show, so that a dry run has it too.
func (d *draft) askAndWarn(format string, args ...any) {
	d.ask(format, args...)
	d.warnf(format, args...)
}

// confirmQuestions returns the questions so far, unless there are none or they have been answered.
func (d *draft) confirmQuestions() error {
	if len(d.questions) == 0 {
		return nil
	}
	return d.confirm("%s", strings.Join(d.questions, ";\n  "))
}

// askAboutCrowding asks before a host gains daemons of a service beyond crowdedHost, which is most often a mistyped count.
func (d *draft) askAboutCrowding(after scheduler.Plan) {
	for _, plan := range after.Services {
		if len(plan.Daemons) <= crowdedHost {
			continue
		}
		had, has := countByHost(d.before.For(plan.Service).Daemons), countByHost(plan.Daemons)
		var fullest string
		for _, daemon := range plan.Daemons {
			if count := has[daemon.Host]; count > max(crowdedHost, had[daemon.Host], has[fullest]) {
				fullest = daemon.Host
			}
		}
		if fullest != "" {
			d.askAndWarn("this would put %d daemons of %s on %s, which is more than %d", has[fullest], plan.Service, fullest, crowdedHost)
		}
	}
}

func countByHost(daemons []spec.Daemon) map[string]int {
	counts := map[string]int{}
	for i := range daemons {
		counts[daemons[i].Host]++
	}
	return counts
}

// askAboutAddresses asks before a member of a stateful service gets another address, since its peers have the old one on record.
func (d *draft) askAboutAddresses() {
	readdressed := map[string]bool{}
	for _, h := range d.Hosts.ChangedFrom(d.base.Hosts) {
		if old, existed := d.base.Hosts.Get(h.Name); existed && old.Addr != h.Addr {
			readdressed[h.Name] = true
		}
	}
	if len(readdressed) == 0 {
		return
	}
	var members []string
	for daemon := range d.Daemons.All() {
		if svc, _ := d.Services.Get(daemon.Service); readdressed[daemon.Host] && daemon.Introduced() && svc.Traits().Stateful {
			members = append(members, daemon.Name)
		}
	}
	// A retired member is still a member, and returns to its data.
	for v := range d.Volumes.All() {
		if readdressed[v.Host] && v.Fate == spec.Retire {
			members = append(members, v.Daemon)
		}
	}
	if len(members) > 0 {
		d.askAndWarn("this would change the address of stateful %s, whose peers may keep the old one until you tell them or run orchctl daemon replace",
			words.Abridge(spec.SortedSet(members), namesInQuestion))
	}
}

// askAboutCephAdmin asks before the Ceph services lose the last host through which orchd reaches Ceph.
func (d *draft) askAboutCephAdmin() {
	if d.Hosts.Same(d.base.Hosts) {
		return
	}
	cephServices := list(d.Services.Where(spec.Service.IsBuiltIn), spec.Service.Name)
	if len(cephServices) == 0 || len(cephAdmins(*d.State)) > 0 {
		return
	}
	if lost := cephAdmins(d.base); len(lost) > 0 {
		d.askAndWarn("this would leave no host labelled %s in place of %s, so orchd could not check or change %s until you label another",
			cephAdminLabel, words.Abridge(lost, namesInQuestion), words.Abridge(cephServices, namesInQuestion))
	}
}

// cephAdmins leaves out the hosts that are being retired.
func cephAdmins(state store.State) []string {
	labelled := state.Hosts.Where(inventory.Label{Key: cephAdminLabel}.Matches)
	labelled = slices.DeleteFunc(labelled, func(h inventory.Host) bool { return h.Status == inventory.Offline })
	return list(labelled, inventory.Host.Key)
}
