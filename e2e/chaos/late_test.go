//go:build e2e

package chaos

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/orchd/orchd/e2e/chaos/tap"
	"github.com/orchd/orchd/internal/client"
)

// The faults in this file hold back the command that starts a stateful daemon until its
// ordinal runs on another host. Only the fence then stands between it and a second copy.

func freezeLeader(r *round) func() {
	c := r.holdStart()
	pid := r.pidOf(c.sender)
	c.sender.run(r.t, "kill -STOP "+pid)
	c.sender.await(r.t, "the leader to freeze", "grep -q '^State:.T' /proc/"+pid+"/status")
	r.say("froze %s", c.sender)
	next := r.succeed(c.sender)
	r.supersede(c, next)
	return func() {
		c.sender.run(r.t, "kill -CONT "+pid)
		r.deliverLate(c, next)
	}
}

// isolateLeader leaves the leader its hosts and clients.
func isolateLeader(r *round) func() {
	c := r.holdStart()
	rejoin := r.partition("servers", drop, link{c.sender, without(r.servers, c.sender)})
	r.say("isolated %s", c.sender)
	next := r.succeed(c.sender)
	r.supersede(c, next)
	r.deliverLate(c, next)
	return rejoin
}

// delayCommand keeps the leader, so that only the sequence number tells the command from later ones.
func delayCommand(r *round) func() {
	c := r.holdStart()
	r.cut(c)
	r.supersede(c, r.api())
	return func() { r.deliverLate(c, r.api()) }
}

func (r *round) holdStart() held {
	host := pick(r.rng, r.hosts)
	r.arm(snare{"^" + late + "[.]", tap.Unrun, tap.Start}, host)
	r.createLate(r.api(), host)
	return r.caught(host)
}

// succeed returns a client of the other servers, once they have taken a write without
// the old leader. It then asks that one for the value, which it must not give as it was.
func (r *round) succeed(old *machine) *client.Client {
	next := r.api(without(r.servers, old)...)
	await(r.t, "another leader", func() error {
		// A request that is forwarded to the old one would hang.
		ctx, cancel := context.WithTimeout(r.ctx, time.Second)
		defer cancel()
		_, err := next.Hosts(ctx)
		return err
	})
	r.write(next)
	r.asides.Go(func() {
		_ = r.load.Read(func() (map[string]string, error) { return readLabels(r.ctx, r.newClient(old), nil) }) // no answer is a right one
	})
	return next
}

func (r *round) supersede(c held, api *client.Client) {
	r.removeLate(api)
	other := pick(r.rng, without(r.hosts, c.host))
	r.createLate(api, other)
	await(r.t, "the ordinal to run elsewhere", func() error {
		if !slices.ContainsFunc(r.lateOn(other), func(p Process) bool { return p.Ordinal == 0 }) {
			return fmt.Errorf("%s.0 is not on %s", late, other)
		}
		return nil
	})
}

func (r *round) deliverLate(c held, api *client.Client) {
	output := r.release(c)
	var errs []error
	if _, why, refused := strings.Cut(output, "fenced: "); refused {
		r.refused++
		r.say("%s refused %s: %s", c.host, c.sender, why)
	} else {
		errs = append(errs, fmt.Errorf("%s ran the command of %s, and answered:\n%s", c.host, c.sender, output))
	}
	r.verify("a late command is refused", errors.Join(errs...))
	if started := r.lateOn(c.host); len(started) > 0 {
		r.verify("a late command starts nothing", fmt.Errorf("the process lists have %v", r.lateOn(r.hosts...)))
	}
	r.removeLate(api)
}

func (r *round) lateOn(hosts ...*machine) []Process {
	return slices.DeleteFunc(r.processes(hosts...), func(p Process) bool { return p.Service != late })
}

func (r *round) createLate(api *client.Client, host *machine) {
	await(r.t, late+" to be created", func() error {
		_, err := api.Apply(r.ctx, serviceSpec(late, onHosts(host.name), firstRelease), yes)
		return err
	})
}

// removeLate purges the data too, which frees the ordinal for any host.
func (r *round) removeLate(api *client.Client) {
	await(r.t, late+" to be deleted", func() error {
		_, err := api.RemoveService(r.ctx, late, client.ChangeOptions{Yes: true, Purge: true})
		if client.StatusOf(err) == http.StatusNotFound {
			return nil
		}
		return errors.Join(errors.New("it is still there"), err)
	})
}
