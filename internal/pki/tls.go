package pki

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"sync"
	"time"
)

// ServerName is in every server's certificate. Clients check it instead of the
// address, so that a server can be reached by any name or through a tunnel.
const ServerName = "server.orchd.internal"

// Identity is a server's certificate. It lives in memory only, and is issued
// again when half of its life has passed.
type Identity struct {
	ca      *CA
	name    string
	lineage string
	hosts   []string
	now     func() time.Time

	mu   sync.Mutex
	cert *tls.Certificate
}

// NewIdentity issues a certificate for the named server, reached at hosts. Servers take
// each other for peers only if they have the same lineage: a restored cluster keeps the CA, and must
// not be led by a server from before the restore.
func NewIdentity(ca *CA, name, lineage string, hosts []string, now func() time.Time) (*Identity, error) {
	id := &Identity{ca: ca, name: name, lineage: lineage, hosts: hosts, now: now}
	_, err := id.current()
	return id, err
}

func (id *Identity) current() (cert *tls.Certificate, err error) {
	id.mu.Lock()
	defer id.mu.Unlock()
	now := id.now()
	if id.cert == nil || now.Before(id.cert.Leaf.NotBefore) || id.cert.Leaf.NotAfter.Sub(now) < certLifetime/2 {
		id.cert, err = id.ca.issue(id.name, id.lineage, id.hosts, now)
	}
	return id.cert, err
}

// ServerTLS accepts clients without a certificate, and verifies any that is given.
func (id *Identity) ServerTLS() *tls.Config {
	return &tls.Config{
		MinVersion:       tls.VersionTLS13,
		GetCertificate:   func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return id.current() },
		ClientAuth:       tls.VerifyClientCertIfGiven,
		ClientCAs:        poolOf(id.ca.cert),
		VerifyConnection: id.checkLineage,
	}
}

func (id *Identity) checkLineage(state tls.ConnectionState) error {
	if len(state.PeerCertificates) > 0 && state.PeerCertificates[0].Subject.SerialNumber != id.lineage {
		return errors.New("one of the two servers is from before a restore or recovery, and has to join again with an empty data folder")
	}
	return nil
}

// PeerTLS connects to another server as a server.
func (id *Identity) PeerTLS() *tls.Config {
	config := ClientTLS(id.ca.cert)
	config.VerifyConnection = id.checkLineage
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return id.current() }
	return config
}

// IsPeer reports whether the other end proved to be one of the cluster's servers.
func IsPeer(state *tls.ConnectionState) bool { return state != nil && len(state.VerifiedChains) > 0 }

// ClientTLS trusts the servers of one cluster.
func ClientTLS(ca *x509.Certificate) *tls.Config {
	return &tls.Config{MinVersion: tls.VersionTLS13, RootCAs: poolOf(ca), ServerName: ServerName}
}

// PinnedTLS is ClientTLS for a joiner, which knows only the CA's Pin.
func PinnedTLS(pin string) *tls.Config {
	return &tls.Config{
		MinVersion:         tls.VersionTLS13,
		InsecureSkipVerify: true, //nolint:gosec // VerifyConnection checks the chain
		VerifyConnection: func(state tls.ConnectionState) error {
			for _, ca := range state.PeerCertificates[1:] {
				if Pin(ca) == pin {
					_, err := state.PeerCertificates[0].Verify(x509.VerifyOptions{Roots: poolOf(ca), DNSName: ServerName})
					return err
				}
			}
			return &tls.CertificateVerificationError{Err: errors.New("the server's CA is not the one that the join token pins")}
		},
	}
}

func poolOf(cert *x509.Certificate) *x509.CertPool {
	pool := x509.NewCertPool()
	pool.AddCert(cert)
	return pool
}
