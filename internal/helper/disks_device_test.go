package helper

import (
	"encoding/binary"
	"hash/crc32"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const imageSectors = 8192

// putBackupGPT writes an empty table at the end of the image, as is left when only the start of a disk is wiped.
func putBackupGPT(image []byte) {
	const last, entries, entrySize, headerSize = imageSectors - 1, 128, 128, 92
	header := image[last*sectorSize:][:headerSize]
	order := binary.LittleEndian
	copy(header, "EFI PART\x00\x00\x01\x00")
	order.PutUint32(header[12:], headerSize)
	order.PutUint64(header[24:], last)    // this header
	order.PutUint64(header[32:], 1)       // the other header
	order.PutUint64(header[40:], 34)      // the first usable sector
	order.PutUint64(header[48:], last-33) // the last usable sector
	order.PutUint64(header[72:], last-32) // the entries
	order.PutUint32(header[80:], entries)
	order.PutUint32(header[84:], entrySize)
	order.PutUint32(header[88:], crc32.ChecksumIEEE(make([]byte, entries*entrySize)))
	order.PutUint32(header[16:], crc32.ChecksumIEEE(header))
}

func putSwap(image []byte) {
	binary.LittleEndian.PutUint32(image[1024:], 1)   // the version
	binary.LittleEndian.PutUint32(image[1028:], 100) // the last page
	copy(image[4086:], "SWAPSPACE2")
}

func TestEverySignatureIsFoundAndLeftInPlace(t *testing.T) {
	if !hasProgram("wipefs", "") {
		t.Skip("wipefs is not installed")
	}
	image := make([]byte, imageSectors*sectorSize)
	file := filepath.Join(t.TempDir(), "image")
	signatures := func() []string {
		require.NoError(t, os.WriteFile(file, image, 0o600))
		names, err := kernelDevices{}.signatures(t.Context(), file)
		require.NoError(t, err)
		after, err := os.ReadFile(file)
		require.NoError(t, err)
		require.Equal(t, hexSum(string(image)), hexSum(string(after)))
		return names
	}
	assert.Empty(t, signatures())
	putBackupGPT(image)
	assert.Equal(t, []string{"gpt"}, signatures())
	putSwap(image)
	assert.Equal(t, []string{"gpt", "swap"}, signatures())

	_, err := kernelDevices{}.signatures(t.Context(), file+".missing")
	assert.Error(t, err)
}
