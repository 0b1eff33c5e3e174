package pki

import (
	"crypto/ecdsa"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"slices"
	"sync"
	"time"
)

// Identity is a server's side of TLS: the CAs that it trusts, and a certificate from each. It has more than one only
// while a rotation is under way. A certificate lives in memory only, and is issued again when half of its life has passed.
type Identity struct {
	name    string
	lineage string
	hosts   []string
	now     func() time.Time

	mu sync.Mutex
	// issuers has the current one first.
	issuers []*issuer
}

// issuer is opened Credentials, with the certificate that they last issued.
type issuer struct {
	keyID  string
	ca     *CA
	own    *ecdsa.PrivateKey
	ownPin string
	cert   *tls.Certificate
}

// NewIdentity is that of the named server, reached at hosts. Servers take
// each other for peers only if they have the same lineage: a restored cluster keeps the CA, and must
// not be led by a server from before the restore.
func NewIdentity(current Credentials, name, lineage string, hosts []string, now func() time.Time) (*Identity, error) {
	id := &Identity{name: name, lineage: lineage, hosts: hosts, now: now}
	return id, id.Use(current)
}

// Use replaces the credentials, for the connections that are made from now on. Clients are shown the current ones.
// The offered ones are for servers that have seen a rotation commit before this one has.
func (id *Identity) Use(current Credentials, offered ...Credentials) error {
	var issuers []*issuer
	for _, c := range append([]Credentials{current}, offered...) {
		ca, err := c.CA.Open(c.Sealing)
		if err != nil {
			return err
		}
		next := &issuer{keyID: c.Sealing.ID(), ca: ca}
		if next.own, next.ownPin, err = c.openOwn(); err != nil {
			return err
		}
		if _, err := id.certificateFrom(next); err != nil {
			return err
		}
		issuers = append(issuers, next)
	}
	id.mu.Lock()
	defer id.mu.Unlock()
	id.issuers = issuers
	return nil
}

func (id *Identity) all() []*issuer {
	id.mu.Lock()
	defer id.mu.Unlock()
	return id.issuers
}

func (id *Identity) certificateFrom(from *issuer) (cert *tls.Certificate, err error) {
	id.mu.Lock()
	defer id.mu.Unlock()
	now := id.now()
	if from.cert == nil || now.Before(from.cert.Leaf.NotBefore) || from.cert.Leaf.NotAfter.Sub(now) < certLifetime/2 {
		from.cert, err = from.ca.issue(from.own, id.name, id.lineage, id.hosts, now)
	}
	return from.cert, err
}

// choose returns the first certificate that is wanted, or else the current one.
func (id *Identity) choose(wanted func(*issuer) bool) (*tls.Certificate, error) {
	issuers := id.all()
	return id.certificateFrom(issuers[max(slices.IndexFunc(issuers, wanted), 0)])
}

func (id *Identity) roots() *x509.CertPool {
	pool := x509.NewCertPool()
	for _, from := range id.all() {
		pool.AddCert(from.ca.cert)
	}
	return pool
}

// Trusts reports whether the peer's CA is still trusted.
func (id *Identity) Trusts(peer Peer) bool {
	return slices.ContainsFunc(id.all(), func(from *issuer) bool { return Pin(from.ca.cert) == peer.CA })
}

// ServerTLS accepts clients without a certificate, and verifies any that is given.
func (id *Identity) ServerTLS(protocols ...string) *tls.Config {
	config := &tls.Config{
		MinVersion: tls.VersionTLS13,
		NextProtos: protocols,
		GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
			return id.choose(func(from *issuer) bool {
				return hello.ServerName == nameFor(from.keyID) || hello.ServerName == nameFor(from.ownPin)
			})
		},
		ClientAuth:       tls.VerifyClientCertIfGiven,
		VerifyConnection: id.checkLineage,
		// A resumed session would outlive the CA that admitted it.
		SessionTicketsDisabled: true,
	}
	listening := config.Clone()
	listening.GetConfigForClient = func(*tls.ClientHelloInfo) (*tls.Config, error) {
		now := config.Clone()
		now.ClientCAs = id.roots()
		return now, nil
	}
	return listening
}

func (id *Identity) checkLineage(state tls.ConnectionState) error {
	if len(state.PeerCertificates) > 0 && state.PeerCertificates[0].Subject.SerialNumber != id.lineage {
		return errors.New("one of the two servers is from before a restore or recovery, and has to join again with an empty data folder")
	}
	return nil
}

// verify returns who the server is, if a CA that is trusted now has signed its certificate.
func (id *Identity) verify(state tls.ConnectionState) (Peer, error) {
	chains, err := state.PeerCertificates[0].Verify(x509.VerifyOptions{Roots: id.roots(), DNSName: ServerName})
	if err != nil {
		return Peer{}, &tls.CertificateVerificationError{UnverifiedCertificates: state.PeerCertificates, Err: err}
	}
	return peerOf(chains[0]), id.checkLineage(state)
}

// AnonymousTLS connects to another server as nobody. It asks for the CA that is current now, so it is not to be kept across a Use.
func (id *Identity) AnonymousTLS() *tls.Config {
	return id.dialling(func(Peer) error { return nil })
}

func (id *Identity) dialling(check func(Peer) error) *tls.Config {
	return verifiedBy(nameFor(id.all()[0].keyID), func(state tls.ConnectionState) error {
		peer, err := id.verify(state)
		if err != nil {
			return err
		}
		return check(peer)
	})
}

// PeerTLS is AnonymousTLS for connecting as a server.
func (id *Identity) PeerTLS() *tls.Config {
	return id.CheckedPeerTLS(func(Peer) error { return nil })
}

// CheckedPeerTLS is PeerTLS, and sends nothing to a server that check refuses.
func (id *Identity) CheckedPeerTLS(check func(Peer) error) *tls.Config {
	config := id.dialling(check)
	config.GetClientCertificate = func(request *tls.CertificateRequestInfo) (*tls.Certificate, error) {
		return id.choose(func(from *issuer) bool {
			return slices.ContainsFunc(request.AcceptableCAs, func(subject []byte) bool { return slices.Equal(subject, from.ca.cert.RawSubject) })
		})
	}
	return config
}
