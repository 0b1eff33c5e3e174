package control

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/pki"
	"github.com/orchd/orchd/internal/sshexec"
	"github.com/orchd/orchd/internal/store"
)

// Trust says which keys may be pinned for hosts and jump hosts that have none pinned yet.
type Trust struct {
	// Known is what the operator's known_hosts says.
	Known []KnownHost
	// JumpKeys are accepted from jump hosts, also in place of pinned ones. Each is a fingerprint or a public key.
	JumpKeys []string
	// Strict trusts no key on first use.
	Strict bool
}

// KnownHost has the SHA256: fingerprints on record for one HOST:PORT.
type KnownHost struct {
	Endpoint                   string
	Keys, Authorities, Revoked []string
}

var errKeyNotOffered = errors.New("a key that was given does not match")

// checkedHost is a host as it is to be stored, with what its check found.
type checkedHost struct {
	inventory.Checked
	// loggedIn is false if it is reached as before, and so needed no login.
	loggedIn bool
	// repinned is set if one of its jump hosts has been given another key.
	repinned bool
	// offered are the cluster's own keys at the time of the login, with one of which it may have let orchd in.
	offered []pki.SSHKey
	// basis is nil for an edit that has nothing to do with the login.
	basis *checkBasis
}

// checker pins keys and logs in, for all the hosts of one request. The write that follows must not wait on a host.
type checker struct {
	fleet   Fleet
	ownKeys []pki.SSHKey
	strict  bool
	// trial is set for a dry run.
	trial bool
	// known is by endpoint, in lower case.
	known map[string]KnownHost
	// accepted has the fingerprints of Trust.JumpKeys.
	accepted []string
	// pinned is pinnedKeys of the state that the request started from.
	pinned func() map[string]string

	mu sync.Mutex
	// jumpScans is by path, so that a jump host is scanned once however many hosts are behind it.
	jumpScans map[string]func() (string, error)
}

func (c *Control) newChecker(state store.State, trust Trust, trial bool) (*checker, error) {
	ch := &checker{
		fleet:     c.fleet,
		trial:     trial,
		ownKeys:   state.Cluster.OwnKeys(),
		strict:    trust.Strict || state.Cluster.StrictKeys,
		known:     map[string]KnownHost{},
		pinned:    sync.OnceValue(func() map[string]string { return pinnedKeys(state) }),
		jumpScans: map[string]func() (string, error){},
	}
	for _, known := range trust.Known {
		ch.known[strings.ToLower(known.Endpoint)] = known
	}
	for _, key := range trust.JumpKeys {
		fingerprint, err := parseHostKey(key)
		if err != nil {
			return nil, err
		}
		ch.accepted = append(ch.accepted, fingerprint)
	}
	return ch, nil
}

// pinnedKeys has the stored key of each host and jump host, by inventory.PathOf.
func pinnedKeys(state store.State) map[string]string {
	pinned := map[string]string{}
	for h := range state.Hosts.All() {
		hops := h.Hops()
		for i, hop := range hops {
			route := inventory.PathOf(hops[:i+1])
			isJump := i < len(hops)-1
			// A jump host that is enrolled too has its own key on record, until it has one as a jump host.
			if isJump || pinned[route] == "" {
				pinned[route] = hop.HostKey
			}
		}
	}
	return pinned
}

// parseHostKey returns the fingerprint of a key given as one, or as a public key.
func parseHostKey(text string) (string, error) {
	text = strings.TrimSpace(text)
	if text == "" || strings.HasPrefix(text, "SHA256:") {
		return strings.TrimRight(text, "="), nil
	}
	if fingerprint := pki.Fingerprint(text); fingerprint != "" {
		return fingerprint, nil
	}
	return "", invalidf("host key %q is neither a SHA256: fingerprint nor a public key", text)
}

// check logs in to h if it is reached otherwise than old, or if always is set. hostKey, if given, is the key that it has to offer.
func (ch *checker) check(ctx context.Context, old, h inventory.Host, hostKey string, always bool) (checkedHost, error) {
	fingerprint, err := parseHostKey(hostKey)
	if err != nil {
		return checkedHost{}, err
	}
	if fingerprint != "" && fingerprint != pki.Fingerprint(h.SSH.HostKey) {
		h.SSH.HostKey = ""
	}
	basis := &checkBasis{host: old, pinned: ch.pinned()}
	reachedAsBefore := h.Addr == old.Addr && h.SSH == old.SSH && h.Supervisor == old.Supervisor
	if reachedAsBefore && !always && len(ch.accepted) == 0 {
		return checkedHost{Checked: inventory.Checked{Host: h}, basis: basis}, nil
	}
	if h.SSH.User != old.SSH.User || h.SSH.Root() != old.SSH.Root() {
		h.Dir = "" // orchd's folder depends on the account, so the login finds it anew
	}
	repinned, err := ch.pinJumpKeys(ctx, &h)
	if err != nil {
		return checkedHost{}, hostError(h, err)
	}
	if err := ch.pinHostKey(ctx, &h, fingerprint); err != nil {
		return checkedHost{}, hostError(h, err)
	}
	checked, err := ch.fleet.CheckHost(ctx, h, ch.trial)
	if err != nil {
		return checkedHost{}, hostError(h, err)
	}
	return checkedHost{Checked: checked, loggedIn: true, repinned: repinned, offered: ch.ownKeys, basis: basis}, nil
}

