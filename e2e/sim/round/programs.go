package main

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/orchd/orchd/internal/sandbox/simhost"
)

// A version with one of these endings is bad: it dies soon after each start or after serving a while, or never listens.
const (
	crashes      = "-crashes"
	crashesLater = "-crashes-later"
	isDeaf       = "-deaf"
)

func isBad(version string) bool { return strings.Contains(version, "-") }

func (h *host) programs() map[string]simhost.Program {
	return map[string]simhost.Program{"serve": h.serve, "work": work}
}

// serve is every daemon, and takes its version and its port. It tells the checker all that it does.
func (h *host) serve(c *simhost.Call) int {
	version := c.Args[1]
	port, _ := strconv.Atoi(c.Args[2]) // the specs have a number there
	stop := make(chan string, 1)
	c.Trap(stop, "TERM")
	c.Trap(nil, "HUP")
	check := h.world.check
	p := check.started(h, c)
	defer check.ended(p)

	// Whatever quotes this line has to mask it.
	fmt.Fprintln(c.Stdout, "starting with the token", c.Getenv(secretVariable))
	warmUp := time.After(between(50*time.Millisecond, 1500*time.Millisecond))
	var lateCrash <-chan time.Time
	if strings.HasSuffix(version, crashesLater) {
		lateCrash = time.After(between(3*time.Second, 8*time.Second))
	}
	for {
		select {
		case <-c.Killed():
			return 0
		case <-warmUp:
			if strings.HasSuffix(version, crashes) {
				return 1
			}
			if !strings.HasSuffix(version, isDeaf) {
				c.Listen(port)
				check.ready(p)
			}
		case <-lateCrash:
			check.blinded(h)()
			return 1
		case <-stop:
			c.Listen()
			check.stopping(p)
			c.Sleep(h.stopTime())
			return 0
		}
	}
}

func (h *host) stopTime() time.Duration {
	if h.slowStops > 0 {
		h.world.count("fault: slow stop")
		return between(4*time.Second, 2*stopTimeout)
	}
	return between(0, 500*time.Millisecond)
}

// work is every job, hook and operation's command. It takes the longest that it may need, and the chance that it fails.
func work(c *simhost.Call) int {
	longest, _ := time.ParseDuration(c.Args[1]) // the specs have these right
	risk, _ := strconv.ParseFloat(c.Args[2], 64)
	fmt.Fprintln(c.Stdout, "working with the token", c.Getenv(secretVariable))
	if c.Sleep(between(0, longest)) && chance(risk) {
		return 1
	}
	return 0
}
