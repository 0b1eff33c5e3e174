package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"net"
	"net/http"
	"net/netip"
	"strconv"
	"time"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/client"
)

const probeTimeout = 2 * time.Second

// peers implements api.Peers and control.Peers.
type peers struct{ trusted, anonymous *http.Transport }

func newPeers(trusted, anonymous *tls.Config) peers {
	return peers{trusted: client.NewTransport(trusted), anonymous: client.NewTransport(anonymous)}
}

func (p peers) Transport(trusted bool) http.RoundTripper {
	if trusted {
		return p.trusted
	}
	return p.anonymous
}

func (p peers) Probe(ctx context.Context, address string) (healthy bool, format int, err error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, "https://"+address+"/v1/health", nil)
	if err != nil {
		return false, 0, err
	}
	resp, err := p.trusted.RoundTrip(req)
	if err != nil {
		return false, 0, err
	}
	defer resp.Body.Close()
	var health apiv1.Health
	if err := json.NewDecoder(resp.Body).Decode(&health); err != nil {
		return false, 0, err
	}
	// A server that reads only format 1 does not say so.
	format, err = strconv.Atoi(cmp.Or(resp.Header.Get(apiv1.FormatHeader), "1"))
	return health.Healthy, format, err
}

func (peers) Resolve(ctx context.Context, name string) []netip.Addr {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	addrs, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", name) // a server that is down may have no name
	for i, addr := range addrs {
		addrs[i] = addr.Unmap()
	}
	return addrs
}

func (p peers) Close() error {
	p.trusted.CloseIdleConnections()
	p.anonymous.CloseIdleConnections()
	return nil
}
