package pki

import (
	"bytes"
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/pem"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// SSHKeyPurpose is what the private half of an SSHKey is sealed for.
const SSHKeyPurpose = "SSH key"

// ErrPassphrase means that a key file is encrypted and no passphrase was given.
var ErrPassphrase = errors.New("the key is protected by a passphrase")

// SSHKey is a key that the cluster logs in to hosts with.
type SSHKey struct {
	// Public is in authorized_keys form.
	Public  string `json:"public"`
	Private Sealed `json:"private"`
	// Certificate is a user certificate for it, in the same form.
	Certificate string `json:"certificate,omitempty"`
}

// SSHKeyType is a kind of key that the cluster can generate.
type SSHKeyType string

// The types. A host in FIPS mode takes no Ed25519 key.
const (
	Ed25519 SSHKeyType = "ed25519"
	ECDSA   SSHKeyType = "ecdsa"
)

// Type is that of a key which the cluster has generated.
func (k SSHKey) Type() SSHKeyType {
	if strings.HasPrefix(k.Public, ssh.KeyAlgoECDSA256) {
		return ECDSA
	}
	return Ed25519
}

// NewSSHKey generates a key. One of type ECDSA is on the curve P-256.
func NewSSHKey(sealing SealingKey, kind SSHKeyType) (SSHKey, error) {
	var private crypto.PrivateKey
	var err error
	if kind == ECDSA {
		private, err = ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	} else {
		_, private, err = ed25519.GenerateKey(rand.Reader)
	}
	if err != nil {
		return SSHKey{}, err
	}
	file, err := encodeSSHKey(private)
	if err != nil {
		return SSHKey{}, err
	}
	return SealSSHKey(sealing, file)
}

// SealSSHKey takes an unencrypted private key file.
func SealSSHKey(sealing SealingKey, file []byte) (SSHKey, error) {
	signer, err := ssh.ParsePrivateKey(file)
	if err != nil {
		return SSHKey{}, fmt.Errorf("not an unencrypted SSH private key: %w", err)
	}
	return SSHKey{Public: AuthorizedKey(signer.PublicKey()), Private: sealing.Seal(SSHKeyPurpose, file)}, nil
}

// Signers decrypts the key, and returns it behind its certificate if it has one.
func (k SSHKey) Signers(sealing SealingKey) ([]ssh.Signer, error) {
	file, err := sealing.Open(SSHKeyPurpose, k.Private)
	if err != nil {
		return nil, err
	}
	plain, err := ssh.ParsePrivateKey(file)
	if err != nil || k.Certificate == "" {
		return []ssh.Signer{plain}, err
	}
	cert, err := ParseUserCertificate(k.Certificate)
	if err != nil {
		return nil, err
	}
	certified, err := ssh.NewCertSigner(cert, plain)
	return []ssh.Signer{certified, plain}, err
}

// ParseUserCertificate reads the text of a -cert.pub file.
func ParseUserCertificate(text string) (*ssh.Certificate, error) {
	key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(text))
	if cert, ok := key.(*ssh.Certificate); err == nil && ok && cert.CertType == ssh.UserCert {
		return cert, nil
	}
	return nil, errors.New("not an SSH user certificate")
}

// ExpiryOf is when a certificate ends. It is zero for one that never does, and for anything else.
func ExpiryOf(certificate string) time.Time {
	cert, err := ParseUserCertificate(certificate)
	if err != nil || cert.ValidBefore > math.MaxUint32<<4 {
		return time.Time{}
	}
	return time.Unix(int64(cert.ValidBefore), 0).UTC()
}

// ReadSSHKeyFile turns a private key file, as an editor may have saved it,
// into the form that SealSSHKey takes. The passphrase may be nil.
func ReadSSHKeyFile(file, passphrase []byte) ([]byte, error) {
	file, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), file)
	if err != nil {
		return nil, err
	}
	var lines []string
	for _, line := range strings.FieldsFunc(string(file), func(r rune) bool { return r == '\r' || r == '\n' }) {
		lines = append(lines, strings.TrimSpace(line))
	}
	file = []byte(strings.Join(lines, "\n"))

	key, err := ssh.ParseRawPrivateKey(file)
	if _, locked := errors.AsType[*ssh.PassphraseMissingError](err); locked {
		if passphrase == nil {
			return nil, ErrPassphrase
		}
		key, err = ssh.ParseRawPrivateKeyWithPassphrase(file, passphrase)
	}
	if err == nil {
		return encodeSSHKey(key)
	}
	if _, _, _, _, notPublic := ssh.ParseAuthorizedKey(file); notPublic == nil {
		return nil, errors.New("this is a public key: give the private key, which is the file without .pub")
	}
	return nil, fmt.Errorf("not a usable SSH private key: %w", err)
}

func encodeSSHKey(key crypto.PrivateKey) ([]byte, error) {
	block, err := ssh.MarshalPrivateKey(key, "")
	if err != nil {
		return nil, err
	}
	return pem.EncodeToMemory(block), nil
}

// AuthorizedKey writes a public key as "TYPE BASE64".
func AuthorizedKey(key ssh.PublicKey) string {
	return string(bytes.TrimSpace(ssh.MarshalAuthorizedKey(key)))
}

// Fingerprint is the SHA256 fingerprint of a key in authorized_keys form, or "" if it is not one.
func Fingerprint(authorizedKey string) string {
	key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(authorizedKey))
	if err != nil {
		return ""
	}
	return ssh.FingerprintSHA256(key)
}
