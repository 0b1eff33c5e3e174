package main

import (
	"context"
	"crypto/ed25519"
	cryptorand "crypto/rand"
	"fmt"
	"slices"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/orchd/orchd/internal/hostapi/wire"
	"github.com/orchd/orchd/internal/pki"
	"github.com/orchd/orchd/internal/sandbox/simhost"
)

// dataDisk is where a host's second disk is mounted.
const dataDisk = "/srv"

// host is a simulated machine, with what is wrong with it.
type host struct {
	*simhost.Machine
	world            *world
	name, addr, rack string
	noSudo           bool
	// key is its SSH host key.
	key      string
	sessions []*session

	// busy is set while a fault or a reboot has its power or its disk.
	busy bool
	// These count the faults that are at work on it.
	refusing, slowStops int
	// holdNext has the next change held up for so long, after its connection has been cut.
	holdNext time.Duration
}

func (w *world) newHost(name, rack string) *host {
	// The address is only a name: nothing is ever dialled.
	h := &host{world: w, name: name, rack: rack, addr: fmt.Sprint("192.0.2.", len(w.hosts)+1)}
	h.Machine = simhost.New(simhost.Config{
		Name: name, Programs: h.programs(), OnEvent: h.hear,
		StepTime: func() time.Duration { return between(time.Millisecond, 30*time.Millisecond) },
	})
	h.prepare()
	return h
}

// prepare gives a new system its data disk and its key.
func (h *host) prepare() {
	seed := make([]byte, ed25519.SeedSize)
	cryptorand.Read(seed)
	key, err := ssh.NewPublicKey(ed25519.NewKeyFromSeed(seed).Public())
	if err == nil {
		err = h.Files.MkdirAll(dataDisk, 0o755)
	}
	if err != nil {
		h.world.end(ruleSetUp, err.Error())
	}
	h.key = pki.AuthorizedKey(key)
}

func (h *host) isOn() bool { return h.Boot().Err() == nil }

func (h *host) hear(e simhost.Event) {
	h.world.notef("%s %s %s %s", h.name, e.Kind, e.Daemon, e.Detail)
	h.world.check.heard(h, e)
	if e.Kind == simhost.RebootAsked && !h.busy {
		h.busy = true
		go h.reboot()
	}
}

func (h *host) reboot() {
	defer h.world.check.upset(h)()
	time.Sleep(between(0, time.Second))
	h.ShutDown()
	h.dropSessions()
	h.stayOff(between(2*time.Second, 20*time.Second))
}

// stayOff follows the loss of power, and ends the host's being busy.
func (h *host) stayOff(length time.Duration) {
	h.world.network.announce()
	time.Sleep(length)
	h.world.notef("%s boots", h.name)
	h.PowerOn()
	h.busy = false
	h.world.network.announce()
}

func (h *host) dropSessions() {
	for _, s := range h.sessions {
		s.end(errReset)
	}
	h.sessions = slices.Delete(h.sessions, 0, len(h.sessions))
}

func (h *host) openHelper(ctx context.Context, hello wire.Hello, changed func()) wire.Host {
	return delaying{Host: h.OpenHelper(ctx, hello, changed), host: h}
}

// delaying is a helper whose requests take time to arrive, and may come late or twice.
type delaying struct {
	wire.Host
	host *host
}

func (d delaying) Handle(ctx context.Context, request wire.Request) (wire.Reply, error) {
	h, w := d.host, d.host.world
	w.check.requested(h, request)
	isChange := request.Batch != nil && !isEmpty(*request.Batch)
	if held := h.holdNext; isChange && held > 0 {
		w.notef("%s holds up the change %s for %v", h.name, request.Fence, held.Round(time.Second))
		w.count("fault: late change")
		h.holdNext = 0
		h.dropSessions()
		w.busy.Add(1)
		defer w.busy.Done()
		defer w.check.blinded(h)()
		time.Sleep(held)
	}
	if (isChange || request.Command != nil) && w.network.mishap(0.3) {
		w.count("fault: doubled change")
		w.after(between(0, 30*time.Second), func() { _, _ = d.Host.Handle(ctx, request) }) // nobody waits for its reply
	}
	time.Sleep(w.network.latency())
	defer time.Sleep(w.network.latency())
	return d.Host.Handle(ctx, request)
}

func isEmpty(b wire.Batch) bool {
	return len(b.Install)+len(b.Remove)+len(b.Disable)+len(b.Dispose) == 0
}
