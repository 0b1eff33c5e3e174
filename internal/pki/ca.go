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
	"strconv"
	"strings"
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
	return newCA(sealing, clusterID, 0, now)
}

func newCA(sealing SealingKey, clusterID string, serial int, now time.Time) (SealedCA, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return SealedCA{}, err
	}
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: "orchd cluster " + clusterID},
		NotBefore: now.Add(-backdate), NotAfter: now.Add(caLifetime),
		IsCA: true, BasicConstraintsValid: true, MaxPathLenZero: true, KeyUsage: x509.KeyUsageCertSign,
	}
	if serial > 0 {
		// TLS tells CAs apart by their subjects.
		template.Subject.SerialNumber = strconv.Itoa(serial)
		template.Subject.OrganizationalUnit = []string{"key " + sealing.ID()}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return SealedCA{}, err
	}
	keyDER, err := x509.MarshalECPrivateKey(key)
	if err != nil {
		return SealedCA{}, err
	}
	return SealedCA{CertPEM: EncodeCert(der), Key: sealing.Seal(caPurpose, keyDER)}, nil
}

// Serial counts the rotations that led to this CA. It is 0 for a cluster's first, and for one that cannot be read.
func (s SealedCA) Serial() int {
	cert, err := ParseCert(s.CertPEM)
	if err != nil {
		return 0
	}
	return serialOf(cert)
}

// Pin is that of the CA's certificate, or "" if that cannot be read.
func (s SealedCA) Pin() string {
	cert, err := ParseCert(s.CertPEM)
	if err != nil {
		return ""
	}
	return Pin(cert)
}

func serialOf(ca *x509.Certificate) int {
	serial, _ := strconv.Atoi(ca.Subject.SerialNumber) // a cluster's first CA has none
	return serial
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
	if !key.PublicKey.Equal(cert.PublicKey) {
		return nil, errors.New("the CA's key does not belong to its certificate")
	}
	return &CA{cert: cert, key: key}, nil
}

// issue makes a certificate that is good for both ends of a connection.
func (ca *CA) issue(key *ecdsa.PrivateKey, name, lineage string, hosts []string, now time.Time) (*tls.Certificate, error) {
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

// ParseCerts reads one or more PEM certificates.
func ParseCerts(text string) (certs []*x509.Certificate, err error) {
	for block, rest := pem.Decode([]byte(text)); block != nil; block, rest = pem.Decode(rest) {
		cert, err := x509.ParseCertificate(block.Bytes)
		if err != nil {
			return nil, err
		}
		certs = append(certs, cert)
	}
	if len(certs) == 0 {
		return nil, errors.New("the CA is not a PEM certificate")
	}
	return certs, nil
}

// EncodeCert reverses ParseCert.
func EncodeCert(der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
}

// ParsePin takes a Pin as people copy it, also from openssl x509 -fingerprint -sha256.
func ParsePin(text string) (string, error) {
	sum, err := hex.DecodeString(strings.ReplaceAll(strings.TrimSpace(text), ":", ""))
	if err != nil || len(sum) != sha256.Size {
		return "", errors.New("a CA's fingerprint has 64 hex digits; orchctl cluster keys prints it on a server")
	}
	return hex.EncodeToString(sum), nil
}

// Pin identifies a CA in a join token, and to people, who know it as its fingerprint.
func Pin(cert *x509.Certificate) string {
	sum := sha256.Sum256(cert.Raw)
	return hex.EncodeToString(sum[:])
}
