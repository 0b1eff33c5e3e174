package lifecycle

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/orchd/orchd/internal/spec"
)

func TestHostAction(t *testing.T) {
	for _, tc := range []struct {
		name  string
		given steps
		want  HostActionKind
	}{
		{"at rest", nil, NoHostAction},
		{"missing", steps{absent}, Install},
		{"out of reach", steps{absent, unreachable}, NoHostAction},
		{"it does not render", steps{absent, cannotRender}, NoHostAction},
		{"its artifact is on its way", steps{absent, lacksArtifact}, NoHostAction},
		{"it needs no artifact for that", steps{stopped, lacksArtifact}, Install},
		{"not yet provisioned", steps{absent, provisions}, NoHostAction},
		{"given up", steps{leaving, abandoned, stopped}, NoHostAction},
		{"kept up while it leaves", steps{leaving, stopped}, Install},
		{"backing off", steps{absent, acts(errBroken)}, NoHostAction},
		{"after the back-off", steps{absent, acts(errBroken), after(firstBackoff)}, Install},
		{"at once if an operator asks", steps{absent, acts(errBroken), retried}, Install},
		{"ready, and too young to reload", steps{reloadFileChanged, after(999 * time.Millisecond)}, NoHostAction},
		{"ready, and old enough", steps{reloadFileChanged, after(time.Second)}, Install},
		{"unready, and too young to reload", steps{failsCheck, reloadFileChanged, after(4 * time.Second)}, NoHostAction},
		{"unready, and old enough", steps{failsCheck, reloadFileChanged, after(5 * time.Second)}, Install},
		{"removed", steps{removing}, RemoveFromHost},
		{"removed in maintenance", steps{removing, maintenance}, RemoveFromHost},
		{"removed while paused", steps{removing, paused}, NoHostAction},
		{"its stop takes time", steps{removing, stopTakesTime}, NoHostAction},
		{"its stop has ended", steps{removing, stopTakesTime, stopped}, RemoveFromHost},
		{"its removal backs off", steps{removing, acts(errBroken)}, NoHostAction},
		{"gone", steps{gone}, NoHostAction},
		{"maintenance", steps{maintenance}, Disable},
		{"maintenance, and it would start at a boot", steps{maintenance, stopped}, Disable},
		{"stopped for maintenance", steps{maintenance, acts(nil, shutDown)}, NoHostAction},
		{"its stop is deferred", steps{stopDeferred}, NoHostAction},
	} {
		t.Run(tc.name, func(t *testing.T) { assert.Equal(t, tc.want, play(tc.given...).decision.Host.Kind) })
	}
}

func TestARepairIsAnnouncedOnce(t *testing.T) {
	assert.Equal(t, "it is stopped", play(stopped).decision.Host.Repair)
	assert.Empty(t, play(stopped, acts(errBroken), after(time.Second)).decision.Host.Repair, "the second attempt")
	assert.Empty(t, play(stopped, starting).decision.Host.Repair, "a first start")
}

