package control

import (
	"context"
	"slices"

	"github.com/orchd/orchd/internal/parallel"
	"github.com/orchd/orchd/internal/pki"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/words"
)

// ImportRequest is hosts to enrol or change. Those that fail do not hold up the others.
type ImportRequest struct {
	Hosts []HostRequest
	Trust Trust
	// Recheck also logs in to those that are enrolled and reached as before.
	Recheck bool
}

// HostCheck is what was found of one host.
type HostCheck struct {
	Name string
	// Err says why it cannot be used, and how to mend that. The other fields are then empty.
	Err      error
	Warnings []string
	// Fingerprint is that of its pinned key.
	Fingerprint string
}

// Progress hears of each host as its check ends. It is called from several goroutines at once.
type Progress func(HostCheck)

func newHostCheck(name string, h checkedHost, err error) HostCheck {
	if err != nil {
		return HostCheck{Name: name, Err: err}
	}
	return HostCheck{Name: name, Warnings: h.Warnings, Fingerprint: pki.Fingerprint(h.SSH.HostKey)}
}

// ImportHosts checks many hosts at once, and enrols or changes the good ones in one write.
// It reports on each, in the order of the request.
func (c *Control) ImportHosts(ctx context.Context, caller Caller, opts Options, req ImportRequest, progress Progress) (report []HostCheck, result Result, err error) {
	given := map[string]bool{}
	for _, h := range req.Hosts {
		if given[h.Name] {
			return nil, Result{}, invalidf("host %s is given twice", h.Name)
		}
		given[h.Name] = true
	}
	hosts, checks, err := c.checkAll(ctx, req, opts.DryRun, progress)
	if err != nil {
		return nil, Result{}, err
	}
	// A retry is not answered from a receipt, which has no report. Doing it again changes nothing.
	caller.Receipt = ""
	result, err = c.change(ctx, caller, opts, func(tx *transaction) error {
		report = slices.Clone(checks)
		good := 0
		for i, h := range hosts {
			if checks[i].Err != nil {
				continue
			}
			h.Warnings = nil // the report has them, so the plan does not
			if err := tx.editHost(req.Hosts[i], h, enrolIfNew); err != nil {
				report[i] = HostCheck{Name: h.Name, Err: err}
				continue
			}
			good++
		}
		tx.subject = words.Count(good, "host")
		return nil
	})
	return report, result, err
}

// CheckHosts logs in to enrolled hosts again, or to all if none is named. It changes nothing, and reports on them by name.
func (c *Control) CheckHosts(ctx context.Context, names []string, progress Progress) ([]HostCheck, error) {
	view, err := c.fleet.View(ctx)
	if err != nil {
		return nil, err
	}
	if len(names) == 0 {
		names = view.State.Hosts.Keys()
	}
	req := ImportRequest{Recheck: true}
	for _, name := range spec.SortedSet(names) {
		if _, err := FindHost(view.State, name); err != nil {
			return nil, err
		}
		req.Hosts = append(req.Hosts, HostRequest{Name: name})
	}
	hosts, report, err := c.checkAll(ctx, req, false, progress)
	if err != nil {
		return nil, err
	}
	enrolled := newHostNames(view.State.Hosts, view.Facts)
	for i, h := range hosts {
		if report[i].Err == nil {
			report[i] = newHostCheck(h.Name, h, enrolled.claim(h.Checked))
		}
	}
	return report, nil
}

// checkAll returns what was found of each host, and the same as a report.
func (c *Control) checkAll(ctx context.Context, req ImportRequest, trial bool, progress Progress) ([]checkedHost, []HostCheck, error) {
	state := c.cfg.Store.State()
	checker, err := c.newChecker(state, req.Trust, trial)
	if err != nil {
		return nil, nil, err
	}
	hosts := make([]checkedHost, len(req.Hosts))
	report := make([]HostCheck, len(req.Hosts))
	parallel.For(len(hosts), func(i int) {
		given := req.Hosts[i]
		old, edited, err := given.applyTo(state, enrolIfNew)
		if err == nil {
			hosts[i], err = checker.check(ctx, old, edited, given.HostKey, req.Recheck)
		}
		report[i] = newHostCheck(given.Name, hosts[i], err)
		progress(report[i])
	})
	return hosts, report, context.Cause(ctx)
}
