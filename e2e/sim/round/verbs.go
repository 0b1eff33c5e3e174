package main

import (
	"bytes"
	"context"
	"fmt"
	"time"

	"github.com/orchd/orchd/internal/control"
	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/pki"
	"github.com/orchd/orchd/internal/spec"
)

// verbs are what the clients do. Each chooses by the latest state, as an operator with a recent ps would.
func (w *world) verbs() []action {
	onService := func(what string, v namedVerb, services ...string) func() {
		return func() { w.sendNamed(what, v, pick(services...)) }
	}
	onHost := func(what string, v hostsVerb) func() {
		return func() { w.sendForHost(what, v, w.pickNamedHost()) }
	}
	return []action{
		{"apply", 8, w.applyAnother},
		{"scale", 6, w.scale},
		{"rollback", 2, func() { w.rollBack(pick(web, db, kv)) }},
		{"promote", 3, onService("promote", (*control.Control).Promote, web)},
		{"restart", 2, onService("restart", (*control.Control).RestartService, web, db, kv)},
		{"rebalance", 1, onService("rebalance", (*control.Control).Rebalance, web)},
		{"secret", 3, func() { w.setSecret(chance(0.2)) }},
		{"drain", 2, onHost("drain", (*control.Control).Drain)},
		{"uncordon", 2, onHost("uncordon", (*control.Control).Uncordon)},
		{"maintenance", 4, w.holdInMaintenance},
		{"job run", 4, func() { w.runJob() }},
		{"job cancel", 1, w.cancelJob},
		{"reboot", 2, w.rebootHosts},
		{"operation", 1, w.steerOperation},
		{"daemon restart", 3, w.onDaemon(func(d spec.Daemon) { w.restartDaemon(d.Name, false) })},
		{"daemon stop", 2, w.onDaemon(w.stopDaemonAWhile)},
		{"service stop", 1, w.stopServiceAWhile},
		{"daemon replace", 2, w.onDaemon(w.replaceDaemon)},
		{"daemon rm", 1, w.onDaemon(func(d spec.Daemon) { w.removeDaemon(d.Name, d.Service, isStateful(d.Service) && chance(0.3)) })},
		{"service rm", 2, func() { w.removeService(pick(kv, kv, web), chance(0.7)) }},
		{"pause", 1, w.pauseAWhile},
		{"backup", 2, w.backUp},
		{"status", 5, w.askStatus},
		{"mend", 2, w.mend},
	}
}

type (
	namedVerb func(*control.Control, context.Context, control.Caller, control.Options, string) (control.Result, error)
	hostsVerb func(*control.Control, context.Context, control.Caller, control.Options, []string) (control.Result, error)
)

func (w *world) sendNamed(what string, v namedVerb, name string) *request {
	return w.send(what+" "+name, func(c call) (control.Result, error) { return v(c.Control, c.ctx, c.caller, c.opts, name) })
}

func (w *world) sendForHost(what string, v hostsVerb, hosts ...string) *request {
	return w.send(fmt.Sprint(what, " ", hosts), func(c call) (control.Result, error) { return v(c.Control, c.ctx, c.caller, c.opts, hosts) })
}

// pickNamedHost picks one whose daemons a client is about to disturb.
func (w *world) pickNamedHost() string {
	h := pick(w.hosts...)
	w.check.named(h)
	return h.name
}

func (w *world) enrol(h *host) *request {
	edit := inventory.HostEdit{Addr: &h.addr, Rack: &h.rack}
	if h.noSudo {
		edit.User, edit.NoSudo = new("ops"), new(true)
	}
	w.check.trusted(h.key)
	enrolment := control.HostRequest{Name: h.name, Edit: edit, HostKey: pki.Fingerprint(h.key)}
	return w.send("enrol "+h.name, func(c call) (control.Result, error) {
		return c.AddHost(c.ctx, c.caller, c.opts, enrolment, control.Trust{})
	})
}

func (w *world) apply(service, version string, count int) *request {
	files := []control.SpecFile{{Name: service + ".yaml", Text: w.specOf(service, version, count)}}
	return w.send(fmt.Sprintf("apply %s %s, count %d", service, version, count), func(c call) (control.Result, error) {
		return c.Apply(c.ctx, c.caller, c.opts, control.ApplyRequest{Files: files})
	})
}

