package ceph

import (
	"crypto/rand"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"time"

	"github.com/orchd/orchd/internal/spec"
)

const (
	adminEntity = "client.admin"
	// monEntity is the one that all monitors share.
	monEntity = "mon."
)

// cipher is the type of a cephx key, with the length of its secret.
type cipher struct{ id, size uint16 }

// Ceph 16 makes keys of cipherAES. A new cluster of Ceph 20.2.4 accepts only cipherAES256K.
var (
	cipherAES     = cipher{id: 1, size: 16}
	cipherAES256K = cipher{id: 2, size: 32}
)

// cipherOf reads the type that a key starts with.
func cipherOf(key string) cipher {
	decoded, _ := base64.StdEncoding.DecodeString(key) // Ceph refuses one that is malformed
	if len(decoded) >= 2 && binary.LittleEndian.Uint16(decoded) == cipherAES256K.id {
		return cipherAES256K
	}
	return cipherAES
}

// newKey returns a cephx key as ceph-authtool prints one: its type, the time in seconds and nanoseconds, and the secret after its length.
func (c cipher) newKey() string {
	key := binary.LittleEndian.AppendUint16(nil, c.id)
	key = binary.LittleEndian.AppendUint32(key, uint32(time.Now().Unix())) //nolint:gosec // Ceph has 32 bits for it
	key = binary.LittleEndian.AppendUint32(key, 0)
	key = binary.LittleEndian.AppendUint16(key, c.size)
	return base64.StdEncoding.EncodeToString(append(key, randomBytes(int(c.size))...))
}

func randomBytes(count int) []byte {
	random := make([]byte, count)
	rand.Read(random)
	return random
}

// keyringEntity is the name under which a daemon looks for its key.
func keyringEntity(name string) string {
	if spec.TypeOf(name) == TypeMon {
		return monEntity
	}
	return name
}

// keyringText allows the entity everything of each type of daemon that is named.
func keyringText(entity, key string, allowed ...string) string {
	text := fmt.Sprintf("[%s]\n\tkey = %s\n", entity, key)
	for _, kind := range allowed {
		text += fmt.Sprintf("\tcaps %s = \"allow *\"\n", kind)
	}
	return text
}