func TestDriverAction(t *testing.T) {
	down := all(suspends, maintenance, shutDown)
	outOfReach := all(suspends, maintenance, unreachable, healthFrom(spec.HealthFromDriver))
	for _, tc := range []struct {
		name  string
		given steps
		want  DriverAction
	}{
		{"at rest", nil, NoDriverAction},
		{"before an install", steps{absent}, Provision},
		{"once", steps{absent, provisioned(nil)}, NoDriverAction},
		{"again for the next install", steps{absent, provisioned(nil), acts(nil, runsAnew), stopped}, Provision},
		{"again for a restart", steps{absent, provisioned(nil), restarted}, Provision},
		{"again for other files", steps{absent, provisioned(nil), filesChanged}, Provision},
		{"again for another secret", steps{absent, provisioned(nil), secretRotated}, Provision},
		{"again if they changed during the call", steps{absent, provisioned(nil, filesChanged)}, Provision},
		{"not while backing off", steps{absent, provisioned(errBroken)}, NoDriverAction},
		{"not while paused", steps{gone, paused}, NoDriverAction},
		{"not out of reach", steps{absent, unreachable}, NoDriverAction},
		{"not if it does not render", steps{absent, cannotRender}, NoDriverAction},
		{"not for one crash", steps{poll, crashes}, NoDriverAction},
		{"for one that keeps crashing", steps{loops}, Provision},
		{"but only now and then", steps{loops, provisioned(nil), after(time.Second)}, NoDriverAction},
		{"released once it is gone", steps{gone}, Release},
		{"or given up", steps{removing, abandoned, unreachable}, Release},
		{"not before", steps{removing}, NoDriverAction},
		{"not twice", steps{gone, released(nil)}, NoDriverAction},
		{"not at once after a failure", steps{gone, released(errBroken)}, NoDriverAction},
		{"but after the back-off", steps{gone, released(errBroken), after(firstBackoff)}, Release},
		{"not if an operator says so", steps{func(s *scene) { s.policy.SkipRelease = true }, gone}, NoDriverAction},
		{"not what an orphan of its name has", steps{usurped, func(s *scene) { s.around.Usurper.Daemon = "db.0" }, gone}, NoDriverAction},
		{"nor what an exclusive predecessor has", steps{succeeds, func(s *scene) { s.policy.Exclusive = true }, gone}, NoDriverAction},
		{"but its own, beside others", steps{usurped, succeeds, gone}, Release},
		{"suspended once it has stopped", steps{down}, Suspend},
		{"not while it runs", steps{suspends, maintenance}, NoDriverAction},
		{"not suspended twice", steps{down, suspended(nil)}, NoDriverAction},
		{"but in the next maintenance", steps{down, suspended(nil), inService, poll, maintenance}, Suspend},
		{"not while a predecessor has its place", steps{down, succeeds}, NoDriverAction},
		{"out of reach, and seen dead", steps{outOfReach, reportsDead}, Suspend},
		{"out of reach, and seen alive", steps{outOfReach, reportsReady}, NoDriverAction},
		{"out of reach, and nobody knows", steps{outOfReach, reportFails}, NoDriverAction},
	} {
		t.Run(tc.name, func(t *testing.T) { assert.Equal(t, tc.want, play(provisions, all(tc.given...)).decision.Driver) })
	}
}

func TestDoomed(t *testing.T) {
	for _, tc := range []struct {
		name  string
		given steps
		want  bool
	}{
		{"new and wanted", steps{starting}, false},
		{"new and unwanted", steps{starting, unwanted}, true},
		{"new and leaving", steps{starting, leaving}, true},
		{"its peers may count on it", steps{joining, unwanted}, false},
		{"it has served", steps{leaving, unwanted}, false},
	} {
		t.Run(tc.name, func(t *testing.T) {
			s := play(tc.given...)
			assert.Equal(t, tc.want, s.daemon.Doomed(s.decision.Status, s.standing.Unwanted))
		})
	}
}

func TestWhatIsOutstandingWhilePaused(t *testing.T) {
	for _, tc := range []struct {
		name  string
		given steps
		want  Outstanding
	}{
		{"at rest", nil, Outstanding{}},
		{"not paused", steps{absent, resumed}, Outstanding{}},
		{"missing", steps{absent}, Outstanding{Adds, "it is not on its host"}},
		{"restarted", steps{restarted}, Outstanding{Updates, "it is due to restart"}},
		{"other files", steps{filesChanged}, Outstanding{Updates, "its files have changed; it is not restarted"}},
		{"leaving", steps{leaving}, Outstanding{Removes, "its removal has passed the gate"}},
		{"maintenance", steps{maintenance}, Outstanding{Updates, "it stops, since its host is in maintenance"}},
		{"a deferred stop", steps{stopDeferred}, Outstanding{Updates, "it stops if the gate agrees, since its host is in maintenance"}},
		{"stopped for maintenance", steps{maintenance, shutDown}, Outstanding{}},
		{"out of reach", steps{unreachable}, Outstanding{}},
		{"unmanaged", steps{absent, unmanaged}, Outstanding{}},
		{"restored", steps{absent, unverified}, Outstanding{}},
		{"without its data", steps{absent, dataGone}, Outstanding{}},
		{"only orchd's records", steps{recordsBehind}, Outstanding{}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			assert.Equal(t, tc.want, play(paused, all(tc.given...)).decision.Status.Outstanding)
		})
	}
}
