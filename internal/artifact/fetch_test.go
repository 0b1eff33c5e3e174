package artifact

import (
	"crypto/sha256"
	"errors"
	"fmt"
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
		const content = "a program"
		hash := fmt.Sprintf("%x", sha256.Sum256([]byte(content)))
		folder, err := OpenFolder(t.TempDir())
		require.NoError(t, err)
		peer := make(silentPeer)
		c := &Cluster{Folder: folder, Running: t.Context(), Transport: peer, Peers: func() []Peer { return []Peer{{Address: "127.0.0.1:1"}} }}
		beginFetch := func() <-chan error {
			ended := make(chan error, 1)
			go func() { ended <- c.Fetch(t.Context(), hash) }()
			synctest.Wait()
			return ended
		}

		beginFetch()
		require.NoError(t, c.Put(hash, strings.NewReader(content)))
		later := beginFetch()
		close(peer)
		require.NoError(t, <-later)
	})
}