// applyAnother rolls out a new version, or brings back a service that has been deleted.
func (w *world) applyAnother() {
	service, version := pick(web, web, db, kv, task), w.newVersion()
	if service != task && chance(0.25) {
		version += pick(crashes, crashesLater, isDeaf)
	}
	count := startingCount[service]
	if svc, exists := w.state.Services.Get(service); exists && !svc.Deleting {
		count = countOf(svc)
	}
	w.apply(service, version, count)
}

func (w *world) scale() {
	service, count := pick(web, db, kv), pick(0, 1, 2, 2, 3, 3, 4)
	w.send(fmt.Sprint("scale ", service, " ", count), func(c call) (control.Result, error) {
		return c.UpdateService(c.ctx, c.caller, c.opts, control.UpdateServiceRequest{Name: service, Count: &count})
	})
}

func (w *world) rollBack(service string) {
	w.send("rollback "+service, func(c call) (control.Result, error) { return c.RollBack(c.ctx, c.caller, c.opts, service, 0) })
}

func (w *world) setSecret(noRestart bool) *request {
	w.secrets++
	secret := control.SetSecretRequest{Name: secretName, Value: secretValue(w.secrets), NoRestart: noRestart}
	w.check.staleAllowed = w.check.staleAllowed || noRestart
	return w.send(fmt.Sprint("secret set, to number ", w.secrets, ", no restart ", noRestart), func(c call) (control.Result, error) {
		return c.SetSecret(c.ctx, c.caller, c.opts, secret)
	})
}

// holdInMaintenance takes one or two hosts through it. The client does other work meanwhile.
func (w *world) holdInMaintenance() {
	hosts := []string{w.pickNamedHost()}
	if chance(0.25) {
		hosts = spec.SortedSet(append(hosts, w.pickNamedHost()))
	}
	if w.sendForHost("maintenance enter", (*control.Control).EnterMaintenance, hosts...).mayTakeEffect() {
		w.later(func() { w.sendForHost("maintenance exit", (*control.Control).ExitMaintenance, hosts...) })
	}
}

func (w *world) stopDaemonAWhile(d spec.Daemon) {
	if w.sendNamed("daemon stop", (*control.Control).StopDaemon, d.Name).mayTakeEffect() {
		w.later(func() { w.sendNamed("daemon start", (*control.Control).StartDaemon, d.Name) })
	}
}

// stopServiceAWhile accepts the downtime of a stateful service, which the gate would keep up.
func (w *world) stopServiceAWhile() {
	service := pick(web, web, kv)
	stop := w.send("service stop "+service, func(c call) (control.Result, error) {
		c.opts.AcceptDowntime = isStateful(service)
		return c.StopService(c.ctx, c.caller, c.opts, service)
	})
	if stop.mayTakeEffect() {
		w.later(func() { w.sendNamed("service start", (*control.Control).StartService, service) })
	}
}

// later leaves the work undone if the storm ends first.
func (w *world) later(work func()) {
	w.busy.Go(func() {
		if sleep(w.storm, between(0, 25*time.Second)) {
			work()
		}
	})
}

func (w *world) runJob() *request {
	r := w.newRequest("job run", func(c call) (control.Result, error) { return c.RunJob(c.ctx, c.caller, c.opts, task) })
	w.check.jobRuns = append(w.check.jobRuns, r)
	return w.submit(r)
}

func (w *world) cancelJob() {
	w.send("job cancel", func(c call) (control.Result, error) { return c.CancelJob(c.ctx, c.caller, c.opts, task, false) })
}

func (w *world) rebootHosts() {
	reboot := control.RebootRequest{
		OperationRequest: control.OperationRequest{Command: pick("", "work 8s 0.1"), BootTimeout: time.Minute},
		HostSelection:    control.HostSelection{Hosts: spec.SortedSet([]string{w.pickNamedHost(), w.pickNamedHost()})},
	}
	w.send(fmt.Sprint("reboot ", reboot.Hosts), func(c call) (control.Result, error) {
		_, err := c.Reboot(c.ctx, c.caller, c.opts, reboot)
		return control.Result{}, err
	})
}

func (w *world) steerOperation() {
	open := w.state.Operations.Where(spec.Operation.Open)
	if len(open) == 0 {
		return
	}
	id := pick(open...).ID
	pick(w.pauseOperation, w.resumeOperation, w.cancelOperation)(id)
}

func (w *world) pauseOperation(id int) {
	w.send(fmt.Sprint("operation pause ", id), func(c call) (control.Result, error) { return c.PauseOperation(c.ctx, c.caller, c.opts, id) })
}

