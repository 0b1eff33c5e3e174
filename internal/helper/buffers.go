package helper

import "github.com/orchd/orchd/internal/helper/hostrules"

// headBuffer keeps the start of what is written to it.
type headBuffer struct {
	limit int
	kept  []byte
	// cut is set if there was more.
	cut bool
}

func (b *headBuffer) Write(data []byte) (int, error) {
	room := b.limit - len(b.kept)
	b.cut = b.cut || len(data) > room
	b.kept = append(b.kept, data[:min(len(data), room)]...)
	return len(data), nil
}

// tailBuffer keeps the end of what is written to it.
type tailBuffer struct {
	limit   int
	kept    []byte
	written int
}

func (b *tailBuffer) Write(data []byte) (int, error) {
	b.written += len(data)
	b.kept = append(b.kept, data...)
	if len(b.kept) > 2*b.limit {
		b.kept = append(b.kept[:0], b.bytes()...)
	}
	return len(data), nil
}

func (b *tailBuffer) bytes() []byte { return b.kept[max(0, len(b.kept)-b.limit):] }

// wholeLines drops a first line that has lost its start, since it may begin in the middle of a secret.
func (b *tailBuffer) wholeLines() []byte {
	if b.written > b.limit {
		return hostrules.AfterFirstLine(b.bytes())
	}
	return b.bytes()
}
