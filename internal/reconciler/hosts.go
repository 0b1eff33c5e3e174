package reconciler

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/sshexec"
	"github.com/orchd/orchd/internal/status"
	"github.com/orchd/orchd/internal/store"
	"github.com/orchd/orchd/internal/supervisor"
)

// host is the loop's memory of one host.
type host struct {
	poller
	inventory.Host
	machine Machine
	report  supervisor.Report
	// err is why the last round trip failed, and failures how many have in a row.
	err      error
	failures int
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
		return status.Host{State: status.HostError, Reason: advise(h.Host, h.err).Error()}
	}
	return status.Host{State: status.HostOnline, Lacks: h.report.Lacks}
}

// trackHosts opens and closes connections to match the inventory.
func (r *Reconciler) trackHosts(state store.State) {
	for name, h := range r.hosts {
		if now, ok := state.Hosts.Get(name); !ok || now.Addr != h.Addr || now.SSH != h.SSH {
			h.machine.Close()
			delete(r.hosts, name)
			r.fleet.forget(name)
		}
	}
	for wanted := range state.Hosts.All() {
		h, ok := r.hosts[wanted.Name]
		if !ok {
			h = &host{poller: poller{born: time.Now()}}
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

func (r *Reconciler) dispatchHosts(view *status.View) {
	onHost := map[string][]*daemon{}
	for d := range view.State.Daemons.All() {
		onHost[d.Host] = append(onHost[d.Host], r.daemons[d.ID])
	}
	var programs []string
	for _, traits := range view.Traits {
		programs = append(programs, traits.Program)
	}
	for name, h := range r.hosts {
		if h.busy {
			continue
		}
		batch := r.batchFor(h, onHost[name])
		if !batch.Empty() || r.pollDue(&h.poller, h.interval(onHost[name])) {
			r.visit(h, onHost[name], batch, programs)
		}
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

func (r *Reconciler) batchFor(h *host, daemons []*daemon) (batch supervisor.Batch) {
	if !h.usable() {
		return batch
	}
	for _, d := range daemons {
		switch {
		case d.Phase == spec.PhaseRemoving:
			if !d.gone && r.due(d.retryAt) {
				batch.Remove = append(batch.Remove, d.Daemon)
			}
		case d.process != nil:
			batch.Install = append(batch.Install, supervisor.Install{Daemon: d.Daemon, Process: *d.process})
		}
	}
	return batch
}

// visit makes one round trip to the host. It raises the fence unless it only repeats an observation.
func (r *Reconciler) visit(h *host, daemons []*daemon, batch supervisor.Batch, programs []string) {
	query := supervisor.Query{Programs: programs}
	for _, d := range daemons {
		if !d.unreadySince.IsZero() && d.seen.ID != 0 {
			query.Logs = append(query.Logs, d.Name)
		}
	}
	end, machine, routine := h.begin(), h.machine, h.usable() && batch.Empty()
	r.spawn(func() func() {
		var report supervisor.Report
		var err error
		if routine {
			report, err = machine.Observe(r.term, query)
		} else {
			report, err = machine.Apply(r.term, batch, query)
		}
		return func() {
			end()
			if r.hosts[h.Name] == h {
				r.visited(h, daemons, batch, report, err)
			}
		}
	})
}

func (r *Reconciler) visited(h *host, daemons []*daemon, batch supervisor.Batch, report supervisor.Report, err error) {
	h.err = err
	r.fleet.put(h.Name, h.machine, err)
	if err != nil {
		h.failures++
		return
	}
	h.failures, h.report = 0, report
	for _, d := range daemons {
		seen, _ := report.Find(d.Daemon)
		var failure error
		if f, failed := report.Failures[d.Name]; failed {
			failure = errors.New(f.String())
		}
		switch {
		case slices.ContainsFunc(batch.Remove, func(sent spec.Daemon) bool { return sent.ID == d.ID }):
			if failure == nil && seen.ID != 0 {
				failure = fmt.Errorf("it is still on %s", h.Name)
			}
			d.gone = failure == nil
			d.attempted(failure)
		case slices.ContainsFunc(batch.Install, func(sent supervisor.Install) bool { return sent.Daemon.ID == d.ID }):
			d.installed(seen, failure)
		}
		d.observed(seen)
	}
}
