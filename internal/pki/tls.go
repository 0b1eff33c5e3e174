package pki

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
)

// ServerName is in every server's certificate. Clients check it instead of the
// address, so that a server can be reached by any name or through a tunnel.
const ServerName = "server.orchd.internal"

// Peer is who the other end's certificate says that it is. Whoever has the CA's key can choose the name, but not the Key.
type Peer struct {
	Name string
	// Key is the pin of the server's own key.
	Key string
	// CA is the pin of the CA that signed the certificate, and Serial is that CA's.
	CA     string
	Serial int
}

// IsPeer reports whether the caller has a certificate from a CA that was trusted when it connected.
func IsPeer(state *tls.ConnectionState) bool { return state != nil && len(state.VerifiedChains) > 0 }

// PeerOf describes a caller for which IsPeer holds.
func PeerOf(state *tls.ConnectionState) Peer { return peerOf(state.VerifiedChains[0]) }

func peerOf(chain []*x509.Certificate) Peer {
	leaf, ca := chain[0], chain[len(chain)-1]
	return Peer{Name: leaf.Subject.CommonName, Key: keyPin(leaf.RawSubjectPublicKeyInfo), CA: Pin(ca), Serial: serialOf(ca)}
}

// CheckName refuses a server whose certificate, which has been verified, is not in the given name.
func CheckName(state *tls.ConnectionState, name string) error {
	if found := state.PeerCertificates[0].Subject.CommonName; found != name {
		return fmt.Errorf("what answers there is server %s, not %s", found, name)
	}
	return nil
}

// OnlyTo returns a copy of config that also refuses every server but the named one.
func OnlyTo(name string, config *tls.Config) *tls.Config {
	only := config.Clone()
	only.VerifyConnection = func(state tls.ConnectionState) error {
		if config.VerifyConnection != nil {
			if err := config.VerifyConnection(state); err != nil {
				return err
			}
		}
		return CheckName(&state, name)
	}
	return only
}

// ClientTLS trusts the servers whose certificates one of the CAs has signed.
func ClientTLS(cas ...*x509.Certificate) *tls.Config {
	return &tls.Config{MinVersion: tls.VersionTLS13, RootCAs: poolOf(cas...), ServerName: ServerName}
}

// PinnedTLS is ClientTLS for a joiner, which knows only the CA's Pin.
func PinnedTLS(pin string) *tls.Config {
	return verifiedBy(ServerName, func(state tls.ConnectionState) error {
		if _, err := pinnedCA(state, pin); !errors.Is(err, errOtherCA) {
			return err
		}
		return &tls.CertificateVerificationError{Err: errors.New("the server's CA is not the one that the join token pins")}
	})
}

var errOtherCA = errors.New("the server's CA has another fingerprint")

// pinnedCA returns the CA with the pin, if the server shows it and has a certificate from it.
func pinnedCA(state tls.ConnectionState, pin string) (*x509.Certificate, error) {
	for _, ca := range state.PeerCertificates[1:] {
		if Pin(ca) == pin {
			_, err := state.PeerCertificates[0].Verify(x509.VerifyOptions{Roots: poolOf(ca), DNSName: ServerName})
			return ca, err
		}
	}
	return nil, errOtherCA
}

// FindCA is ClientTLS for a client that knows only the CA's Pin, and wants the CA. found gets it at each handshake.
func FindCA(pin string, found func(*x509.Certificate)) *tls.Config {
	return verifiedBy(ServerName, func(state tls.ConnectionState) error {
		ca, err := pinnedCA(state, pin)
		if err != nil {
			return &tls.CertificateVerificationError{Err: err}
		}
		found(ca)
		return nil
	})
}

// ServerKeyTLS trusts only the server whose own key has the pin, whichever CA it has. It shows no certificate.
func ServerKeyTLS(pin string) *tls.Config {
	return verifiedBy(nameFor(pin), func(state tls.ConnectionState) error { return checkServerKey(state, pin) })
}

func checkServerKey(state tls.ConnectionState, pin string) error {
	if keyPin(state.PeerCertificates[0].RawSubjectPublicKeyInfo) != pin {
		return &tls.CertificateVerificationError{Err: errors.New("what answers there does not have that server's own key")}
	}
	return nil
}

// nameFor is the TLS server name that asks a server with several certificates for one of them.
func nameFor(label string) string { return label + "." + ServerName }

// verifiedBy has verify judge the server, in place of a fixed set of CAs.
func verifiedBy(serverName string, verify func(tls.ConnectionState) error) *tls.Config {
	return &tls.Config{
		MinVersion:         tls.VersionTLS13,
		ServerName:         serverName,
		InsecureSkipVerify: true, //nolint:gosec // VerifyConnection checks the server
		VerifyConnection:   verify,
	}
}

func poolOf(certs ...*x509.Certificate) *x509.CertPool {
	pool := x509.NewCertPool()
	for _, cert := range certs {
		pool.AddCert(cert)
	}
	return pool
}
