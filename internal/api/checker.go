package api

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/pki"
	"github.com/orchd/orchd/internal/sshexec"
	"github.com/orchd/orchd/internal/store"
)

const parallelChecks = 32

// checkedHost is a host that may have just answered.
type checkedHost struct {
	inventory.Checked
	online bool
	// repinned is set if one of its jump hosts has been given another key.
	repinned bool
	// offered are the cluster's own keys at the time, with one of which it may have let orchd in.
	offered []pki.SSHKey
	// basis is nil for an edit that has nothing to do with the login.
	basis *checkBasis
}

// checker pins keys and logs in, for all the hosts of one request. The write that follows must not wait on a host.
type checker struct {
	fleet  Fleet
	keys   []pki.SSHKey
	strict bool
	// known is by endpoint, and accepted has the fingerprints given for jump hosts.
	known    map[string]apiv1.KnownHost
	accepted []string
	// pinned has the stored keys by path, and jumps the one look that is taken at each jump host.
	pinned map[string]string
	mu     sync.Mutex
	jumps  map[string]func() (string, error)
}

func newChecker(ctx context.Context, state store.State, trust apiv1.Trust) (*checker, error) {
	c := &checker{
		fleet: callOf(ctx).fleet, keys: state.Cluster.OwnKeys(), strict: trust.Strict || state.Cluster.StrictKeys,
		known: map[string]apiv1.KnownHost{}, pinned: pinnedKeys(state), jumps: map[string]func() (string, error){},
	}
	for _, known := range trust.Known {
		c.known[strings.ToLower(known.Endpoint)] = known
	}
	for _, key := range trust.JumpKeys {
		fingerprint, err := parseHostKey(key)
		if err != nil {
			return nil, err
		}
		c.accepted = append(c.accepted, fingerprint)
	}
	return c, nil
}

// pinnedKeys has the stored key of each host and jump host, by inventory.PathOf.
func pinnedKeys(state store.State) map[string]string {
	pinned := map[string]string{}
	for h := range state.Hosts.All() {
		hops := h.Hops()
		for i, hop := range hops {
			// A jump host that is enrolled too has its own key on record, until it has one as a jump host.
			if path := inventory.PathOf(hops[:i+1]); i < len(hops)-1 || pinned[path] == "" {
				pinned[path] = hop.HostKey
			}
		}
	}
	return pinned
}

// inParallel calls check with each index below n.
func inParallel(n int, check func(i int)) {
	var checks errgroup.Group
	checks.SetLimit(parallelChecks)
	for i := range n {
		checks.Go(func() error { check(i); return nil })
	}
	_ = checks.Wait() // none fails
}

// check logs in if the way to the host has changed, or if always is set.
func (c *checker) check(ctx context.Context, old, h inventory.Host, hostKey string, always bool) (out checkedHost, err error) {
	fingerprint, err := parseHostKey(hostKey)
	if err != nil {
		return out, err
	}
	if fingerprint != "" && fingerprint != pki.Fingerprint(h.SSH.HostKey) {
		h.SSH.HostKey = ""
	}
	out.basis = &checkBasis{host: old, pinned: c.pinned}
	if !always && h.Addr == old.Addr && h.SSH == old.SSH && h.Supervisor == old.Supervisor && len(c.accepted) == 0 {
		out.Host = h
		return out, nil
	}
	if h.SSH.User != old.SSH.User || h.SSH.Root() != old.SSH.Root() {
		h.Dir = ""
	}
	if out.repinned, err = c.pin(ctx, &h, fingerprint); err == nil {
		out.Checked, err = c.fleet.CheckHost(ctx, h)
	}
	if err != nil {
		return checkedHost{}, hostError(fmt.Errorf("%s: %w", h.Name, sshexec.Advise(h, err)))
	}
	out.online, out.offered = true, c.keys
	return out, nil
}

func (c *checker) trustIn(endpoint string) sshexec.Trust {
	known := c.known[strings.ToLower(endpoint)]
	return sshexec.Trust{Keys: known.Keys, Authorities: known.Authorities, Revoked: known.Revoked, Strict: c.strict}
}

// pin gives each hop its key, the nearest first, since the next is reached through it.
func (c *checker) pin(ctx context.Context, h *inventory.Host, fingerprint string) (repinned bool, err error) {
	hops, matched := h.Hops(), map[string]bool{}
	for i := range len(hops) - 1 {
		path := inventory.PathOf(hops[:i+1])
		if hops[i].HostKey, err = c.jumpKey(ctx, path, sshexec.RouteTo(*h)[:i+1]); err != nil {
			return false, err
		}
		repinned = repinned || c.pinned[path] != "" && c.pinned[path] != hops[i].HostKey
		matched[pki.Fingerprint(hops[i].HostKey)] = true
		h.Pin(hops)
	}
	if i := slices.IndexFunc(c.accepted, func(key string) bool { return !matched[key] }); i >= 0 && len(hops) > 1 {
		return false, fmt.Errorf("%w: no jump host offers %s", errKeyNotOffered, c.accepted[i])
	}
	if h.Pin(hops); h.SSH.HostKey != "" {
		return repinned, nil
	}
	trust := c.trustIn(h.Endpoint())
	if fingerprint != "" {
		trust.Keys, trust.Authorities = []string{fingerprint}, nil
	}
	h.SSH.HostKey, err = c.fleet.ScanKey(ctx, sshexec.RouteTo(*h), trust)
	return repinned, err
}

var errKeyNotOffered = errors.New("a key that was given does not match")

func (c *checker) jumpKey(ctx context.Context, path string, route sshexec.Route) (string, error) {
	c.mu.Lock()
	if c.jumps[path] == nil {
		c.jumps[path] = sync.OnceValues(func() (string, error) { return c.scanJump(ctx, path, route) })
	}
	look := c.jumps[path]
	c.mu.Unlock()
	return look()
}

// scanJump prefers a key that an operator has accepted to the pinned one, and that to any other.
func (c *checker) scanJump(ctx context.Context, path string, route sshexec.Route) (key string, err error) {
	target := route[len(route)-1]
	trust := c.trustIn(target.Endpoint)
	if len(c.accepted) > 0 {
		key, err = c.fleet.ScanKey(ctx, route, sshexec.Trust{Keys: c.accepted, Revoked: trust.Revoked})
	}
	switch {
	case key != "" && err == nil:
	case c.pinned[path] != "":
		return c.pinned[path], nil
	default:
		key, err = c.fleet.ScanKey(ctx, route, trust)
	}
	if _, nearer := errors.AsType[*sshexec.JumpError](err); err != nil && !nearer {
		err = &sshexec.JumpError{Target: target, Cause: err}
	}
	return key, err
}
