package main

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/orchd/orchd/internal/control"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/store"
)

// These are as in package client.
const (
	electionWait  = 10 * time.Second
	retryPause    = 200 * time.Millisecond
	answerTimeout = 3 * time.Minute
)

var errNoAnswer = errors.New("no answer")

// call is a request as a verb gets it.
type call struct {
	*control.Control
	leader *serverProcess
	ctx    context.Context
	caller control.Caller
	opts   control.Options
}

type verb func(call) (control.Result, error)

// request is one command of a client's, which may be sent many times.
type request struct {
	// id is its idempotency key, and names it in the audit trail.
	id, what string
	verb     verb
	opts     control.Options
	cluster  *cluster

	result control.Result
	err    error
	// answered is set once the client has stopped trying.
	answered bool
	// unsure is set if a copy of it has had no answer, and so may take effect at any time.
	unsure bool
	// lastDaemon is the newest assignment at the time of its answer.
	lastDaemon spec.DaemonID
}

// mayTakeEffect is false only for a request that is known to have been refused.
func (r *request) mayTakeEffect() bool { return !r.answered || r.err == nil || r.unsure }

func (w *world) newRequest(what string, v verb) *request {
	r := &request{id: fmt.Sprint("request-", len(w.requests)+1), what: what, verb: v, cluster: w.cluster}
	w.requests = append(w.requests, r)
	return r
}

func (w *world) send(what string, v verb) *request { return w.submit(w.newRequest(what, v)) }

// submit is orchctl with an operator who says yes to any question, but never gives away files that are someone else's.
func (w *world) submit(r *request) *request {
	w.notef("%s: %s", r.id, r.what)
	w.retry(r)
	if control.KindOf(r.err) == control.NeedsConfirmation && !strings.Contains(r.err.Error(), "did not make") {
		r.opts.Yes, r.opts.Confirms = true, fmt.Sprintf("%x", sha256.Sum256([]byte(r.err.Error())))
		w.retry(r)
	}
	r.answered, r.lastDaemon = true, w.state.Counters.Daemon
	if r.err != nil {
		w.notef("%s fails: %.200q", r.id, r.err)
	}
	w.check.answered(r)
	return r
}

// retry tries until a leader answers, or the client's patience ends.
func (w *world) retry(r *request) {
	for began := w.now(); ; time.Sleep(retryPause) {
		r.result, r.err = w.try(r)
		if !errors.Is(r.err, errNoAnswer) || w.now()-began > electionWait {
			return
		}
	}
}

// try sends one copy, which may be held up until after its retry, or whose answer may be lost.
func (w *world) try(r *request) (control.Result, error) {
	caller := control.Caller{Actor: "the client", Action: "simulate", Request: r.id, Receipt: r.id, Retried: r.unsure}
	opts := r.opts
	if w.network.mishap(0.15) {
		w.count("fault: late request")
		r.unsure = true
		w.after(between(time.Second, 20*time.Second), func() { _, _ = w.deliver(r, caller, opts) }) // its client has gone
		return control.Result{}, errNoAnswer
	}
	result, err := w.deliver(r, caller, opts)
	if w.network.mishap(0.3) {
		w.count("fault: lost answer")
		r.unsure = true
		return control.Result{}, errNoAnswer
	}
	return result, err
}

// deliver is the API's gateway: a server takes a request once a majority has confirmed that it leads.
func (w *world) deliver(r *request, caller control.Caller, opts control.Options) (result control.Result, err error) {
	time.Sleep(w.network.latency())
	leaders := r.cluster.leaders()
	if len(leaders) == 0 {
		return result, errNoAnswer
	}
	p := pick(leaders...)
	fleet := p.fleet
	ctx, cancel := context.WithTimeout(p.alive, answerTimeout)
	defer cancel()
	var answer control.Result
	done := make(chan error, 1)
	go func() {
		useWallClock(&p.clock)
		err := p.store.VerifyLeader()
		if err == nil {
			answer, err = r.verb(call{Control: p.control.WithFleet(fleet), leader: p, ctx: ctx, caller: caller, opts: opts})
		}
		done <- err
	}()
	select {
	case err = <-done:
	case <-ctx.Done():
	}
	if ctx.Err() != nil || errors.Is(err, store.ErrNotLeader) || control.KindOf(err) == control.NotLeader {
		r.unsure = true
		return result, errNoAnswer
	}
	return answer, err
}
