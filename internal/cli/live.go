package cli

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	frameEvery = 120 * time.Millisecond
	barWidth   = 20
	// mostLiveLines keeps the block on the screen: the cursor cannot go back above its top.
	mostLiveLines = 10
)

var spinner = []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")

// live is a block of lines at the bottom of a terminal, which is drawn again in place.
type live struct {
	out    io.Writer
	screen func() screen
	began  time.Time
	ticker sync.WaitGroup
	ended  chan struct{}

	mu    sync.Mutex
	lines []spans
	drawn int
}

func newLive(out io.Writer, screen func() screen, lines []spans) *live {
	l := &live{out: out, screen: screen, began: time.Now(), ended: make(chan struct{})}
	l.set(lines)
	l.ticker.Go(func() {
		for {
			select {
			case <-l.ended:
				return
			case <-time.After(frameEvery):
				l.above("")
			}
		}
	})
	return l
}

func (l *live) set(lines []spans) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.lines = lines
	l.draw("")
}

// above writes whole lines that stay.
func (l *live) above(text string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.draw(text)
}

// end leaves nothing of the block behind.
func (l *live) end() {
	close(l.ended)
	l.ticker.Wait()
	l.set(nil)
}

// draw makes one write, so that the terminal neither flickers nor is left without line wrap.
func (l *live) draw(above string) {
	s, lines := l.screen(), slices.Clone(l.lines)
	if most := max(min(mostLiveLines, s.height-2), 2); len(lines) > most {
		lines = append(lines[:most-1], spans{{fmt.Sprintf("  and %d more", len(lines)-most+1), faint}})
	}
	var frame strings.Builder
	if l.drawn > 0 {
		fmt.Fprintf(&frame, "\r\x1b[%dA\x1b[J", l.drawn)
	}
	frame.WriteString(above)
	for i, line := range lines {
		if elapsed := time.Since(l.began); i == 0 {
			turn := string(spinner[int(elapsed/frameEvery)%len(spinner)])
			line = slices.Concat(spans{{turn + " ", cyan}}, line, spans{{"  " + elapsed.Truncate(time.Second).String(), faint}})
		}
		// Wrap is off, since wide characters take more room than cut allows for.
		frame.WriteString("\x1b[?7l" + s.render(line.cut(s.width)) + "\x1b[?7h\n")
	}
	l.drawn = len(lines)
	fmt.Fprint(l.out, frame.String())
}

// showLive draws the lines in place of the last ones, and reports whether stderr is a terminal that can.
func (a *app) showLive(lines ...spans) bool {
	switch {
	case a.live != nil:
		a.live.set(lines)
	case a.screenOf(a.Stderr).redraws:
		a.live = newLive(a.Stderr, func() screen { return a.screenOf(a.Stderr) }, lines)
	}
	return a.live != nil
}

func (a *app) endLive() {
	if a.live != nil {
		a.live.end()
		a.live = nil
	}
}

// meter is a bar, followed by the text.
func meter(done, total int, text string) spans {
	full := min(barWidth*done/max(total, 1), barWidth)
	return spans{{strings.Repeat("█", full), green}, {strings.Repeat("░", barWidth-full), faint}, {" " + text, unstyled}}
}
