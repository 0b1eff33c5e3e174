package sshexec

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"

	"golang.org/x/crypto/ssh"
)

// keyTypes is in the order in which OpenSSH prefers them, so that the
// fingerprint we print is the one that ssh prints.
var keyTypes = []string{ssh.KeyAlgoED25519, ssh.KeyAlgoECDSA256, ssh.KeyAlgoECDSA384, ssh.KeyAlgoECDSA521, ssh.KeyAlgoRSA}

// HostKeyError is an ErrHostKey with both fingerprints.
type HostKeyError struct {
	Expected string
	Offered  string
}

func (e *HostKeyError) Error() string {
	return fmt.Sprintf("%v: expected %s, but the host offers %s", ErrHostKey, e.Expected, e.Offered)
}

func (e *HostKeyError) Unwrap() error { return ErrHostKey }

// ScanHostKey returns the host's key with the fingerprint, or its preferred key
// if the fingerprint is empty. It does not log in.
func ScanHostKey(ctx context.Context, endpoint, fingerprint string) (ssh.PublicKey, error) {
	var preferred string
	for _, keyType := range keyTypes {
		var key ssh.PublicKey
		_, err := dial(ctx, endpoint, &ssh.ClientConfig{
			HostKeyAlgorithms: algorithmsFor(keyType),
			HostKeyCallback: func(_ string, _ net.Addr, offered ssh.PublicKey) error {
				key = offered
				return ErrHostKey
			},
		})
		switch {
		case key == nil && !errors.Is(err, ErrHostKey):
			return nil, err
		case key == nil:
		case fingerprint == "" || fingerprint == ssh.FingerprintSHA256(key):
			return key, nil
		default:
			preferred = cmp.Or(preferred, ssh.FingerprintSHA256(key))
		}
	}
	if preferred == "" {
		return nil, errors.New("the host has no ed25519, ECDSA or RSA host key")
	}
	return nil, &HostKeyError{Expected: fingerprint, Offered: preferred}
}

// algorithmsFor asks for a key of one type only; a host would otherwise offer another of its keys.
func algorithmsFor(keyType string) []string {
	if keyType == ssh.KeyAlgoRSA {
		return []string{ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256}
	}
	return []string{keyType}
}