func (w *world) resumeOperation(id int) {
	w.send(fmt.Sprint("operation resume ", id), func(c call) (control.Result, error) {
		return c.ResumeOperation(c.ctx, c.caller, c.opts, control.ResumeRequest{ID: id})
	})
}

func (w *world) cancelOperation(id int) {
	w.send(fmt.Sprint("operation cancel ", id), func(c call) (control.Result, error) { return c.CancelOperation(c.ctx, c.caller, c.opts, id) })
}

// onDaemon picks one of a service that clients may touch.
func (w *world) onDaemon(do func(spec.Daemon)) func() {
	return func() {
		if daemons := w.state.DaemonsOf(pick(web, db, kv)); len(daemons) > 0 {
			do(pick(daemons...))
		}
	}
}

func (w *world) restartDaemon(name string, acceptDataLoss bool) *request {
	restart := control.RestartDaemonRequest{Name: name, AcceptDataLoss: acceptDataLoss}
	return w.send(fmt.Sprint("daemon restart ", name, ", accepting data loss ", acceptDataLoss), func(c call) (control.Result, error) {
		return c.RestartDaemon(c.ctx, c.caller, c.opts, restart)
	})
}

func (w *world) replaceDaemon(d spec.Daemon) {
	replace := control.ReplaceDaemonRequest{Name: d.Name, HostIsFenced: !w.host(d.Host).isOn()}
	w.send(fmt.Sprint("daemon replace ", d.Name, ", host is fenced ", replace.HostIsFenced), func(c call) (control.Result, error) {
		return c.ReplaceDaemon(c.ctx, c.caller, c.opts, replace)
	})
}

func (w *world) removeDaemon(name, service string, purge bool) {
	r := w.newRequest(fmt.Sprint("daemon rm ", name, ", purge ", purge), func(c call) (control.Result, error) {
		return c.RemoveDaemon(c.ctx, c.caller, c.opts, control.RemoveRequest{Name: name, Purge: purge})
	})
	if purge {
		w.check.purges = append(w.check.purges, purgeRequest{request: r, service: service, daemon: name})
	}
	w.submit(r)
}

// skipHooks lets a member leave that has neither a folder nor a ready peer in which its before_remove could run.
func (w *world) skipHooks(d spec.Daemon) {
	w.send("daemon rm "+d.Name+", skipping hooks", func(c call) (control.Result, error) {
		return c.RemoveDaemon(c.ctx, c.caller, c.opts, control.RemoveRequest{Name: d.Name, SkipHooks: true})
	})
}

func (w *world) removeService(service string, purge bool) {
	r := w.newRequest(fmt.Sprint("service rm ", service, ", purge ", purge), func(c call) (control.Result, error) {
		return c.RemoveService(c.ctx, c.caller, c.opts, control.RemoveRequest{Name: service, Purge: purge})
	})
	if purge {
		w.check.purges = append(w.check.purges, purgeRequest{request: r, service: service})
	}
	w.submit(r)
}

func (w *world) pauseAWhile() {
	if service := pick("", web, db); service != "" {
		w.sendNamed("pause", (*control.Control).PauseService, service)
		w.later(func() { w.sendNamed("resume", (*control.Control).ResumeService, service) })
		return
	}
	w.send("pause", func(c call) (control.Result, error) { return c.Pause(c.ctx, c.caller, c.opts) })
	w.later(w.resume)
}

// resume keeps to the manual: after a restore, it waits until every host has said what it runs.
func (w *world) resume() {
	w.send("resume", func(c call) (control.Result, error) {
		view, err := c.leader.view(c.ctx)
		if err != nil {
			return control.Result{}, err
		}
		for _, h := range w.hosts {
			if view.State.Cluster.Restored && !view.Answers(h.name) {
				return control.Result{}, fmt.Errorf("the operator waits for %s", h.name)
			}
		}
		return c.Resume(c.ctx, c.caller, c.opts)
	})
}

func (w *world) backUp() {
	w.send("backup", func(c call) (control.Result, error) {
		made, err := c.BackUp(c.ctx, c.caller)
		if err != nil {
			return control.Result{}, err
		}
		var file bytes.Buffer
		if err = made.Stream(&file); err == nil {
			w.check.hasNoSecret("a backup", file.Bytes())
			w.backups = append(w.backups, file.Bytes())
		}
		return control.Result{}, err
	})
}

func (w *world) askStatus() {
	w.send("status", func(c call) (control.Result, error) {
		view, err := c.leader.view(c.ctx)
		if err == nil {
			w.check.status(view, c.Diagnose(view, nil))
		}
		return control.Result{}, err
	})
}
