package pki

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/hex"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"time"
)

const (
	caPurpose    = "CA key"
	caLifetime   = 30 * 365 * 24 * time.Hour
	certLifetime = 90 * 24 * time.Hour
	// backdate allows for clocks that are behind the issuer's.
	backdate = 24 * time.Hour
)

// CA signs the servers' certificates.
type CA struct {
	cert *x509.Certificate
	key  crypto.Signer
}

// SealedCA is a CA as it is stored and sent.
type SealedCA struct {
	CertPEM string `json:"cert"`
	Key     Sealed `json:"key"`
}

// NewCA makes the CA of a new cluster.
func NewCA(sealing SealingKey, clusterID string, now time.Time) (SealedCA, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return SealedCA{}, err
	}
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: "orchd cluster " + clusterID},
		NotBefore: now.Add(-backdate), NotAfter: now.Add(caLifetime),
		IsCA: true, BasicConstraintsValid: true, MaxPathLenZero: true, KeyUsage: x509.KeyUsageCertSign,
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return SealedCA{}, err
	}
	keyDER, err := x509.MarshalECPrivateKey(key)
	if err != nil {
		return SealedCA{}, err
	}
	certPEM := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
	return SealedCA{CertPEM: string(certPEM), Key: sealing.Seal(caPurpose, keyDER)}, nil
}

// Open decrypts the CA.
func (s SealedCA) Open(sealing SealingKey) (*CA, error) {
	cert, err := ParseCert(s.CertPEM)
	if err != nil {
		return nil, err
	}
	keyDER, err := sealing.Open(caPurpose, s.Key)
	if err != nil {
		return nil, err
	}
	key, err := x509.ParseECPrivateKey(keyDER)
	if err != nil {
		return nil, err
	}
	return &CA{cert: cert, key: key}, nil
}

// Cert is the CA's own certificate.
func (ca *CA) Cert() *x509.Certificate { return ca.cert }

// issue makes a certificate, and its key, that is good for both ends of a connection.
func (ca *CA) issue(name, lineage string, hosts []string, now time.Time) (*tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: name, SerialNumber: lineage},
		NotBefore: now.Add(-backdate), NotAfter: now.Add(certLifetime),
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	for _, host := range append([]string{ServerName, "localhost", "127.0.0.1", "::1"}, hosts...) {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, ca.cert, key.Public(), ca.key)
	if err != nil {
		return nil, fmt.Errorf("issue a certificate for %s: %w", name, err)
	}
	leaf, err := x509.ParseCertificate(der)
	if err != nil {
		return nil, err
	}
	return &tls.Certificate{Certificate: [][]byte{der, ca.cert.Raw}, PrivateKey: key, Leaf: leaf}, nil
}

// ParseCert reads one PEM certificate.
func ParseCert(text string) (*x509.Certificate, error) {
	block, _ := pem.Decode([]byte(text))
	if block == nil {
		return nil, errors.New("the CA is not a PEM certificate")
	}
	return x509.ParseCertificate(block.Bytes)
}

// Pin identifies a CA in a join token.
func Pin(cert *x509.Certificate) string {
	sum := sha256.Sum256(cert.Raw)
	return hex.EncodeToString(sum[:])
}
