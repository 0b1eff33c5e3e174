package helper

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"

	"github.com/orchd/orchd/internal/helper/hostrules"
	"github.com/orchd/orchd/internal/hostapi/wire"
)

const (
	maxCheckOutput = 3000
	maxCheckHeader = 64 << 10
)

var passed = outcome{Health: wire.Health{Known: true, Passed: true}}

func failed(detail string, output []byte) outcome {
	return outcome{Health: wire.Health{Known: true, Detail: detail, Output: output}}
}

// unknown is for a failure that says nothing of the daemon.
func unknown(detail string, output []byte) outcome {
	return outcome{Health: wire.Health{Detail: detail, Output: output}}
}

func timedOut(detail string) outcome {
	o := failed(detail, nil)
	o.timedOut = true
	return o
}

// makeCheck returns one attempt at the check, to be repeated.
func (h *host) makeCheck(c check) func(context.Context) outcome {
	if c.HTTP == "" && c.TCP == "" {
		return func(ctx context.Context) outcome { return h.runHealthCommand(ctx, c) }
	}
	owner := &portOwner{supervisor: h.supervisor, daemon: c.daemon, pid: c.pid}
	return func(ctx context.Context) outcome {
		briefly, cancel := context.WithTimeout(ctx, c.Timeout)
		defer cancel()
		found, answered := ask(briefly, c.Check)
		if !found.Passed && briefly.Err() != nil {
			return timedOut(fmt.Sprintf("%s did not answer within %v", c.HTTP+c.TCP, c.Timeout))
		}
		if answered != nil {
			if err := owner.refuseOthers(ctx, answered.AddrPort()); err != nil {
				return failed(err.Error(), nil)
			}
		}
		return found
	}
}

// ask also returns the address that took the connection, if any did.
func ask(ctx context.Context, c wire.Check) (outcome, *net.TCPAddr) {
	address := c.TCP
	if c.HTTP != "" {
		parsed, err := url.Parse(c.HTTP)
		if err != nil {
			return unknown("the check cannot be made: "+err.Error(), nil), nil
		}
		address = net.JoinHostPort(parsed.Hostname(), cmp.Or(parsed.Port(), map[string]string{"http": "80", "https": "443"}[parsed.Scheme]))
	}
	conn, err := dial(ctx, address)
	if err != nil {
		return failed(err.Error(), nil), nil
	}
	defer conn.Close()
	found := passed
	if c.HTTP != "" {
		if err := get(ctx, conn, c); err != nil {
			found = failed("", []byte(err.Error()))
		}
	}
	return found, conn.RemoteAddr().(*net.TCPAddr)
}

// get takes any status from 200 to 399 as healthy. It follows no redirect, and sends nothing that a certificate would protect.
func get(ctx context.Context, conn net.Conn, c wire.Check) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, c.HTTP, nil)
	if err != nil {
		return err
	}
	request.Host = cmp.Or(c.HostHeader, request.Host)
	request.Close = true
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	stream := conn
	if request.URL.Scheme == "https" {
		stream = tls.Client(conn, &tls.Config{ServerName: request.URL.Hostname(), InsecureSkipVerify: true}) //nolint:gosec // only the status is read
	}
	status, text, err := readStatus(stream, request)
	switch {
	case err != nil:
		return fmt.Errorf("%s: %w", c.HTTP, withoutAddresses(err))
	case status >= http.StatusBadRequest:
		return fmt.Errorf("%s answered %s", c.HTTP, text)
	}
	return nil
}

// readStatus does without an http.Transport, which would add a megabyte to the helper. It passes over interim answers, and reads no body.
func readStatus(stream io.ReadWriter, request *http.Request) (status int, text string, err error) {
	if err := request.Write(stream); err != nil {
		return 0, "", err
	}
	answers := bufio.NewReader(io.LimitReader(stream, maxCheckHeader))
	for status < http.StatusOK {
		response, err := http.ReadResponse(answers, request) //nolint:bodyclose // closing it would read it
		if err != nil {
			return 0, "", err
		}
		status, text = response.StatusCode, response.Status
	}
	return status, text, nil
}

// healthCommand has the helper's own program start that of a confined daemon, with the daemon's rights.
func (h *host) healthCommand(ctx context.Context, c check) (command, error) {
	if !c.confined {
		user, err := h.accounts.login(ctx, c.user)
		return command{argv: []string{shell, wire.CheckFile}, as: &user}, err
	}
	found, err := readRights(h.inDaemon(c.daemon))
	environment := login{account: account{name: cmp.Or(c.user, "root"), home: found.Home}}
	return command{argv: []string{"/proc/self/exe", checkFlag, c.daemon, strconv.Itoa(c.pid)}, as: &environment}, err
}

func (h *host) runHealthCommand(ctx context.Context, c check) outcome {
	cmd, err := h.healthCommand(ctx, c)
	if err != nil {
		return unknown(hostrules.CheckCannotRun+": "+err.Error(), nil)
	}
	printed := &tailBuffer{limit: maxCheckOutput}
	cmd.dir, cmd.limit = h.inDaemon(c.daemon), c.Timeout
	cmd.stdout, cmd.stderr = printed, printed
	status, err := cmd.run(ctx)
	switch {
	case errors.Is(err, errTimedOut):
		return timedOut(hostrules.CheckTimedOut)
	case err != nil:
		return unknown(hostrules.CheckCannotRun+": "+err.Error(), nil)
	}
	return outcome{Health: hostrules.HealthOf(status, printed.bytes())}
}
