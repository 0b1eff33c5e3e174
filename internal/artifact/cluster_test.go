package artifact

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type server struct {
	*Cluster
	https *httptest.Server
	voter bool
}

// newServers returns voters that have not started. The holders have the content.
func newServers(t *testing.T, count int, holders ...int) []*server {
	t.Helper()
	servers := make([]*server, count)
	for i := range servers {
		s := &server{voter: true, Cluster: &Cluster{Folder: newFolder(t), Running: t.Context()}}
		s.https, servers[i] = httptest.NewUnstartedServer(s.Cluster), s
		s.Peers = func() (peers []Peer) {
			for _, other := range servers {
				if other != s {
					peers = append(peers, Peer{Address: other.https.Listener.Addr().String(), Voter: other.voter})
				}
			}
			return peers
		}
		t.Cleanup(func() {
			s.https.Close()
			// This waits for a copy that is still being written to the folder.
			_ = s.Fetch(context.WithoutCancel(t.Context()), contentHash)
		})
	}
	for _, i := range holders {
		require.NoError(t, servers[i].Put(contentHash, strings.NewReader(content)))
	}
	return servers
}

// start leaves the ports of the servers that are down closed.
func start(servers []*server, down ...int) {
	for _, s := range servers {
		s.https.StartTLS()
		s.Transport = s.https.Client().Transport
	}
	for _, i := range down {
		servers[i].https.Close()
	}
}

func TestFetchPassesOverPeersThatAreDownEmptyOrDamaged(t *testing.T) {
	servers := newServers(t, 5, 3, 4)
	damage(t, servers[3].Folder)
	start(servers, 1)
	got, err := drain(servers[0].Read(t.Context(), contentHash))
	require.NoError(t, err)
	assert.Equal(t, content, got)
	assert.False(t, servers[3].Has(contentHash))
}

func TestFetchTellsADamagedCopyFromNone(t *testing.T) {
	servers := newServers(t, 3, 1)
	damage(t, servers[1].Folder)
	start(servers)
	assert.ErrorIs(t, servers[0].Fetch(t.Context(), contentHash), ErrMismatch)
	assert.ErrorIs(t, servers[0].Fetch(t.Context(), contentHash), ErrMissing)
	assert.ErrorIs(t, servers[0].Replicate(t.Context(), contentHash), ErrMissing)
	assert.ErrorContains(t, servers[0].Fetch(t.Context(), "../x"), "not a SHA-256")
	assert.Empty(t, onDisk(t, servers[0].Folder))
}

func TestACopyOutlivesTheCallerThatBeganIt(t *testing.T) {
	servers := newServers(t, 2, 1)
	ctx, cancel := context.WithCancel(t.Context())
	release, asked := make(chan struct{}), make(chan struct{}, 2)
	servers[1].https.Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked <- struct{}{}
		cancel()
		<-release
		servers[1].ServeHTTP(w, r)
	})
	start(servers)
	assert.ErrorIs(t, servers[0].Fetch(ctx, contentHash), context.Canceled)
	close(release)
	require.NoError(t, servers[0].Fetch(t.Context(), contentHash))
	assert.Len(t, asked, 1)
}

func TestReplicateNeedsAMajority(t *testing.T) {
	for _, try := range []struct {
		servers int
		down    []int
		enough  bool
	}{
		{1, nil, true}, {2, nil, true}, {2, []int{1}, false}, {3, []int{1}, true}, {3, []int{1, 2}, false},
		{4, []int{1}, true}, {4, []int{1, 2}, false}, {5, []int{1, 2}, true}, {5, []int{1, 2, 3}, false},
	} {
		servers := newServers(t, try.servers, 0)
		start(servers, try.down...)
		err := servers[0].Replicate(t.Context(), contentHash)
		if !try.enough {
			assert.ErrorContains(t, err, "not on a majority", try)
			assert.ErrorContains(t, err, servers[0].Peers()[0].Address, try)
			continue
		}
		require.NoError(t, err, try)
		holders := 0
		for _, s := range servers {
			if s.Has(contentHash) {
				holders++
			}
		}
		assert.Greater(t, 2*holders, try.servers, try)
	}
}

func TestOnlyVotersMakeAMajority(t *testing.T) {
	servers := newServers(t, 3, 0)
	servers[2].voter = false
	start(servers, 1)
	assert.ErrorContains(t, servers[0].Replicate(t.Context(), contentHash), "not on a majority")
}
