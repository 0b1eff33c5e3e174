package decompress

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"testing"
	"testing/iotest"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/require"
)

// mostRead keeps a small input that expands without end from filling the memory.
const mostRead = 4 << 20

// readAll takes a byte at a time, as a slow connection may give them.
func readAll(stream []byte) ([]byte, error) {
	content, err := NewReader(iotest.OneByteReader(bytes.NewReader(stream)))
	if err != nil {
		return nil, err
	}
	defer content.Close()
	return io.ReadAll(io.LimitReader(content, mostRead))
}

func FuzzNewReader(f *testing.F) {
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithZeroFrames(true))
	require.NoError(f, err)
	f.Add([]byte("plain text, plain text"), uint16(9))
	f.Add(encoder.EncodeAll([]byte("twice"), nil), uint16(4))
	f.Add(gzipMark, uint16(0))
	f.Add([]byte{}, uint16(0))
	f.Fuzz(func(t *testing.T, data []byte, cut uint16) {
		if read, err := readAll(data); !IsNeeded(data) {
			require.NoError(t, err)
			require.Equal(t, string(data), string(read))
		}
		var zipped bytes.Buffer
		zipper, _ := gzip.NewWriterLevel(&zipped, gzip.BestSpeed)
		_, err := zipper.Write(data)
		require.NoError(t, errors.Join(err, zipper.Close()))
		for _, packed := range [][]byte{zipped.Bytes(), encoder.EncodeAll(data, nil)} {
			read, err := readAll(packed)
			require.NoError(t, err)
			require.Equal(t, string(data), string(read))
			_, err = readAll(packed[:MarkSize+int(cut)%(len(packed)-MarkSize)])
			require.Error(t, err, "a stream that is cut short does not pass for whole")
		}
	})
}
