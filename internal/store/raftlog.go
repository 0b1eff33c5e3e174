package store

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
)

// repeatEvery limits each of Raft's messages: it reports a dead peer several times a second.
const repeatEvery = 30 * time.Second

// raftLogger passes Raft's warnings and errors to log.
func raftLogger(log *slog.Logger) hclog.Logger {
	logger := hclog.NewInterceptLogger(&hclog.LoggerOptions{Output: io.Discard, Level: hclog.Off})
	logger.RegisterSink(&raftSink{log: log, last: map[string]time.Time{}})
	return logger
}

type raftSink struct {
	log  *slog.Logger
	mu   sync.Mutex
	last map[string]time.Time
}

func (s *raftSink) Accept(_ string, level hclog.Level, message string, args ...any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if level < hclog.Warn || time.Since(s.last[message]) < repeatEvery {
		return
	}
	s.last[message] = time.Now()
	var attrs []slog.Attr
	for i := 0; i+1 < len(args); i += 2 {
		attrs = append(attrs, slog.String(fmt.Sprint(args[i]), fmt.Sprint(args[i+1])))
	}
	s.log.LogAttrs(context.Background(), slog.LevelWarn, "raft: "+message, attrs...)
}
