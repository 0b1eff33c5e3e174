package sshexec

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"

	"golang.org/x/crypto/ssh"

	"github.com/orchd/orchd/internal/pki"
)

// Trust says which of a host's keys may be pinned. Keys and authorities are given by their fingerprints.
type Trust struct {
	// Keys are the only ones accepted, if there are any. One of them may be an authority's.
	Keys []string
	// Authorities are preferred, but a host need not have a certificate.
	Authorities []string
	Revoked     []string
	// Strict refuses a host of which nothing is known.
	Strict bool
}

// Scan returns what to pin for the last of the route, as Target.HostKey has it. It does not log in there.
func (p *Pool) Scan(ctx context.Context, route Route, trust Trust) (string, error) {
	target := route[len(route)-1]
	via, release := p.hold(route[:len(route)-1])
	defer release()
	offered := func(algorithms []string) (ssh.PublicKey, error) {
		return p.offered(ctx, via, target.Endpoint, algorithms, trust.Revoked)
	}
	certified := func(authorities []string) (string, error) {
		key, err := offered(certTypes)
		if cert, ok := key.(*ssh.Certificate); ok && slices.Contains(authorities, ssh.FingerprintSHA256(cert.SignatureKey)) {
			return authority + " " + pki.AuthorizedKey(cert.SignatureKey), target.checkCertificate(cert.SignatureKey, cert)
		}
		return "", err
	}
	if len(trust.Authorities) > 0 {
		if pin, err := certified(trust.Authorities); pin != "" || err != nil {
			return pin, err
		}
	}
	var preferred string
	for _, keyType := range keyTypes {
		key, err := offered(algorithmsFor(keyType))
		switch {
		case err != nil:
			return "", err
		case key == nil:
		case len(trust.Keys) == 0 && trust.Strict:
			return "", &HostKeyError{Offered: ssh.FingerprintSHA256(key)}
		case len(trust.Keys) == 0 || slices.Contains(trust.Keys, ssh.FingerprintSHA256(key)):
			return pki.AuthorizedKey(key), nil
		default:
			preferred = cmp.Or(preferred, ssh.FingerprintSHA256(key))
		}
	}
	if preferred == "" {
		return "", errors.New("the host has no ed25519, ECDSA or RSA host key")
	}
	if pin, err := certified(trust.Keys); pin != "" {
		return pin, err
	}
	return "", &HostKeyError{Expected: trust.Keys[0], Offered: preferred}
}

// offered returns the host's key for one of the algorithms, or nil if it has none.
func (p *Pool) offered(ctx context.Context, via *jump, endpoint string, algorithms, revoked []string) (key ssh.PublicKey, err error) {
	p.mu.Lock()
	if p.scans[endpoint] == nil {
		p.scans[endpoint] = make(chan struct{}, maxScans)
	}
	limiter := p.scans[endpoint]
	p.mu.Unlock()
	select {
	case limiter <- struct{}{}:
		defer func() { <-limiter }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	seen := make(chan ssh.PublicKey, 1)
	_, err = dial(ctx, via, endpoint, &ssh.ClientConfig{
		HostKeyAlgorithms: algorithms,
		HostKeyCallback: func(_ string, _ net.Addr, offered ssh.PublicKey) error {
			seen <- offered
			return &HostKeyError{}
		},
	})
	if !errors.Is(err, ErrHostKey) {
		return nil, err
	}
	if len(seen) == 0 {
		return nil, nil
	}
	key = <-seen
	parts := []ssh.PublicKey{key}
	if cert, ok := key.(*ssh.Certificate); ok {
		parts = []ssh.PublicKey{cert.Key, cert.SignatureKey}
	}
	for _, part := range parts {
		if fingerprint := ssh.FingerprintSHA256(part); slices.Contains(revoked, fingerprint) {
			return nil, fmt.Errorf("%w: known_hosts marks %s as revoked", ErrHostKey, fingerprint)
		}
	}
	return key, nil
}
