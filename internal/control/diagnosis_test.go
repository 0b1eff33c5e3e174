package control

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/lifecycle"
	"github.com/orchd/orchd/internal/pki"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/status"
	"github.com/orchd/orchd/internal/store"
)

func diagnose(t *testing.T, situation given) Diagnosis {
	c := rule{given: situation}.setUp(t)
	view, _ := c.fleet.View(t.Context())
	return c.Diagnose(view, c.ProbeServers(t.Context()))
}

func TestProblemsSayWhatToRun(t *testing.T) {
	degraded := stored(func(s *store.State) {
		for _, name := range s.Services.Keys() {
			s.SetStatus(time.Now(), name, spec.ServiceDegraded, "")
		}
	})
	lostSince := stored(func(s *store.State) { s.Outages.Put(store.Outage{Host: "h1", Since: time.Now(), Lost: true}) })
	const hostLost = "host h1: bring it back, or if it is gone for good, orchctl host rm --offline h1"
	const affects = hostLost + "\n  "
	const affectsMember = hostLost + " --host-is-fenced\n  "
	for name, row := range map[string]struct {
		given given
		// want has the start of each problem's "SUBJECT: NEXT".
		want []string
	}{
		"all is well":     {given{running(web, db), voter("s2", store.Format)}, nil},
		"a silent server": {given{voter("s2", silent)}, []string{"server s2: ssh s2 systemctl status orchd"}},
		"no leader hides what nobody has observed": {
			given{running(web), degraded, offline("h1"), func(c *cluster) { c.fleet.facts.Leaderless = true }}, []string{"cluster: start a majority"},
		},
		"a certificate near its end": {
			given{stored(func(s *store.State) {
				s.Cluster.SSHKeys = []pki.SSHKey{{Certificate: certificate(t, "a", time.Hour)}, {Certificate: certificate(t, "b", 2*certificateNotice)}}
			})},
			[]string{"SSH key: orchctl ssh import"},
		},
		"a rotation under way": {given{stored(func(s *store.State) { s.Rekeys.Put(store.Rekey{Account: "a"}) })}, []string{"SSH key: orchctl ssh rotate"}},
		"a pause":              {given{did(pauseFleet)}, []string{"fleet: orchctl resume"}},
		"a restore":            {given{restored}, []string{"fleet: orchctl resume --dry-run"}},
		"most hosts lost":      {given{func(c *cluster) { c.fleet.facts.MostLost = true }}, []string{"fleet: orchctl host ls"}},

		"a lost host":            {given{offline("h1")}, []string{hostLost}},
		"unless in maintenance":  {given{offline("h1"), hostHasStatus("h1", inventory.Maintenance)}, nil},
		"a host that refuses us": {given{hostSeen("h1", status.Host{State: status.HostError})}, []string{"host h1: orchctl host add h1"}},
		"one machine, two names": {given{hostSeen("h1", status.Host{Machine: "m"}), hostSeen("h2", status.Host{Machine: "m"})}, []string{"host h2: orchctl host drain h2"}},
		"data that will not go":  {given{hostSeen("h1", status.Host{CleanupFailure: "busy"})}, []string{"host h1: orchctl host show h1"}},
		"an orphan":              {given{orphan("db.h3.2", 9, true)}, []string{"host h3: orchctl daemon adopt db.h3.2"}},

		"a paused service":       {given{running(web), outdated("web.h1.0"), did(call((*Control).PauseService, "web"))}, []string{"service web: orchctl service resume web"}},
		"a stale daemon":         {given{running(web), outdated("web.h1.0")}, []string{"service web: orchctl daemon restart web.h1.0"}},
		"several":                {given{running(web), outdated("web.h1.0"), outdated("web.h2.1")}, []string{"service web: orchctl service restart web"}},
		"during a change":        {given{running(web), outdated("web.h1.0"), did(scale("web", 3))}, []string{"service web: wait for the change"}},
		"daemons with no host":   {given{running(placed(web, "count: 4, max_per_host: 1"))}, []string{"service web: orchctl service explain web"}},
		"a failed hook":          {given{running(web), degraded, storedDaemon("web.h1.0", func(d *spec.Daemon) { d.HookError = "exit 1" })}, []string{"service web: mend the hook"}},
		"missing data":           {given{running(db), degraded, daemonSeen("db.h1.0", func(d *lifecycle.Status) { d.DataMissing = true })}, []string{"service db: bring the data back"}},
		"a failed daemon":        {given{running(web), degraded, down("web.h2.1")}, []string{"service web: orchctl daemon logs web.h2.1\n"}},
		"a step that has failed": {given{running(web), degraded, daemonSeen("web.h2.1", func(d *lifecycle.Status) { d.State, d.StepFailed = spec.DaemonFailed, true })}, []string{"service web: mend that"}},
		"in a rollout":           {given{running(web), did(apply(web + "  user: www\n")), degraded, down("web.h2.1")}, []string{"service web: orchctl daemon logs web.h2.1, or orchctl service rollback web"}},
		"a deferred stop":        {given{running(web), offline("h1"), did(enterMaintenance("h1")), degraded}, []string{"service web: leave h1 running"}},
		"a maintenance":          {given{running(web), did(enterMaintenance("h1")), degraded}, []string{"host h1: orchctl host maintenance exit h1\n  web.h1.0: \n"}},
		"a stopped daemon":       {given{running(web), did(call((*Control).StopDaemon, "web.h1.0")), degraded}, []string{"service web: orchctl daemon start web.h1.0"}},
		"a stopped service":      {given{running(web), did(call((*Control).StopService, "web"))}, []string{"service web: orchctl service start web"}},
		"a refusal of the gate":  {given{running(web), degraded, func(c *cluster) { c.fleet.facts.SetService("web", status.ServiceFacts{Refusal: "no"}) }}, []string{"service web: orchctl service update web --accept-downtime"}},

		"an unreachable daemon within its grace": {given{running(web), degraded, offline("h1"), lostSince}, []string{affects + "web.h1.0: wait about"}},
		"one that is never replaced":             {given{running("replace_after: never\n" + web), degraded, offline("h1")}, []string{affects + "web.h1.0: orchctl daemon replace web.h1.0\n"}},
		"one that is a member":                   {given{running(db), degraded, offline("h1")}, []string{affectsMember + "db.h1.0: orchctl daemon replace db.h1.0 --host-is-fenced"}},
		"one that is on every host":              {given{running(placed(web, "host_pattern: '*'")), degraded, offline("h1")}, []string{affects + "web.h1.0: \n"}},
		"a changed key is told once": {
			given{running(web, db), degraded, hostSeen("h1", status.Host{State: status.HostError})}, []string{"host h1: orchctl host add h1, which checks it again\n  db.h1.0: \n  web.h1.1: \n"},
		},
		"a failure elsewhere is still told": {given{running(web), degraded, offline("h1"), down("web.h2.1")}, []string{hostLost, "service web: orchctl daemon logs web.h2.1"}},
		"one that is alive": {
			given{running(web), degraded, offline("h1"), daemonSeen("web.h1.0", func(d *lifecycle.Status) { d.Health.Alive = true })}, []string{affects + "web.h1.0: its cluster still counts it as alive, so it is not replaced; if that lasts, mend SSH on h1"},
		},
		"a member that its driver only takes for alive": {
			given{running(db), degraded, offline("h1"), daemonSeen("db.h1.0", func(d *lifecycle.Status) { d.Health = spec.Health{Alive: true} })},
			[]string{affectsMember + "db.h1.0: orchctl daemon replace db.h1.0 --host-is-fenced"},
		},
		"one that is lost already": {
			given{running(web), degraded, offline("h1"), daemonSeen("web.h1.0", func(d *lifecycle.Status) { d.Lost = true })}, []string{affects + "web.h1.0: orchctl service explain web"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			problems := diagnose(t, row.given).Problems
			require.Len(t, problems, len(row.want))
			for i, p := range problems {
				told := p.Subject + ": " + p.Next + "\n"
				for _, a := range p.Affected {
					told += "  " + a.Daemon + ": " + a.Next + "\n"
				}
				assert.Contains(t, told, row.want[i])
			}
		})
	}
}

func TestWarnings(t *testing.T) {
	assert.Empty(t, diagnose(t, given{running(placed(db, "hosts: [h1, h2]")), voter("s2", store.Format), voter("s3", silent)}).Warnings)
	for want, situation := range map[string]given{
		"server s2 runs an earlier release":      {voter("s2", 1)},
		"db: rack r1 holds a majority":           {running(db), storedHost("h2", func(h *inventory.Host) { h.Rack = "r1" })},
		"web: revision 2 was rolled back: crash": {running(web), storedWeb(func(s *spec.Service) { s.RolledBack = &spec.Rollback{Revision: 2, Cause: "crash"} })},
	} {
		assert.Contains(t, strings.Join(diagnose(t, situation).Warnings, "\n"), want)
	}
}
