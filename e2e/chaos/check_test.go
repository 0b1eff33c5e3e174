//go:build e2e

package chaos

import (
	"errors"
	"fmt"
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
	r.verify("after healing, exactly the wanted daemons run", eventually(limit, r.settled))
	r.load.readAll(r.t.Context(), r.api())
	r.verify("no acknowledged write is lost, and the history is linearizable", r.load.Check())
	lives := r.lives()
	r.verify("no stateful ordinal runs twice", CheckOnce(lives, statefulServices...))
	r.verify("no daemon is restarted", CheckRestarts(lives, steady, vault))
}

func (r *run) verify(claim string, err error) {
	if err != nil {
		r.t.Errorf("FAILED: %s\n%v", claim, err)
	}
}

// settled holds the process lists against the counts and labels, whose reads the history vouches for.
// That orchd has nothing left to do only keeps a passing moment from being taken for the end.
func (r *run) settled() error {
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
	wanted, err := r.wanted()
	if err != nil {
		return err
	}
	running := r.processes(r.hosts...)
	if err := errors.Join(append(errs, CheckWanted(running, wanted))...); err != nil {
		return err
	}
	daemons, err := r.api().Daemons(r.t.Context(), client.DaemonFilter{})
	var listed []Process
	for _, d := range daemons {
		listed = append(listed, Process{Host: d.Host, Service: d.Service, Ordinal: d.Ordinal, PID: d.PID})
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
	return map[string]Want{web: {webs, labelled}, db: {dbs, all}, steady: {len(all), all}, vault: {len(all), all}}, errors.Join(err, webErr, dbErr)
}

func (r *run) processes(hosts ...*machine) (running []Process) {
	for _, h := range hosts {
		for line := range strings.Lines(h.run(r.t, "pgrep -a -x chaos-daemon || [ $? = 1 ]")) {
			p := Process{Host: h.name}
			_, err := fmt.Sscanf(line, "%d /bin/bash /usr/bin/chaos-daemon %s %d", &p.PID, &p.Service, &p.Ordinal)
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
			tail -n 25 %s | while read -r micros rest; do echo "$(date -d "@${micros%%??????}.${micros#??????????}" +%%T.%%3N) $rest"; done`, hostFolder, auditLogFile))
	}
}
