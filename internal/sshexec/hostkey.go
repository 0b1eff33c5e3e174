package sshexec

import (
	"errors"
	"fmt"
	"net"
	"path"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
)

// keyTypes is in the order in which OpenSSH prefers them, so that the
// fingerprint we print is the one that ssh prints.
var keyTypes = []string{ssh.KeyAlgoED25519, ssh.KeyAlgoECDSA256, ssh.KeyAlgoECDSA384, ssh.KeyAlgoECDSA521, ssh.KeyAlgoRSA}

// certTypes are asked for where an authority is pinned.
var certTypes = []string{
	ssh.CertAlgoED25519v01, ssh.CertAlgoECDSA256v01, ssh.CertAlgoECDSA384v01, ssh.CertAlgoECDSA521v01, ssh.CertAlgoRSASHA512v01, ssh.CertAlgoRSASHA256v01,
}

const authority = "cert-authority"

// HostKeyError is an ErrHostKey with both fingerprints.
type HostKeyError struct {
	// Expected is empty if no key was known, and none may be trusted on first use.
	Expected string
	Offered  string
}

func (e *HostKeyError) Error() string {
	if e.Expected == "" {
		return fmt.Sprintf("its key %s is not known, and strict mode trusts none on first use", e.Offered)
	}
	return fmt.Sprintf("%v: expected %s, but the host offers %s", ErrHostKey, e.Expected, e.Offered)
}

func (e *HostKeyError) Unwrap() error { return ErrHostKey }

// verifying returns a config that accepts only the pinned key, or what it has signed.
func (t Target) verifying() (*ssh.ClientConfig, error) {
	pinned, _, options, _, err := ssh.ParseAuthorizedKey([]byte(t.HostKey))
	if err != nil {
		return nil, fmt.Errorf("the pinned host key is malformed: %w", err)
	}
	algorithms := algorithmsFor(pinned.Type())
	check := func(offered ssh.PublicKey) error { return sameKey(pinned, offered) }
	if slices.Contains(options, authority) {
		algorithms = certTypes
		check = func(offered ssh.PublicKey) error { return t.checkCertificate(pinned, offered) }
	}
	return &ssh.ClientConfig{
		HostKeyAlgorithms: algorithms,
		HostKeyCallback:   func(_ string, _ net.Addr, offered ssh.PublicKey) error { return check(offered) },
	}, nil
}

func sameKey(pinned, offered ssh.PublicKey) error {
	if want, got := ssh.FingerprintSHA256(pinned), ssh.FingerprintSHA256(offered); want != got {
		return &HostKeyError{Expected: want, Offered: got}
	}
	return nil
}

// certificateError is an ErrHostKey for a certificate from the right authority.
type certificateError struct{ cause error }

func (e *certificateError) Error() string {
	return "its host certificate is not valid: " + LastLine(strings.TrimPrefix(e.cause.Error(), "ssh: "))
}

func (e *certificateError) Unwrap() error { return ErrHostKey }

func (t Target) checkCertificate(signer, offered ssh.PublicKey) (err error) {
	cert, ok := offered.(*ssh.Certificate)
	if !ok {
		return &HostKeyError{Expected: "a certificate from " + ssh.FingerprintSHA256(signer), Offered: ssh.FingerprintSHA256(offered)}
	}
	if cert.CertType != ssh.HostCert {
		return &certificateError{errors.New("it is no host certificate")}
	}
	if err := sameKey(signer, cert.SignatureKey); err != nil {
		return err
	}
	addr, _, _ := net.SplitHostPort(t.Endpoint)
	principal := strings.ToLower(addr)
	// The library compares principals letter by letter, so it is given the one that matches.
	for _, pattern := range cert.ValidPrincipals {
		if matchesPrincipal(pattern, addr) || t.Name != "" && matchesPrincipal(pattern, t.Name) {
			principal = pattern
		}
	}
	if err := new(ssh.CertChecker).CheckCert(principal, cert); err != nil {
		return &certificateError{err}
	}
	return nil
}

// onlyWildcards leaves * and ? as the only characters that mean anything to path.Match.
var onlyWildcards = strings.NewReplacer(`\`, `\\`, `[`, `\[`)

// matchesPrincipal takes the wildcards that OpenSSH allows in a host certificate.
func matchesPrincipal(pattern, host string) bool {
	matches, _ := path.Match(onlyWildcards.Replace(pattern), strings.ToLower(host)) // no pattern is malformed once it is escaped
	return matches || pattern == host
}

func anyKey() (algorithms []string) {
	for _, keyType := range keyTypes {
		algorithms = append(algorithms, algorithmsFor(keyType)...)
	}
	return algorithms
}

// algorithmsFor asks for a key of one type only; a host would otherwise offer another of its keys.
func algorithmsFor(keyType string) []string {
	if keyType == ssh.KeyAlgoRSA {
		return []string{ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256}
	}
	return []string{keyType}
}
