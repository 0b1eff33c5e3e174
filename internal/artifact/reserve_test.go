package artifact

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/diskspace"
)

// leaveRoom puts the folder on a disk of 64 MiB, of which so many bytes are free beyond the reserve.
func leaveRoom(f *Folder, room int64) {
	f.statDisk = func(dir string) (diskspace.Space, error) {
		space := diskspace.Space{Size: 64 << 20, Free: diskspace.MinReserve + room}
		entries, err := os.ReadDir(dir)
		for _, entry := range entries {
			if info, err := entry.Info(); err == nil {
				space.Free -= info.Size()
			}
		}
		return space, err
	}
}

func TestAnArtifactMayNotEatTheReserve(t *testing.T) {
	f := newFolder(t)
	leaveRoom(f, 1<<20)
	large := strings.Repeat("x", 1<<20+1)
	require.ErrorIs(t, f.Put(hashOf(large), strings.NewReader(large)), ErrNoRoom)
	assert.Empty(t, onDisk(t, f))
	assert.NoError(t, f.Put(hashOf(large[1:]), strings.NewReader(large[1:])))
}

func TestTheReserveGrowsWithTheDisk(t *testing.T) {
	for size, reserve := range map[int64]int64{64 << 20: 32 << 20, 5 << 30: 512 << 20, 1 << 40: 1 << 30} {
		assert.Equal(t, reserve, diskspace.Space{Size: size}.Reserve())
	}
}

func TestAServerWithNoRoomTakesNoCopyButStillReadsTheArtifact(t *testing.T) {
	servers := newServers(t, 3, 0)
	leaveRoom(servers[1].Folder, 1)
	leaveRoom(servers[2].Folder, 1)
	start(servers)
	assert.ErrorContains(t, servers[0].Replicate(t.Context(), contentHash), "have to stay free for Raft")

	got, err := drain(servers[1].Read(t.Context(), contentHash))
	require.NoError(t, err)
	assert.Equal(t, content, got)
	assert.Empty(t, onDisk(t, servers[1].Folder))
}
