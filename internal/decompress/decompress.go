// Package decompress reads the archives of images, which do not always say how they are compressed.
package decompress

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"io"

	"github.com/klauspost/compress/zstd"
)

// MarkSize is how much of a stream's start tells whether it is compressed.
const MarkSize = 4

var (
	gzipMark = []byte{0x1f, 0x8b}
	zstdMark = []byte{0x28, 0xb5, 0x2f, 0xfd}
)

// IsNeeded takes the start of a stream.
func IsNeeded(start []byte) bool {
	return bytes.HasPrefix(start, gzipMark) || bytes.HasPrefix(start, zstdMark)
}

// NewReader undoes gzip or zstd, and passes anything else on as it is. Closing it does not close the stream.
func NewReader(stream io.Reader) (io.ReadCloser, error) {
	buffered := bufio.NewReaderSize(stream, 64<<10)
	start, _ := buffered.Peek(MarkSize) // the next read has the error
	switch {
	case bytes.HasPrefix(start, gzipMark):
		return gzip.NewReader(buffered)
	case bytes.HasPrefix(start, zstdMark):
		decoder, err := zstd.NewReader(buffered, zstd.WithDecoderConcurrency(1))
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	}
	return io.NopCloser(buffered), nil
}
