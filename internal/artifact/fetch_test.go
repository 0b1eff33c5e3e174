package artifact

import (
	"errors"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"
)

// silentPeer fails each request once it is closed.
type silentPeer chan struct{}

func (p silentPeer) RoundTrip(*http.Request) (*http.Response, error) {
	<-p
	return nil, errors.New("no answer")
}

func TestAFetchFindsAnUploadThatAnEarlierSearchMissed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		peer := make(silentPeer)
		c := &Cluster{Folder: newFolder(t), Running: t.Context(), Transport: peer, Peers: func() []Peer { return []Peer{{Address: "127.0.0.1:1"}} }}
		beginFetch := func() <-chan error {
			ended := make(chan error, 1)
			go func() { ended <- c.Fetch(t.Context(), contentHash) }()
			synctest.Wait()
			return ended
		}

		beginFetch()
		require.NoError(t, c.Put(contentHash, strings.NewReader(content)))
		later := beginFetch()
		close(peer)
		require.NoError(t, <-later)
	})
}
