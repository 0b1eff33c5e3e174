package server

import (
	"bufio"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/client"
	"github.com/orchd/orchd/internal/pki"
)

// giveUp only keeps a failing test from hanging.
const giveUp = 40 * time.Second

func (n *node) anonymousTLS() *tls.Config {
	ca, err := pki.ParseCert(n.id.CA.CertPEM)
	require.NoError(n.t, err)
	return pki.ClientTLS(ca)
}

// stallHTTP1 sends the start of a body, and returns nil once the server has closed the connection.
func stallHTTP1(ctx context.Context, address string, config *tls.Config, line string) error {
	conn, err := (&tls.Dialer{Config: config}).DialContext(ctx, "tcp", address)
	if err != nil {
		return err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	fmt.Fprintf(conn, "%s HTTP/1.1\r\nHost: orchd\r\nTransfer-Encoding: chunked\r\n\r\n1\r\n{\r\n", line)
	_, _ = bufio.NewReader(conn).WriteTo(io.Discard) // a reset is a close too
	return ctx.Err()
}

// stallHTTP2 does the same, and returns nil once the server has ended the stream.
func stallHTTP2(ctx context.Context, address string, config *tls.Config, method, path string) error {
	transport := client.NewTransport(config)
	defer transport.CloseIdleConnections()
	body, writer := io.Pipe()
	defer writer.Close()
	req, err := http.NewRequestWithContext(ctx, method, "https://"+address+path, body)
	if err != nil {
		return err
	}
	if resp, err := transport.RoundTrip(req); err == nil {
		_, _ = io.Copy(io.Discard, resp.Body) // a reset is an end too
		resp.Body.Close()
	}
	return ctx.Err()
}

func TestARequestWithNoTokenAndAnEndlessBodyIsClosed(t *testing.T) {
	t.Parallel()
	nodes, _ := startCluster(t, 2)
	ctx, cancel := context.WithTimeout(t.Context(), giveUp)
	defer cancel()
	var requests sync.WaitGroup
	for _, n := range nodes {
		for _, r := range [][2]string{{"POST", "/v1/apply"}, {"PUT", "/v1/artifacts/00"}, {"GET", "/v1/health"}, {"GET", "/ui/"}, {"GET", "/metrics"}} {
			one, two := n.anonymousTLS(), n.anonymousTLS()
			requests.Go(func() {
				assert.NoError(t, stallHTTP1(ctx, n.Address(), one, r[0]+" "+r[1]), "HTTP/1 %s %s", n.cfg.Name, r)
			})
			requests.Go(func() {
				assert.NoError(t, stallHTTP2(ctx, n.Address(), two, r[0], r[1]), "HTTP/2 %s %s", n.cfg.Name, r)
			})
		}
		config := n.anonymousTLS()
		requests.Go(func() { assert.NoError(t, stallHTTP1(ctx, n.Address(), config, "OPTIONS *"), "OPTIONS %s", n.cfg.Name) })
	}
	requests.Wait()
}

func TestAnUploadWithATokenOutlastsARequestWithout(t *testing.T) {
	t.Parallel()
	const emptyHash = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"
	nodes, _ := startCluster(t, 2)
	token := word(t, nodes[0].local("token", "create"))
	ctx, cancel := context.WithTimeout(t.Context(), giveUp)
	defer cancel()
	var uploads sync.WaitGroup
	var bodies []io.Closer
	for _, n := range nodes {
		for _, http2 := range []bool{false, true} {
			body, writer := io.Pipe()
			bodies = append(bodies, writer)
			req, err := http.NewRequestWithContext(ctx, http.MethodPut, "https://"+n.Address()+"/v1/artifacts/"+emptyHash, body)
			require.NoError(t, err)
			req.Header.Set("Authorization", "Bearer "+token)
			transport := &http.Transport{TLSClientConfig: n.anonymousTLS(), ForceAttemptHTTP2: http2, DisableKeepAlives: true}
			uploads.Go(func() {
				resp, err := transport.RoundTrip(req)
				if assert.NoError(t, err) {
					defer resp.Body.Close()
					assert.Equal(t, http.StatusOK, resp.StatusCode, "%s to %s", resp.Proto, n.cfg.Name)
				}
			})
		}
	}
	// The second of these began long after the uploads, so its end shows that they are past the same deadline.
	for range 2 {
		assert.NoError(t, stallHTTP1(ctx, nodes[0].Address(), nodes[0].anonymousTLS(), "POST /v1/apply"))
	}
	for _, body := range bodies {
		body.Close()
	}
	uploads.Wait()
}