// hostError is for a host that failed its check. A key that is not the one expected counts as bad input.
func hostError(h inventory.Host, err error) error {
	err = sshexec.Advise(h, err)
	cause := err
	if jump, ok := errors.AsType[*sshexec.JumpError](err); ok {
		cause = jump.Cause
	}
	kind := Unavailable
	if errors.Is(cause, sshexec.ErrHostKey) || errors.Is(cause, errKeyNotOffered) {
		kind = Invalid
	}
	return errorf(kind, "%s: %v", h.Name, err)
}

func (ch *checker) trustIn(endpoint string) sshexec.Trust {
	known := ch.known[strings.ToLower(endpoint)]
	return sshexec.Trust{Keys: known.Keys, Authorities: known.Authorities, Revoked: known.Revoked, Strict: ch.strict}
}

// pinHostKey gives a host that has no pinned key the one that it offers, if that is trusted.
func (ch *checker) pinHostKey(ctx context.Context, h *inventory.Host, fingerprint string) (err error) {
	if h.SSH.HostKey != "" {
		return nil
	}
	trust := ch.trustIn(h.Endpoint())
	if fingerprint != "" {
		trust.Keys = []string{fingerprint}
		trust.Authorities = nil
	}
	h.SSH.HostKey, err = ch.fleet.ScanKey(ctx, sshexec.RouteTo(*h), trust)
	return err
}

// pinJumpKeys gives each jump host its key, the nearest first, since the next is reached through it.
func (ch *checker) pinJumpKeys(ctx context.Context, h *inventory.Host) (repinned bool, err error) {
	hops := h.Hops()
	offered := map[string]bool{}
	for i := range len(hops) - 1 {
		jumpPath := inventory.PathOf(hops[:i+1])
		key, err := ch.jumpKey(ctx, jumpPath, sshexec.RouteTo(*h)[:i+1])
		if err != nil {
			return false, err
		}
		if pinned := ch.pinned()[jumpPath]; pinned != "" && pinned != key {
			repinned = true
		}
		offered[pki.Fingerprint(key)] = true
		hops[i].HostKey = key
		h.Pin(hops)
	}
	for _, fingerprint := range ch.accepted {
		if len(hops) > 1 && !offered[fingerprint] {
			return false, fmt.Errorf("%w: no jump host offers %s", errKeyNotOffered, fingerprint)
		}
	}
	h.Pin(hops) // a host that no longer has jump hosts drops their keys
	return repinned, nil
}

func (ch *checker) jumpKey(ctx context.Context, jumpPath string, route sshexec.Route) (string, error) {
	ch.mu.Lock()
	scan := ch.jumpScans[jumpPath]
	if scan == nil {
		scan = sync.OnceValues(func() (string, error) { return ch.scanJump(ctx, jumpPath, route) })
		ch.jumpScans[jumpPath] = scan
	}
	ch.mu.Unlock()
	return scan()
}

// scanJump prefers a key that an operator has accepted to the pinned one, and that to any other.
func (ch *checker) scanJump(ctx context.Context, jumpPath string, route sshexec.Route) (string, error) {
	target := route[len(route)-1]
	trust := ch.trustIn(target.Endpoint)
	if len(ch.accepted) > 0 {
		key, err := ch.fleet.ScanKey(ctx, route, sshexec.Trust{Keys: ch.accepted, Revoked: trust.Revoked})
		if err == nil && key != "" {
			return key, nil
		}
	}
	if pinned := ch.pinned()[jumpPath]; pinned != "" {
		return pinned, nil
	}
	key, err := ch.fleet.ScanKey(ctx, route, trust)
	if _, blamesNearerHop := errors.AsType[*sshexec.JumpError](err); err != nil && !blamesNearerHop {
		err = &sshexec.JumpError{Target: target, Cause: err}
	}
	return key, err
}
