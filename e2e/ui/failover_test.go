//go:build e2e

package ui

import (
	"log/slog"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/cli/clitest"
	"github.com/orchd/orchd/internal/localsock"
	"github.com/orchd/orchd/internal/server"
)

// member is a real server on loopback.
type member struct {
	origin, socket string
	stop           func()
}

func startMember(t *testing.T, name, join string) member {
	dir := t.TempDir()
	s, err := server.Start(t.Context(), server.Config{DataDir: dir, Name: name, Listen: "127.0.0.1:0", Join: join, Log: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	m := member{origin: "https://" + s.Address(), socket: localsock.Path(dir), stop: sync.OnceFunc(func() { assert.NoError(t, s.Close()) })}
	t.Cleanup(m.stop)
	return m
}

func (m member) ok(t *testing.T, args ...string) string {
	return strings.TrimSpace(clitest.Ctl("").Run(append([]string{"--socket", m.socket}, args...)...).OK(t))
}

func TestThePageGoesOnFromAnotherServerWhenItsOwnIsGone(t *testing.T) {
	s1 := startMember(t, "s1", "")
	token := s1.ok(t, "cluster", "join-token")
	s2, s3 := startMember(t, "s2", token), startMember(t, "s3", token)
	p := newPage(t, s1.origin, s2.origin, s3.origin)
	link := s1.ok(t, "ui")
	require.Contains(t, link, s1.origin)
	p.do(chromedp.Navigate(link))
	p.shows("#totals", "3 / 3servers, led by s1")

	s1.stop()
	p.shows("#contact", "Live, from 127.0.0.1")
	s2.ok(t, "pause")
	p.shows("#problems", "it is paused")
	p.shows("#problems", "server s1")
	p.has(0, "#banner")
	p.shoot("failover")

	s2.stop()
	p.shows("#banner", "the copy that s3 has")
	s3.stop()
	p.shows("#banner", "Lost the servers")
	p.has(2, "#banner a")
}
