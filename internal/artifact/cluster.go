package artifact

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"

	"golang.org/x/sync/singleflight"

	"github.com/orchd/orchd/internal/spec"
)

// PeerPath is where servers reach each other's Cluster, by mutual TLS only.
const PeerPath = "/peer/artifacts/"

// sizeHeader lets a peer refuse an artifact before it copies any. It is not Content-Length, so that
// the answer ends only after the sender has found out whether its copy is damaged.
const sizeHeader = "Orchd-Artifact-Size"

// ErrMissing means that no server that answers has the artifact.
var ErrMissing = errors.New("no server that answers has it")

// Peer is another server.
type Peer struct {
	Address string
	Voter   bool
}

// Cluster is the artifacts of all the servers, as one of them sees it.
type Cluster struct {
	*Folder
	// Running ends copies when the server stops. They outlive the request that began them.
	Running   context.Context
	Peers     func() []Peer
	Transport http.RoundTripper

	fetches singleflight.Group
}

// Fetch makes sure that this server has the artifact.
func (c *Cluster) Fetch(ctx context.Context, hash string) error {
	result := c.joinFetch(ctx, hash)
	// Another caller's search may have begun before an upload that this one knows of. The next cannot have.
	if result.Shared && errors.Is(result.Err, ErrMissing) {
		result = c.joinFetch(ctx, hash)
	}
	return result.Err
}

// joinFetch waits for the fetch that is under way, or begins one.
func (c *Cluster) joinFetch(ctx context.Context, hash string) singleflight.Result {
	select {
	case result := <-c.fetches.DoChan(hash, func() (any, error) { return nil, c.fetch(hash) }):
		return result
	case <-ctx.Done():
		return singleflight.Result{Err: context.Cause(ctx)}
	}
}

func (c *Cluster) fetch(hash string) error {
	if err := spec.ValidateHash(hash); err != nil || c.Has(hash) {
		return err
	}
	var failure error
	for _, peer := range c.Peers() {
		resp, err := c.call(http.MethodGet, peer, hash)
		if err != nil {
			continue
		}
		size, _ := strconv.ParseInt(resp.Header.Get(sizeHeader), 10, 64) // without it, Put finds out on the way
		failure = c.checkRoom(size)
		if failure == nil {
			failure = c.Put(hash, resp.Body)
		}
		resp.Body.Close()
		if failure == nil || errors.Is(failure, ErrNoRoom) {
			return failure
		}
	}
	if failure != nil {
		return fmt.Errorf("cannot copy it from another server: %w", failure)
	}
	return ErrMissing
}

// Read opens the artifact, from a peer if need be.
func (c *Cluster) Read(ctx context.Context, hash string) (io.ReadCloser, error) {
	err := c.Fetch(ctx, hash)
	if err == nil {
		return c.Open(hash)
	}
	if !errors.Is(err, ErrNoRoom) {
		return nil, err
	}
	// With no room for a copy, a peer's is passed on. The host that receives it checks the hash.
	for _, peer := range c.Peers() {
		if resp, err := c.call(http.MethodGet, peer, hash); err == nil {
			return resp.Body, nil
		}
	}
	return nil, err
}

// Replicate returns once a majority of the voters, this one included, have the artifact on disk.
func (c *Cluster) Replicate(ctx context.Context, hash string) error {
	if err := c.Fetch(ctx, hash); err != nil {
		return err
	}
	peers := c.Peers()
	others := 0
	results := make(chan error, len(peers))
	for _, peer := range peers {
		if !peer.Voter {
			continue
		}
		others++
		go func() {
			resp, err := c.call(http.MethodPost, peer, hash)
			if err == nil {
				resp.Body.Close()
			}
			results <- err
		}()
	}
	var failures []error
	for needed := (others + 1) / 2; needed > 0; {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case err := <-results:
			if err == nil {
				needed--
				continue
			}
			failures = append(failures, err)
			if len(failures) > others/2 {
				return fmt.Errorf("it is not on a majority of the servers: %w", errors.Join(failures...))
			}
		}
	}
	return nil
}

func (c *Cluster) call(method string, peer Peer, hash string) (*http.Response, error) {
	req, err := http.NewRequestWithContext(c.Running, method, "https://"+peer.Address+PeerPath+hash, nil) //nolint:gosec // the address is a server's, and fetch has checked the hash
	if err != nil {
		return nil, err
	}
	resp, err := c.Transport.RoundTrip(req)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", peer.Address, err)
	}
	if resp.StatusCode != http.StatusOK {
		defer resp.Body.Close()
		text, _ := io.ReadAll(io.LimitReader(resp.Body, 1000)) // the status will do
		return nil, fmt.Errorf("%s: %s: %s", peer.Address, resp.Status, strings.TrimSpace(string(text)))
	}
	return resp, nil
}

// ServeHTTP answers a peer: GET reads this server's copy, and POST has it fetch one.
func (c *Cluster) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	hash := strings.TrimPrefix(r.URL.Path, PeerPath)
	if r.Method == http.MethodPost {
		if err := c.Fetch(r.Context(), hash); err != nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
		}
		return
	}
	content, err := c.Open(hash)
	if err != nil {
		http.NotFound(w, r)
		return
	}
	defer content.Close()
	w.Header().Set("Content-Type", "application/octet-stream")
	if size, err := c.Size(hash); err == nil {
		w.Header().Set(sizeHeader, strconv.FormatInt(size, 10))
	}
	_, _ = io.Copy(w, content) // the peer checks the hash
}
