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

// After the map is rendered, it is kept for keepFactor times as long as that took, within these bounds.
const (
	keepFactor   = 50
	shortestKeep = 500 * time.Millisecond
	longestKeep  = 5 * time.Second
)

// mapCache shares one rendering of the fleet map among all who watch, so that what it costs does not depend on their number.
type mapCache struct {
	render func(context.Context, *status.View) apiv1.Map

	mu   sync.Mutex
	last encodedMap
}

// encodedMap is the fleet map, ready to send.
type encodedMap struct {
	// tag is a hash of the content, and so means the same on every server.
	tag         string
	plain, gzip []byte
	// view is the Seq of the view that it shows.
	view      uint64
	keepUntil time.Time
}

func (c *mapCache) latest(ctx context.Context, fleet Fleet) (encodedMap, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Now().Before(c.last.keepUntil) {
		return c.last, nil
	}
	view, err := fleet.View(ctx)
	if err != nil {
		return encodedMap{}, err
	}
	began := time.Now()
	// Others get this rendering too, so it must not be spoilt by this caller's leaving.
	plain, err := json.Marshal(c.render(context.WithoutCancel(ctx), view))
	if err != nil {
		return encodedMap{}, err
	}
	plain = mask.Withhold(plain) // viewers get it too
	if !bytes.Equal(plain, c.last.plain) {
		sum := sha256.Sum256(plain)
		c.last = encodedMap{tag: fmt.Sprintf(`W/"%x"`, sum[:12]), plain: plain, gzip: compress(plain)}
	}
	keep := min(max(keepFactor*time.Since(began), shortestKeep), longestKeep)
	c.last.view = view.Seq
	c.last.keepUntil = time.Now().Add(keep)
	return c.last, nil
}

// await returns the first map with another tag or, after the timeout, the one with this.
func (c *mapCache) await(ctx context.Context, fleet Fleet, tag string, timeout time.Duration) (encodedMap, error) {
	waiting, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	for {
		m, err := c.latest(ctx, fleet)
		if err != nil || m.tag != tag || waiting.Err() != nil {
			return m, err
		}
		select {
		case <-waiting.Done():
		case <-time.After(time.Until(m.keepUntil)):
		}
		if _, err := fleet.NextView(waiting, m.view); err != nil && !errors.Is(err, context.DeadlineExceeded) {
			return m, err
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
