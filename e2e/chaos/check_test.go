//go:build e2e

package chaos

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/client"
	"github.com/orchd/orchd/internal/spec"
)

const auditLogFile = "/var/log/chaos-audit"

// check follows the healing. It makes every check, so that a failure shows all that is wrong.
func (r *run) check() {
	r.awaitServers(r.t)
	limit := patience
	if r.t.Failed() {
		limit /= 10
	}
	r.verify("no daemon runs on a host in maintenance", eventually(limit, r.stoppedForMaintenance))
	r.load.maintenance.exitAll(r.t.Context(), r.api())
	r.verify("after healing, exactly the wanted daemons run", r.awaitSettled(limit))
	r.load.readAll(r.t.Context(), r.api())
	r.verify("no acknowledged write is lost, and the history is linearizable", r.load.Check())
	r.load.expirePermits()
	lives, permits := r.lives(), r.load.permits
	r.verify("no stateful ordinal runs twice", CheckOnce(lives, statefulServices...))
	isTask := func(l Life) bool { return l.Service == task }
	r.verify("no daemon is restarted unasked", CheckRestarts(slices.DeleteFunc(slices.Clone(lives), isTask), permits, steady, vault))
	for _, service := range []string{app, ledger, steady, vault} {
		budget := Budget{Service: service, MaxUnavailable: 1, Stateful: slices.Contains(statefulServices, service)}
		r.verify("no more of a service is down than the gate allows", CheckGate(lives, permits, budget))
	}
	parts := slices.DeleteFunc(lives, func(l Life) bool { return !isTask(l) })
	r.verify("each part of a run starts at most once, and every run ends", errors.Join(CheckRuns(parts, r.load.jobs.Runs), CheckOnce(parts, task)))
}

// stoppedForMaintenance is about the hosts that the clients have left in it.
func (r *run) stoppedForMaintenance() error {
	hosts, err := r.load.maintenance.read(r.t.Context(), r.api())
	if err != nil || len(hosts) == 0 {
		return err
	}
	return CheckMaintenance(r.processes(r.hosts...), hosts)
}

func (r *run) verify(claim string, err error) {
	if err != nil {
		r.t.Errorf("FAILED: %s\n%v", claim, err)
	}
}

// awaitSettled looks at the hosts only once orchd is at rest, since that takes CPU from its work. It also looks if the time runs out.
func (r *run) awaitSettled(limit time.Duration) error {
	err := eventually(limit, func() error {
		if err := r.atRest(); err != nil {
			return err
		}
		return r.runsWhatIsWanted()
	})
	if err != nil {
		return errors.Join(err, r.runsWhatIsWanted())
	}
	return nil
}

// atRest says what orchd has left to do. It only keeps a passing moment from being taken for the end.
func (r *run) atRest() error {
	services, err := r.api().Services(r.t.Context())
	if err != nil {
		return err
	}
	var errs []error
	for _, svc := range services {
		if svc.Progress != spec.Done {
			errs = append(errs, fmt.Errorf("%s is %s: %s", svc.Name, svc.State, svc.Reason))
		}
	}
	if err := r.load.jobs.read(r.t.Context(), r.api()); err != nil || r.load.jobs.running() {
		errs = append(errs, errors.Join(errors.New(task+" is in a run"), err))
	}
	return errors.Join(errs...)
}

// runsWhatIsWanted holds the process lists against the counts, labels and releases, whose reads the history vouches for.
func (r *run) runsWhatIsWanted() error {
	wanted, err := r.wanted()
	if err != nil {
		return err
	}
	running := r.processes(r.hosts...)
	if err := CheckWanted(running, wanted); err != nil {
		return err
	}
	daemons, err := r.api().Daemons(r.t.Context(), client.DaemonFilter{})
	var listed []Process
	for _, d := range daemons {
		// A job's daemon has no process between its runs.
		if !d.Job || d.PID != 0 {
			listed = append(listed, Process{Host: d.Host, Service: d.Service, Ordinal: d.Ordinal, PID: d.PID, Release: wanted[d.Service].Release})
		}
	}
	return errors.Join(err, CheckAccount(running, "orchd's list", listed), CheckAccount(running, "the audit logs", Living(r.lives())))
}

