// Package pki holds the cluster's cryptography: the sealing key, the CA, SSH keys and tokens.
package pki

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"

	"golang.org/x/crypto/chacha20poly1305"
)

// ErrWrongKey means that sealed data is damaged or belongs to another key.
var ErrWrongKey = errors.New("the sealing key does not open it")

// SealingKey encrypts every secret that the cluster stores. It is never in Raft.
type SealingKey [chacha20poly1305.KeySize]byte

// Sealed is a random nonce followed by XChaCha20-Poly1305 ciphertext.
type Sealed []byte

// NewSealingKey returns a random key.
func NewSealingKey() SealingKey {
	var key SealingKey
	rand.Read(key[:])
	return key
}

// ParseSealingKey takes the raw bytes of a key.
func ParseSealingKey(raw []byte) (SealingKey, error) {
	if len(raw) != len(SealingKey{}) {
		return SealingKey{}, fmt.Errorf("a sealing key has %d bytes, not %d", len(SealingKey{}), len(raw))
	}
	return SealingKey(raw), nil
}

// ID names the key in messages and in the state. It is how the output of sha256sum begins for the key's file.
func (k SealingKey) ID() string {
	sum := sha256.Sum256(k[:])
	return hex.EncodeToString(sum[:8])
}

// Keyring has a server's sealing keys, of which there is more than one around a rotation.
type Keyring interface {
	// Find returns the key with the ID. The empty ID stands for the key that the cluster began with.
	Find(id string) (SealingKey, error)
}

// Find makes one key the Keyring of a cluster that has never had another.
func (k SealingKey) Find(id string) (SealingKey, error) {
	if id != "" && id != k.ID() {
		return SealingKey{}, fmt.Errorf("%w: it takes key %s, and this is %s", ErrWrongKey, id, k.ID())
	}
	return k, nil
}

// Seal encrypts data so that it opens only for the same purpose.
func (k SealingKey) Seal(purpose string, data []byte) Sealed {
	aead, _ := chacha20poly1305.NewX(k[:]) // fails only for a key of another size
	nonce := make([]byte, aead.NonceSize())
	rand.Read(nonce)
	return aead.Seal(nonce, nonce, data, []byte(purpose))
}

// Open reverses Seal.
func (k SealingKey) Open(purpose string, sealed Sealed) ([]byte, error) {
	aead, _ := chacha20poly1305.NewX(k[:])
	if n := aead.NonceSize(); len(sealed) >= n {
		if data, err := aead.Open(nil, sealed[:n], sealed[n:], []byte(purpose)); err == nil {
			return data, nil
		}
	}
	return nil, fmt.Errorf("%s: %w", purpose, ErrWrongKey)
}

// Derive returns 32 bytes that only a holder of the key can work out from the input.
func (k SealingKey) Derive(purpose, input string) []byte {
	mac := hmac.New(sha256.New, k[:])
	mac.Write([]byte(purpose + "\x00" + input))
	return mac.Sum(nil)
}
