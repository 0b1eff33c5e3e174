package store

import (
	"bytes"
	"time"

	"github.com/orchd/orchd/internal/pki"
)

// formerValues is how many of a secret's earlier values are kept.
const formerValues = 3

// Secret is a value that only the sealing key opens.
type Secret struct {
	Name string `json:"name"`
	// Values is newest first. The former ones are kept until GiveSecret has surely seen them.
	Values  []pki.Sealed `json:"values"`
	Version int          `json:"version"`
	Updated time.Time    `json:"updated"`
}

// Key implements Row.
func (s Secret) Key() string { return s.Name }

func (s Secret) purpose() string { return "secret " + s.Name }

// Open returns the values, newest first.
func (s Secret) Open(key pki.SealingKey) ([]string, error) {
	var values []string
	for _, sealed := range s.Values {
		value, err := key.Open(s.purpose(), sealed)
		if err != nil {
			return nil, err
		}
		values = append(values, string(value))
	}
	return values, nil
}

// SetSecret stores a value, and reports whether it is a new one.
func (s *State) SetSecret(now time.Time, key pki.SealingKey, name string, value []byte) bool {
	old, exists := s.Secrets.Get(name)
	if exists {
		if current, err := key.Open(old.purpose(), old.Values[0]); err == nil && bytes.Equal(current, value) {
			return false
		}
	}
	secret := Secret{Name: name, Version: old.Version + 1, Updated: now.UTC()}
	secret.Values = append([]pki.Sealed{key.Seal(secret.purpose(), value)}, old.Values[:min(len(old.Values), formerValues)]...)
	s.Secrets.Put(secret)
	return true
}
