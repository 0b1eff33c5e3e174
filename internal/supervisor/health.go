package supervisor

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"sync"
	"syscall"
	"time"

	"github.com/orchd/orchd/internal/hostapi"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/sshexec"
)

// errCannotCheck marks a failure that says nothing of the daemon.
var errCannotCheck = errors.New("the check cannot be made")

func checkTimeout(c spec.Check) time.Duration { return cmp.Or(time.Duration(c.Timeout), 3*time.Second) }

// commandHealth takes an empty status for a timeout. The shell's own statuses mean that the command never ran.
func commandHealth(status, lastLine string) hostapi.Health {
	switch status {
	case "0":
		return hostapi.Health{Known: true, Passed: true}
	case "":
		return hostapi.Health{Known: true, Detail: "the health command timed out"}
	case "126", "127":
		return hostapi.Health{Detail: "the health command cannot be run: " + lastLine}
	}
	if lastLine != "" {
		status += ": " + lastLine
	}
	return hostapi.Health{Known: true, Detail: "the health command exited with status " + status}
}

// probeAll makes the http and tcp checks of the daemons that run, all at once.
func (h *Host) probeAll(ctx context.Context, checks map[string]spec.Check, report hostapi.Report) {
	results := map[string]*hostapi.Health{}
	var probes sync.WaitGroup
	for name, check := range checks {
		if result := new(hostapi.Health); report.Daemons[name].State == hostapi.Running && check.HTTP+check.TCP != "" {
			results[name] = result
			probes.Go(func() { *result = h.probe(ctx, name, check) })
		}
	}
	probes.Wait()
	for name, result := range results {
		seen := report.Daemons[name]
		seen.Health = *result
		report.Daemons[name] = seen
	}
}

func (h *Host) probe(ctx context.Context, daemon string, check spec.Check) hostapi.Health {
	timeout := checkTimeout(check)
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var note string
	var err error
	if check.HTTP != "" {
		err = h.get(ctx, check.HTTP, check.HostHeader)
	} else {
		note, err = h.exchange(ctx, check.TCP, check.Exchange)
	}
	switch {
	case err == nil:
		return hostapi.Health{Known: true, Passed: true, Detail: note}
	case errors.Is(err, errCannotCheck):
		return hostapi.Health{Detail: clip(err.Error())}
	case ctx.Err() != nil:
		err = fmt.Errorf("%s did not answer within %v", check.HTTP+check.TCP, timeout)
	}
	detail := clip(h.cfg.Masker.MaskOutput(daemon, err.Error()))
	if check.HTTP != "" && ctx.Err() == nil && !errors.Is(err, sshexec.ErrConnect) {
		// It may quote the daemon's answer.
		detail = h.cfg.Masker.Quote(daemon, detail)
	}
	return hostapi.Health{Known: true, Detail: detail}
}

// exchange makes a TCP check. Without an Exchange, connecting is enough.
func (h *Host) exchange(ctx context.Context, address string, e spec.Exchange) (note string, err error) {
	conn, err := h.dial(ctx, address)
	if err != nil {
		return "", err
	}
	defer conn.Close()
	if e == nil {
		return "", nil
	}
	// A forwarded connection takes no deadline.
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	return e.Run(conn)
}

// get makes an HTTP check, in which any status from 200 to 399 is healthy.
// It follows no redirect, and sends nothing that a certificate would protect.
func (h *Host) get(ctx context.Context, url, hostHeader string) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return fmt.Errorf("%w: %w", errCannotCheck, err)
	}
	req.Host = cmp.Or(hostHeader, req.Host)
	defaultPort := map[string]string{"http": "80", "https": "443"}[req.URL.Scheme]
	conn, err := h.dial(ctx, net.JoinHostPort(req.URL.Hostname(), cmp.Or(req.URL.Port(), defaultPort)))
	if err != nil {
		return err
	}
	defer conn.Close()
	transport := &http.Transport{
		DialContext:       func(context.Context, string, string) (net.Conn, error) { return conn, nil },
		TLSClientConfig:   &tls.Config{InsecureSkipVerify: true}, //nolint:gosec // only the status is read
		DisableKeepAlives: true, MaxResponseHeaderBytes: 64 << 10,
	}
	resp, err := transport.RoundTrip(req)
	if err != nil {
		return fmt.Errorf("%s: %w", url, err)
	}
	defer resp.Body.Close()
	if resp.StatusCode >= http.StatusBadRequest {
		return fmt.Errorf("%s answered %s", url, resp.Status)
	}
	return nil
}

// dial goes through the host's sshd, or if that does not forward, straight from this server.
func (h *Host) dial(ctx context.Context, address string) (net.Conn, error) {
	conn, err := h.cfg.Runner.Dial(ctx, address)
	switch host, _, _ := net.SplitHostPort(address); {
	case err == nil || errors.Is(err, sshexec.ErrConnect) || ctx.Err() != nil:
		return conn, err
	case !errors.Is(err, sshexec.ErrNoForwarding):
		return nil, fmt.Errorf("%w: %w", errCannotCheck, err)
	case isLocal(host) && !isLocal(h.cfg.Host.Addr):
		return nil, fmt.Errorf("%w: %w, and only the host reaches %s", errCannotCheck, err, address)
	}
	conn, direct := new(net.Dialer).DialContext(ctx, "tcp", address)
	if direct != nil && !errors.Is(direct, syscall.ECONNREFUSED) {
		return nil, fmt.Errorf("%w: %w, and %w", errCannotCheck, err, direct)
	}
	return conn, direct
}

// isLocal reports whether the name means whichever machine uses it.
func isLocal(host string) bool {
	addr, _ := netip.ParseAddr(host)
	return host == "" || host == "localhost" || addr.IsLoopback() || addr.IsUnspecified()
}
