package pki

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"strings"
)

const joinPrefix = "orchd-join-1."

// NewID returns a random identifier of 16 hex digits.
func NewID() string {
	var raw [8]byte
	rand.Read(raw[:])
	return hex.EncodeToString(raw[:])
}

// TokenSecret is the secret of the token with this ID. It is derived, so that
// a retried request gets the same one although only its hash is stored.
func (k SealingKey) TokenSecret(id, idempotencyKey string) string {
	return "orchd_" + hex.EncodeToString(k.Derive("token", id+idempotencyKey))
}

// Hash is how a secret of high entropy is stored and looked up.
func Hash(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

// JoinToken is all that a new server needs to find, trust and enter a cluster.
type JoinToken struct {
	Servers []string `json:"servers"`
	CAPin   string   `json:"ca"`
	Secret  string   `json:"secret"`
}

// Encode writes the token as one word.
func (t JoinToken) Encode() string {
	data, _ := json.Marshal(t) //nolint:gosec // carrying the secret is the token's job; strings always marshal
	return joinPrefix + base64.RawURLEncoding.EncodeToString(data)
}

// ParseJoinToken reverses Encode.
func ParseJoinToken(text string) (JoinToken, error) {
	var token JoinToken
	encoded, ok := strings.CutPrefix(strings.TrimSpace(text), joinPrefix)
	data, err := base64.RawURLEncoding.DecodeString(encoded)
	if !ok || err != nil || json.Unmarshal(data, &token) != nil || len(token.Servers) == 0 {
		return JoinToken{}, errors.New("the join token is malformed or cut short: get one with orchctl cluster join-token")
	}
	return token, nil
}
