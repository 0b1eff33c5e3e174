package server

import (
	"cmp"
	"context"
	"encoding/json"
	"net"
	"net/http"
	"net/netip"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/client"
	"github.com/orchd/orchd/internal/pki"
	"github.com/orchd/orchd/internal/store"
)

const probeTimeout = 2 * time.Second

// peers implements api.Peers and control.Peers.
type peers struct {
	certs              *pki.Identity
	trusted, anonymous *renewable
}

func newPeers(certs *pki.Identity) peers {
	p := peers{certs: certs, trusted: &renewable{}, anonymous: &renewable{}}
	p.renew()
	return p
}

// renew has the next requests make new connections, under the CA that is current now.
func (p peers) renew() {
	p.trusted.replace(client.NewTransport(p.certs.PeerTLS()))
	p.anonymous.replace(client.NewTransport(p.certs.AnonymousTLS()))
}

// renewable is a transport that can be replaced while it is in use.
type renewable struct{ atomic.Pointer[http.Transport] }

func (r *renewable) RoundTrip(req *http.Request) (*http.Response, error) {
	return r.Load().RoundTrip(req)
}

func (r *renewable) replace(next *http.Transport) {
	if old := r.Swap(next); old != nil {
		old.CloseIdleConnections()
	}
}

func (p peers) Transport(trusted bool) http.RoundTripper {
	if trusted {
		return p.trusted
	}
	return p.anonymous
}

func (p peers) Probe(ctx context.Context, server store.Member) (healthy bool, format int, err error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, "https://"+server.Address+"/v1/health", nil)
	if err != nil {
		return false, 0, err
	}
	resp, err := p.trusted.RoundTrip(req)
	if err != nil {
		return false, 0, err
	}
	defer resp.Body.Close()
	// The connection may be from the pool, so it is the answer that is checked.
	if err := pki.CheckName(resp.TLS, server.Name); err != nil {
		return false, 0, err
	}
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
	p.trusted.Load().CloseIdleConnections()
	p.anonymous.Load().CloseIdleConnections()
	return nil
}
