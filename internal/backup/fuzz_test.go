package backup

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/pki"
)

// contentOf returns the state and then each artifact's hash and content.
func contentOf(file []byte, key pki.SealingKey) ([]string, error) {
	opened, err := Open(bytes.NewReader(file), int64(len(file)))
	if err != nil {
		return nil, err
	}
	state, err := opened.State(key)
	if err != nil {
		return nil, err
	}
	content := []string{string(state)}
	err = opened.Artifacts(func(hash string, artifact io.Reader) error {
		data, err := io.ReadAll(artifact)
		content = append(content, hash, string(data))
		return err
	})
	return content, err
}

// withChecksum mends the checksum, which takes no key, and keeps the signature.
func withChecksum(archive, original []byte) []byte {
	const signatureSize = 64
	signature := original[len(original)-1-signatureSize : len(original)-1]
	return fmt.Appendf(slices.Clone(archive), trailerFormat, fmt.Sprintf("%x", sha256.Sum256(archive)), signature)
}

func FuzzFile(f *testing.F) {
	key := pki.NewSealingKey()
	ca, err := pki.NewCA(key, "c1", time.Now())
	require.NoError(f, err)
	f.Add([]byte(`{}`), []byte("an artifact"), uint16(512), uint16(16), []byte("{\n  \"format\": 2,"))
	f.Add([]byte{}, []byte{}, uint16(0), uint16(65535), []byte("not a backup"))
	f.Add([]byte("orchd-backup sha256="), make([]byte, 1024), uint16(3000), uint16(0), []byte{0})
	f.Fuzz(func(t *testing.T, state, artifact []byte, at, dropped uint16, inserted []byte) {
		open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(artifact)), nil }
		var written bytes.Buffer
		require.NoError(t, Write(&written, key, Header{ClusterID: "c1", CA: ca}, state, []Artifact{{SHA256: "ab", Size: int64(len(artifact)), Open: open}}))
		whole := written.Bytes()
		content, err := contentOf(whole, key)
		require.NoError(t, err)
		require.Equal(t, []string{string(state), "ab", string(artifact)}, content)

		splice := func(data []byte) []byte {
			from := int(at) % len(data)
			return slices.Concat(data[:from], inserted, data[min(from+int(dropped), len(data)):])
		}
		forged := withChecksum(splice(whole[:len(whole)-int(trailerSize)]), whole)
		for _, changed := range [][]byte{splice(whole), forged} {
			_, err := contentOf(changed, key)
			require.Equal(t, bytes.Equal(changed, whole), err == nil, "only the file that was written opens: %v", err)
		}
	})
}
