package pki

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"time"
)

const serverKeyPurpose = "server key"

// Keys are what all of a cluster's servers share, and what a rotation replaces.
type Keys struct {
	Sealing SealingKey
	CA      SealedCA
}

// NewKeys makes the keys with this serial. Nothing in them is derived from earlier keys.
func NewKeys(clusterID string, serial int, now time.Time) (Keys, error) {
	sealing := NewSealingKey()
	ca, err := newCA(sealing, clusterID, serial, now)
	return Keys{Sealing: sealing, CA: ca}, err
}

// sentKeys is Keys as one server sends them to another.
type sentKeys struct {
	Sealing []byte   `json:"sealing_key"`
	CA      SealedCA `json:"ca"`
}

// Encode writes the keys in the clear, for a connection to another server.
func (k Keys) Encode() []byte {
	data, _ := json.Marshal(sentKeys{Sealing: k.Sealing[:], CA: k.CA}) // bytes and strings always marshal
	return data
}

// ParseKeys reverses Encode. It takes only keys with which a server can start.
func ParseKeys(data []byte) (Keys, error) {
	var sent sentKeys
	if json.Unmarshal(data, &sent) != nil {
		return Keys{}, errors.New("the keys are malformed or cut short")
	}
	sealing, err := ParseSealingKey(sent.Sealing)
	if err != nil {
		return Keys{}, err
	}
	if _, err := sent.CA.Open(sealing); err != nil {
		return Keys{}, err
	}
	return Keys{Sealing: sealing, CA: sent.CA}, nil
}

// Credentials are the cluster's keys and a server's own. That one is made anew for each CA, and never leaves
// the server's data folder, so it tells the server from anyone else who has the CA's key.
type Credentials struct {
	Keys
	Own Sealed
}

// NewCredentials gives a server a key of its own to go with the cluster's.
func NewCredentials(keys Keys) (Credentials, error) {
	own, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return Credentials{}, err
	}
	der, err := x509.MarshalECPrivateKey(own)
	return Credentials{Keys: keys, Own: keys.Sealing.Seal(serverKeyPurpose, der)}, err
}

// openOwn also returns the key's pin.
func (c Credentials) openOwn() (*ecdsa.PrivateKey, string, error) {
	der, err := c.Sealing.Open(serverKeyPurpose, c.Own)
	if err != nil {
		return nil, "", err
	}
	own, err := x509.ParseECPrivateKey(der)
	if err != nil {
		return nil, "", fmt.Errorf("%s: %w", serverKeyPurpose, err)
	}
	public, err := x509.MarshalPKIXPublicKey(own.Public())
	return own, keyPin(public), err
}

// OwnPin identifies the server's own key, as Peer.Key does.
func (c Credentials) OwnPin() (string, error) {
	_, pin, err := c.openOwn()
	return pin, err
}

// keyPin is short enough to be a label of a DNS name.
func keyPin(publicKeyInfo []byte) string {
	sum := sha256.Sum256(publicKeyInfo)
	return hex.EncodeToString(sum[:24])
}
