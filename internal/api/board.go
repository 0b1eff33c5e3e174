package api

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/mask"
	"github.com/orchd/orchd/internal/status"
)

// After drawing the map, the board rests restFactor times as long as that took, within these bounds.
const (
	restFactor   = 50
	shortestRest = 500 * time.Millisecond
	longestRest  = 5 * time.Second
)

// board shares one drawing of the map among all who watch, so that what it costs does not depend on their number.
type board struct {
	draw func(context.Context, *status.View) apiv1.Map

	mu   sync.Mutex
	last sheet
}

// sheet is the map, ready to send.
type sheet struct {
	// tag is a hash of the content, and so means the same on every server.
	tag         string
	plain, gzip []byte
	view        uint64
	restUntil   time.Time
}

func (b *board) latest(ctx context.Context, fleet Fleet) (sheet, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if time.Now().Before(b.last.restUntil) {
		return b.last, nil
	}
	view, err := fleet.View(ctx)
	if err != nil {
		return sheet{}, err
	}
	began := time.Now()
	// Others get this drawing too, so it must not be spoilt by this caller's leaving.
	plain, err := json.Marshal(b.draw(context.WithoutCancel(ctx), view))
	if err != nil {
		return sheet{}, err
	}
	plain = mask.Withhold(plain) // viewers get this drawing too
	if !bytes.Equal(plain, b.last.plain) {
		sum := sha256.Sum256(plain)
		b.last = sheet{tag: fmt.Sprintf(`W/"%x"`, sum[:12]), plain: plain, gzip: compress(plain)}
	}
	b.last.view, b.last.restUntil = view.Seq, time.Now().Add(min(max(restFactor*time.Since(began), shortestRest), longestRest))
	return b.last, nil
}

// await returns the first sheet with another tag or, once patience has run out, the one with this.
func (b *board) await(ctx context.Context, fleet Fleet, tag string, patience time.Duration) (sheet, error) {
	waiting, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		s, err := b.latest(ctx, fleet)
		if err != nil || s.tag != tag || waiting.Err() != nil {
			return s, err
		}
		select {
		case <-waiting.Done():
		case <-time.After(time.Until(s.restUntil)):
		}
		if _, err := fleet.NextView(waiting, s.view); err != nil && !errors.Is(err, context.DeadlineExceeded) {
			return s, err
		}
	}
}

func compress(data []byte) []byte {
	var out bytes.Buffer
	// Neither that level nor a buffer can fail.
	w, _ := gzip.NewWriterLevel(&out, gzip.BestSpeed)
	_, _ = w.Write(data)
	_ = w.Close()
	return out.Bytes()
}