func (r *run) wanted() (map[string]Want, error) {
	counts, err := readCounts(r.t.Context(), r.api())
	if err != nil {
		return nil, err
	}
	labels, err := readLabels(r.t.Context(), r.api(), nil)
	all := names(r.hosts)
	var labelled []string
	for _, host := range all {
		if labels[host+"/"+web] != "" {
			labelled = append(labelled, host)
		}
	}
	webs, webErr := strconv.Atoi(counts[web])
	dbs, dbErr := strconv.Atoi(counts[db])
	wanted := map[string]Want{
		web: {webs, labelled, firstRelease}, db: {dbs, all, firstRelease}, steady: {len(all), all, firstRelease}, vault: {len(all), all, firstRelease},
	}
	releases, releaseErr := readReleases(r.t.Context(), r.api())
	for service, hosts := range rolledHosts {
		wanted[service] = Want{len(hosts), hosts, releases[releaseKey(service)]}
	}
	return wanted, errors.Join(err, webErr, dbErr, releaseErr)
}

func (r *run) processes(hosts ...*machine) (running []Process) {
	for _, h := range hosts {
		for line := range strings.Lines(h.run(r.t, "pgrep -a -x chaos-daemon || [ $? = 1 ]")) {
			p := Process{Host: h.name}
			_, err := fmt.Sscanf(line, "%d /bin/bash /usr/bin/chaos-daemon %s %d %s", &p.PID, &p.Service, &p.Ordinal, &p.Release)
			// A process that is ending has lost its arguments.
			if strings.Contains(line, "/usr/bin/chaos-daemon") {
				require.NoError(r.t, err, line)
				running = append(running, p)
			}
		}
	}
	return running
}

func (r *run) lives() (lives []Life) {
	for _, h := range r.hosts {
		some, err := ParseAuditLog(h.name, h.run(r.t, "cat "+auditLogFile), h.reboots)
		require.NoError(r.t, err)
		lives = append(lives, some...)
	}
	return lives
}

// printEvidence shows what can still be had of the time since the round began.
func (r *run) printEvidence(since time.Time) {
	show := func(m *machine, title, script string) bool {
		output, err := m.try(script)
		if err != nil {
			output = err.Error()
		}
		fmt.Printf("\n--- %s: %s\n%s\n", m, title, output)
		return err == nil
	}
	for _, s := range r.servers {
		show(s, "log", fmt.Sprintf("journalctl -q -u orchd -o cat --since @%d | cut -c -300 | tail -n 80", since.Unix()-1))
	}
	for _, s := range r.servers {
		if show(s, "orchd's view", "timeout 5 orchctl ps; timeout 5 orchctl host ls; timeout 5 orchctl events | cut -c -200 | tail -n 80") {
			break
		}
	}
	for _, s := range r.servers {
		show(s, "goroutines that have waited a minute or more", `pid=$(pgrep -x orchd); kill -QUIT "$pid"; tail -s 0.1 --pid "$pid" -f /dev/null; journalctl --sync
			journalctl -q -o cat _PID="$pid" | awk '/^goroutine / { old = /minutes/ } old && /^(goroutine|github)/ { sub(/\([^(]*\)$/, ""); print }'`)
	}
	for _, h := range r.hosts {
		show(h, "processes, fence and audit log", fmt.Sprintf(`pgrep -a -x chaos-daemon || :; cat %s/fence || :
			tail -n 40 %s | while read -r micros rest; do echo "$(date -d "@${micros%%??????}.${micros#??????????}" +%%T.%%3N) $rest"; done`, hostFolder, auditLogFile))
	}
}
