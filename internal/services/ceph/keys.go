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
	// aesKeyType and aesKeySize are those of a cephx key.
	aesKeyType = 1
	aesKeySize = 16
)

// newKey returns a cephx key as ceph-authtool prints one: its type, the time in seconds and nanoseconds, and the secret after its length.
func newKey() string {
	key := binary.LittleEndian.AppendUint16(nil, aesKeyType)
	key = binary.LittleEndian.AppendUint32(key, uint32(time.Now().Unix())) //nolint:gosec // Ceph has 32 bits for it
	key = binary.LittleEndian.AppendUint32(key, 0)
	key = binary.LittleEndian.AppendUint16(key, aesKeySize)
	return base64.StdEncoding.EncodeToString(append(key, randomBytes(aesKeySize)...))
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
