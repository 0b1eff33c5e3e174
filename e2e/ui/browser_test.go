//go:build e2e

// Package ui tests the web page in a real Chromium. It needs no testbed.
package ui

import (
	"context"
	"flag"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const patience = 40 * time.Second

var screenshots = flag.String("screenshots", "", "write screenshots to this folder")

// chromium is shared by the tests, whose servers are each an origin of their own.
var chromium context.Context

func TestMain(m *testing.M) {
	if err := withChromium(m); err != nil {
		fmt.Fprintln(os.Stderr, "these tests need Debian's chromium and fonts-dejavu-core:", err)
		os.Exit(1)
	}
}

func withChromium(m *testing.M) error {
	program, err := exec.LookPath("chromium")
	if err != nil {
		return err
	}
	// It can resolve no name and uses no proxy. Its sandbox does not work for root, and it sees only the test's pages.
	allocator, stop := chromedp.NewExecAllocator(context.Background(), slices.Concat(chromedp.DefaultExecAllocatorOptions[:], []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(program), chromedp.NoSandbox, chromedp.DisableGPU, chromedp.IgnoreCertErrors,
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("disable-background-networking", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("disable-domain-reliability", true), chromedp.Flag("no-pings", true),
	})...)
	defer stop()
	ctx, quit := chromedp.NewContext(allocator)
	defer quit()
	if err := chromedp.Do(ctx); err != nil {
		return err
	}
	chromium = ctx
	m.Run()
	return nil
}

// page is a tab. Its test fails if it throws, breaks its policy, asks an origin that is not given or puts a secret in a request's URL.
type page struct {
	t   *testing.T
	ctx context.Context

	mu               sync.Mutex
	requests, faults []string
}

func newPage(t *testing.T, origins ...string) *page {
	ctx, cancel := chromedp.NewContext(chromium)
	p := &page{t: t, ctx: ctx}
	require.NoError(t, chromedp.Listen(ctx, p.note))
	t.Cleanup(func() {
		cancel()
		p.mu.Lock()
		defer p.mu.Unlock()
		assert.Empty(t, p.faults)
		assert.NotEmpty(t, p.requests)
		for _, request := range p.requests {
			isOf := func(origin string) bool { return strings.HasPrefix(request, origin+"/") }
			assert.True(t, slices.ContainsFunc(origins, isOf), "a request to another origin: %s", request)
			assert.NotRegexp(t, `orchd[-_]`, request)
		}
	})
	p.do(chromedp.EmulateViewport(1920, 1080))
	return p
}

func (p *page) note(event any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch e := event.(type) {
	case *network.EventRequestWillBeSent:
		p.requests = append(p.requests, e.Request.URL)
	case *runtime.EventExceptionThrown:
		p.faults = append(p.faults, fmt.Sprintf("%s %+v", e.ExceptionDetails.Text, e.ExceptionDetails.Exception))
	case *log.EventEntryAdded:
		if e.Entry.Source == log.EntrySourceSecurity {
			p.faults = append(p.faults, e.Entry.Text)
		}
	}
}

func (p *page) do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.ctx, patience)
	defer cancel()
	require.NoError(p.t, chromedp.Do(ctx, steps...))
}

func eval[T any](t require.TestingT, p *page, expression string) T {
	value, err := chromedp.Run(p.ctx, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
	require.NoError(t, err, expression)
	return value
}

func (p *page) eventually(check func(c *assert.CollectT)) {
	p.t.Helper()
	require.EventuallyWithT(p.t, check, patience, 50*time.Millisecond)
}

func all(selector string) string {
	return "[...document.querySelectorAll(" + strconv.Quote(selector) + ")].filter(node => node.checkVisibility())"
}

// shows waits for the text to be visible in what the selector matches.
func (p *page) shows(selector, text string) {
	p.t.Helper()
	p.eventually(func(c *assert.CollectT) {
		assert.Contains(c, eval[string](c, p, all(selector)+".map(node => node.textContent).join('|')"), text)
	})
}

// has waits for so many visible nodes to match.
func (p *page) has(n int, selector string) {
	p.t.Helper()
	p.eventually(func(c *assert.CollectT) { assert.Equal(c, n, eval[int](c, p, all(selector)+".length"), selector) })
}

func (p *page) choose(kind, name string) {
	p.t.Helper()
	within := map[string]string{"service": "nav", "host": "#map", "daemon": "#detail", "operation": "nav"}[kind]
	p.do(chromedp.Click(chromedp.CSS(fmt.Sprintf(`%s a[href="#%s"]`, within, url.Values{kind: {name}}.Encode()))))
}

func (p *page) prefer(scheme string) {
	_, err := chromedp.Call(p.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
	})
	require.NoError(p.t, err)
}

func (p *page) shoot(name string) {
	if *screenshots != "" {
		image, err := chromedp.Run(p.ctx, chromedp.CaptureScreenshot())
		require.NoError(p.t, err)
		require.NoError(p.t, os.WriteFile(filepath.Join(*screenshots, name+".png"), image, 0o600))
	}
}
