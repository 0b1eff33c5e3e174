package reconciler

import (
	"errors"
	"time"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/sshexec"
	"github.com/orchd/orchd/internal/status"
	"github.com/orchd/orchd/internal/store"
	"github.com/orchd/orchd/internal/supervisor"
)

// host is the loop's memory of one host.
type host struct {
	poller
	sender
	inventory.Host
	machine Machine
	report  supervisor.Report
	// reported is set once there is a report.
	reported bool
	// daemons are its assignments as of the last pass.
	daemons []*daemon
	// lookAt is when it is next observed. It is zero while that is for the next pass to say.
	lookAt time.Time
	// looking is set if what keeps it busy only repeats an observation, and wanted if a pass has had work for it meanwhile.
	looking, wanted bool
	// err is why the last round trip failed, and failures how many have in a row.
	err      error
	failures int
	// tidyErr is why work that belongs to no assignment last failed. None is tried before tidyAt.
	tidyErr error
	tidyAt  time.Time
}

// usable hosts have been observed behind this leader's fence with no failure
// since, so that a daemon missing from the report is really absent.
func (h *host) usable() bool { return h.checked && h.err == nil }

func (h *host) lost() bool {
	return errors.Is(h.err, sshexec.ErrUnreachable) || errors.Is(h.err, sshexec.ErrInterrupted)
}

func (h *host) status() status.Host {
	switch {
	case !h.checked:
		return status.Host{State: status.HostUnknown, Reason: "not observed yet"}
	case h.lost():
		return status.Host{State: status.HostOffline, Reason: h.err.Error()}
	case h.err != nil:
		return status.Host{State: status.HostError, Reason: sshexec.Advise(h.Host, h.err).Error()}
	}
	seen := status.Host{State: status.HostOnline, Lacks: h.report.Lacks, Machine: h.report.Machine}
	if h.tidyErr != nil {
		seen.TidyFailure = h.tidyErr.Error()
	}
	return seen
}

// trackHosts opens and closes connections to match the inventory.
func (r *Reconciler) trackHosts(state store.State) {
	for name, h := range r.hosts {
		if now, ok := state.Hosts.Get(name); !ok || now.Addr != h.Addr || now.SSH != h.SSH || now.Dir != h.Dir || now.Supervisor != h.Supervisor {
			h.machine.Close()
			delete(r.hosts, name)
			r.fleet.forget(name)
		}
	}
	for wanted := range state.Hosts.All() {
		h, ok := r.hosts[wanted.Name]
		if !ok {
			h = &host{poller: poller{born: time.Now()}, sender: sender{sent: map[string]time.Time{}, unsent: map[string]sendFailure{}}}
			h.machine = r.cfg.Connect(wanted, func() {
				r.post(func() {
					if h.usable() {
						h.ask()
					}
				})
			})
			r.hosts[wanted.Name] = h
			r.fleet.put(wanted.Name, h.machine, nil)
		}
		h.Host = wanted
	}
}

func (h *host) interval(daemons []*daemon) time.Duration {
	switch {
	case h.lost():
		return backoff(h.failures, idlePoll)
	case h.err != nil:
		// sshd bans a source whose logins keep failing.
		return backoff(h.failures, maxBackoff)
	}
	return pollInterval(daemons)
}

// failure is the step at which the last batch failed for a daemon, if it did.
func (h *host) failure(name string) error {
	if f, failed := h.report.Failures[name]; failed {
		return errors.New(f.String())
	}
	return nil
}
