package wire

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

// A frame is its length in four bytes, and then one message as JSON.

const (
	lengthSize = 4
	// maxReply and MaxItems bound what a host can make the leader read.
	maxReply   = 16 << 20
	maxRequest = 1 << 30
	// MaxItems is the length of the longest List.
	MaxItems = 50_000
)

// ErrMalformed is for a message that breaks a limit, or is none.
var ErrMalformed = errors.New("a malformed message")

// List is a list from a host. A long one is counted before it is read, since an item of two bytes may take hundreds in memory.
type List[T any] []T

// UnmarshalJSON implements json.Unmarshaler.
func (l *List[T]) UnmarshalJSON(text []byte) error {
	if len(text) > 2*MaxItems {
		var counted []skipped
		if err := json.Unmarshal(text, &counted); err != nil {
			return err
		}
		if len(counted) > MaxItems {
			return fmt.Errorf("a list is over the limit of %d items", MaxItems)
		}
	}
	return json.Unmarshal(text, (*[]T)(l))
}

// skipped stands for any value, and takes no memory.
type skipped struct{}

func (*skipped) UnmarshalJSON([]byte) error { return nil }

type message interface{ Hello | Request | Reply }

func encode[M message](m M) []byte {
	frame := bytes.NewBuffer(make([]byte, lengthSize))
	_ = json.NewEncoder(frame).Encode(m)                                      // every field has a form in JSON
	binary.BigEndian.PutUint32(frame.Bytes(), uint32(frame.Len()-lengthSize)) //nolint:gosec // the reader has a far lower limit
	return frame.Bytes()
}

// read takes memory as the bytes arrive, and not for the length that a frame claims.
func read[M message](from io.Reader, limit int64) (m M, err error) {
	var length [lengthSize]byte
	if _, err := io.ReadFull(from, length[:]); err != nil {
		return m, err
	}
	size := int64(binary.BigEndian.Uint32(length[:]))
	if size > limit {
		return m, fmt.Errorf("%w: it is over the limit of %d MiB", ErrMalformed, limit>>20)
	}
	text, err := io.ReadAll(io.LimitReader(from, size))
	if err != nil {
		return m, err
	}
	if int64(len(text)) < size {
		return m, io.ErrUnexpectedEOF
	}
	if err := json.Unmarshal(text, &m); err != nil {
		return m, fmt.Errorf("%w: %w", ErrMalformed, err)
	}
	return m, nil
}
